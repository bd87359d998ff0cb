//! TAO's data model (Bronson and others, 2013): objects, and typed, timestamped associations
//! between them. `docs/tao.md` describes the functions and the keys.

mod associations;
mod fields;
mod list;
mod names;
mod objects;
mod queries;
