//! The hash index: extendible hashing over small open-addressed segments.
//!
//! The top bits of a hash choose a segment through the directory, and its low bits are a tag that
//! chooses the bucket. A full segment is replaced by a larger copy, or by two, so the most that any
//! write rehashes is one segment. Readers go on using the original until it is reclaimed.

mod directory;
mod scout;
mod segment;
mod slot;

pub(crate) use directory::{Directory, Position};
pub(crate) use scout::Scout;
pub(crate) use segment::{Probe, Segment, same_key};
pub(crate) use slot::{Hash, Slot};
