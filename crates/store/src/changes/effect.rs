//! Changes to keys, in terms that say nothing about the arena.

use crate::Kind;

/// A key in one of a tenant's keyspaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key<'a> {
    /// The keyspace's number.
    pub keyspace: usize,
    /// The key itself.
    pub name: &'a [u8],
}

/// One change. Its bytes lie in the arena, where a client may be changing them, so a [`Sink`] copies
/// them before it does anything else with them.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields are described with their variants")]
pub enum Effect<'a> {
    /// Empties every keyspace.
    Clear,
    /// Empties one.
    Flush { keyspace: usize },
    /// Removes a key.
    Delete { key: Key<'a> },
    /// Sets a key to a string.
    String {
        key: Key<'a>,
        deadline_ms: Option<u64>,
        bytes: &'a [u8],
    },
    /// In the commit `version`, adds `bytes` to a string of `kept_bytes` and sets its deadline.
    Append {
        key: Key<'a>,
        deadline_ms: Option<u64>,
        version: u64,
        kept_bytes: usize,
        bytes: &'a [u8],
    },
    /// Sets a key to a collection: the empty one, or with `edited_in` the one that it had before
    /// that commit, changed by the effects from here to [`Self::Close`].
    Open {
        key: Key<'a>,
        deadline_ms: Option<u64>,
        kind: Kind,
        edited_in: Option<u64>,
    },
    /// Sets a field of the open hash.
    Field { member: &'a [u8], value: &'a [u8] },
    /// Adds to the open set.
    Member { member: &'a [u8] },
    /// Sets a score in the open sorted set.
    Score { member: &'a [u8], score: f64 },
    /// Removes from the open hash, set or sorted set.
    Remove { member: &'a [u8] },
    /// Inserts into the open list, so that `value` is at `index`.
    Insert { index: usize, value: &'a [u8] },
    /// Replaces an element of the open list.
    Replace { index: usize, value: &'a [u8] },
    /// Removes from the open list or sorted set by rank.
    RemoveRange { index: usize, count: usize },
    /// Ends the open collection.
    Close,
    /// The value just given for `key` already has the edits of all commits up to `version`.
    Saved { key: Key<'a>, version: u64 },
}

/// Why effects stopped coming. Those since the last commit are to be forgotten.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// The sink takes no more.
    Refused,
    /// The arena holds something impossible.
    Corrupt,
}

/// Where effects go.
pub trait Sink {
    /// Takes the next effect.
    fn take(&mut self, effect: Effect<'_>) -> Result<(), Halt>;

    /// The effects so far make up whole commits, up to `version`. Returns whether to go on.
    fn commit(&mut self, _version: u64) -> bool {
        true
    }

    /// A good moment to wait for a disk, since an export holds back the least here.
    fn rest(&mut self) -> Result<(), Halt> {
        Ok(())
    }
}
