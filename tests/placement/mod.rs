//! Calls that clients finish: what the server hands back, and how it validates what returns.

mod attached;
pub mod fixtures;
mod javascript;
mod overload;
mod races;
mod sameness;
mod staying;
mod wire;
