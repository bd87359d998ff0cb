//! The commands on hashes, lists, sets and sorted sets.
//!
//! The store changes a collection in place, so a handler finds every fault in its request before its
//! first change. It saves only what it has changed, so that `WATCH` and readers are left in peace.

pub(crate) mod algebra;
mod arguments;
mod bounds;
mod combination;
pub(crate) mod hash;
pub(crate) mod list;
mod member_table;
pub(crate) mod members;
mod pattern;
pub(crate) mod pops;
pub(crate) mod random;
pub(crate) mod ranges;
pub(crate) mod scan;
pub(crate) mod scores;
pub(crate) mod search;
pub(crate) mod set;
mod show;
mod shuffle;
pub(crate) mod sort;
mod storing;
mod walk;

pub(crate) use show::Show;
pub(crate) use walk::End;
