//! One numbered keyspace. Flushing replaces it with an empty one in constant time; like a record,
//! the new one links to the old for the snapshots that still see that.

use hither_arena::{Arena, Offset, OutOfMemory, Step, Urgency, Version};

use crate::{
    entry::NEVER,
    index::{Directory, Segment, Slot},
    root,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Keyspace(pub Offset);

impl Keyspace {
    pub const BYTES: usize = 64;

    /// Allocates an empty keyspace that snapshots from `version` on will see in place of `previous`.
    pub fn create(
        step: &mut Step<'_>,
        version: Version,
        previous: Offset,
        urgency: Urgency,
    ) -> Result<Self, OutOfMemory> {
        let segment = Segment::create(step, &[Slot::EMPTY; 8], 0, urgency)?;
        let directory =
            Directory::create(step, 0, urgency, |index| [segment.0, NEVER][index as usize])?;
        let fresh = step.allocate(Self::BYTES, urgency)?;
        for (index, word) in (0..).zip([version.0, previous.0, directory.0, 0, 0, version.0, 0, 0])
        {
            step.fill_word(fresh, index, word);
        }
        Ok(Self(fresh.offset()))
    }

    /// The newest keyspace with this number.
    #[inline(always)]
    pub fn current(arena: &Arena, number: usize) -> Option<Self> {
        Self::named_by(arena, root::keyspace(number))
    }

    /// The keyspace that a snapshot of `version` sees.
    #[inline(always)]
    pub fn at(arena: &Arena, number: usize, version: Version) -> Result<Option<Self>, TooOld> {
        let mut keyspace = Self::current(arena, number);
        for _ in 0..hither_limits::VERSIONS_PASSED {
            match keyspace {
                Some(newer) if Version(arena.load(newer.0)) > version => {
                    keyspace = newer.previous(arena)
                }
                _ => return Ok(keyspace),
            }
        }
        Err(TooOld)
    }

    #[inline(always)]
    pub fn named_by(arena: &Arena, word: Offset) -> Option<Self> {
        Some(Self(Offset(arena.load(word)))).filter(|keyspace| !keyspace.0.is_null())
    }

    pub fn previous(self, arena: &Arena) -> Option<Self> {
        Self::named_by(arena, self.0.word(1))
    }

    #[inline(always)]
    pub fn directory(self, arena: &Arena) -> Directory {
        Directory(arena.load(self.directory_word()))
    }

    #[inline(always)]
    pub fn directory_word(self) -> Offset {
        self.0.word(2)
    }

    /// Counts the keys, expired ones included until they are swept.
    pub fn keys_word(self) -> Offset {
        self.0.word(3)
    }

    /// Counts the keys that have a deadline.
    pub fn expiring_word(self) -> Offset {
        self.0.word(4)
    }

    /// The last version that added or removed a key or touched a deadline. It is set before the
    /// counts change, so a reader that loads it after them knows whether they fit its snapshot.
    pub fn reshaped_word(self) -> Offset {
        self.0.word(5)
    }

    /// The next keyspace in the list of those that wait to be freed.
    pub fn next_doomed_word(self) -> Offset {
        self.0.word(6)
    }

    /// How far freeing has got.
    pub fn freed_word(self) -> Offset {
        self.0.word(7)
    }
}

/// So much has been written since a snapshot that finding what it sees would take too long.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TooOld;
