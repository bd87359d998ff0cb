//! Where a request's keys stand, and what the command does to them.

use std::{iter::StepBy, ops::Range};

use hither_resp::{Args, parse_integer};

/// What a command does to a key, in the words of Redis's key specifications.
pub(crate) type Access = &'static [&'static str];

pub(crate) const INSPECTS: Access = &["RO"];
pub(crate) const READS: Access = &["RO", "access"];
pub(crate) const EXCHANGES: Access = &["RW", "access", "update"];
pub(crate) const TAKES: Access = &["RW", "access", "delete"];
pub(crate) const SHRINKS: Access = &["RW", "delete"];
pub(crate) const UPDATES: Access = &["RW", "update"];
pub(crate) const EXTENDS: Access = &["RW", "insert"];
pub(crate) const REPLACES: Access = &["OW", "update"];
pub(crate) const CREATES: Access = &["OW", "insert"];
pub(crate) const REMOVES: Access = &["RM", "delete"];
/// A shard channel, which Redis lists among keys because a cluster routes by it.
pub(crate) const NOT_A_KEY: Access = &["not_key"];
/// [`EXCHANGES`] with the option `GET`, and otherwise [`REPLACES`].
pub(crate) const SETS: Access = &["RW", "access", "update", "variable_flags"];

/// A run of keys in a request.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Keys {
    pub start: usize,
    pub extent: Extent,
    pub access: Access,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Extent {
    /// So many keys in a row.
    Fixed(usize),
    /// Every `step`th word to the end of the request.
    Rest { step: usize },
    /// The word at the start says how many keys follow it.
    Counted,
    /// Every word but the last, which is a timeout.
    AllButLast,
    /// The keys that the patterns of `SORT` lead to, which the request does not name.
    Patterns,
    /// The key after the `STORE` of `SORT`. Only a search of all its options finds it.
    Stored,
}

pub(crate) const fn key(start: usize, access: Access) -> Keys {
    Keys::new(start, Extent::Fixed(1), access)
}

pub(crate) const fn two_keys(start: usize, access: Access) -> Keys {
    Keys::new(start, Extent::Fixed(2), access)
}

pub(crate) const fn every(step: usize, access: Access) -> Keys {
    Keys::new(1, Extent::Rest { step }, access)
}

pub(crate) const fn rest(start: usize, access: Access) -> Keys {
    Keys::new(start, Extent::Rest { step: 1 }, access)
}

pub(crate) const fn all_but_last(access: Access) -> Keys {
    Keys::new(1, Extent::AllButLast, access)
}

pub(crate) const PATTERNS: Keys = Keys::new(2, Extent::Patterns, READS);
pub(crate) const STORED: Keys = Keys::new(2, Extent::Stored, REPLACES);

pub(crate) const fn counted(start: usize, access: Access) -> Keys {
    Keys::new(start, Extent::Counted, access)
}

impl Keys {
    const fn new(start: usize, extent: Extent, access: Access) -> Self {
        Self {
            start,
            extent,
            access,
        }
    }

    #[inline]
    pub fn first<'a>(&self, args: Args<'a>) -> Option<&'a [u8]> {
        match (self.extent, args.get(self.start)?) {
            (Extent::Counted, [b'1'..=b'9', ..]) => args.get(self.start + 1),
            (Extent::Counted, _) => None,
            (_, key) => Some(key),
        }
    }

    /// The positions of the keys, all within `args`. A count that is wrong gives none.
    pub fn positions(&self, args: Args<'_>) -> StepBy<Range<usize>> {
        match self.extent {
            Extent::Fixed(count) => (self.start..args.len().min(self.start + count)).step_by(1),
            Extent::Rest { step } => (self.start..args.len()).step_by(step),
            Extent::AllButLast => (self.start..args.len() - 1).step_by(1),
            Extent::Patterns | Extent::Stored => (0..0).step_by(1),
            Extent::Counted => {
                let first = self.start + 1;
                let count = args.get(self.start).and_then(parse_integer);
                let count = count.and_then(|count| usize::try_from(count).ok());
                let count = count.filter(|&count| count <= args.skip(first).len());
                (first..first + count.unwrap_or(0)).step_by(1)
            }
        }
    }
}
