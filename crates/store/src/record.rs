//! One version of one key. A record never changes once it is linked, apart from its stamp of use.
//!
//! | Word | Contents |
//! |---|---|
//! | 0 | The version that wrote it |
//! | 1 | The record it replaced (40 bits), and when it was last used (24 bits) |
//! | 2 | Its shape: flags (8 bits), the key's length (16 bits), the value's length (40 bits) |
//! | if it expires | Its deadline |
//! | if its value is large | The value's extent |
//! | if its key is long | The key's hash, so that upkeep never has to read the key |
//!
//! The key follows, and then the value if it is small. The flags give a collection's kind, and say
//! whether the value is the collection itself, packed, or the descriptor of a tree.
//!
//! The commonest records are narrow. With no further word and a value below 256 bytes, the upper half of
//! the shape would be zero, so the key starts there.

use std::sync::atomic::Ordering::Acquire;

use hither_arena::{
    Arena, Extent, Glance, LARGEST_BLOCK_BYTES, Offset, OutOfMemory, Pinned, Step, Urgency, Version,
};

use crate::{
    Kind, Store,
    collection::{Descriptor, Order, Trunk},
    entry::{Entry, Form, NEVER, Place},
    index::{Hash, same_key},
};

const HEADER_BYTES: usize = 24;
const NARROW_HEADER_BYTES: usize = 20;
const LONG_KEY_BYTES: usize = 256;
const NARROW: u64 = 1;
const TOMBSTONE: u64 = 1 << 1;
const EXPIRES: u64 = 1 << 2;
const EXTERNAL: u64 = 1 << 3;
const TREE: u64 = 1 << 4;
const KIND_SHIFT: u32 = 5;
const KEY_SHIFT: u32 = 8;
const VALUE_SHIFT: u32 = 24;
pub(crate) const STAMP_MASK: u64 = (1 << (64 - Offset::PACKED_BITS)) - 1;

/// What a new record says about its key.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Content<'a> {
    Tombstone,
    Bytes {
        bytes: &'a [u8],
        deadline_ms: u64,
    },
    Extent {
        extent: Extent,
        length: usize,
        deadline_ms: u64,
    },
    Collection {
        form: Form,
        bytes: &'a [u8],
        deadline_ms: u64,
    },
}

/// A record's place, with its third word read once so that all its bounds agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Record {
    pub offset: Offset,
    shape: u64,
}

impl Record {
    #[inline(always)]
    pub fn at(arena: &Arena, offset: Offset) -> Self {
        Self::shaped(offset, arena.load(offset.word(2)))
    }

    #[inline(always)]
    fn shaped(offset: Offset, word: u64) -> Self {
        let shape = word & u64::MAX >> (32 * (word & NARROW));
        Self { offset, shape }
    }

    /// Allocates and fills a record that nothing points to yet.
    #[inline(always)]
    pub fn create(
        step: &mut Step<'_>,
        [version, link]: [u64; 2],
        (key, hash): (&[u8], Hash),
        content: Content<'_>,
        urgency: Urgency,
    ) -> Result<Self, OutOfMemory> {
        let (inline, extent, length, deadline_ms) = match content {
            Content::Tombstone => (&[][..], None, 0, NEVER),
            Content::Bytes { bytes, deadline_ms }
            | Content::Collection {
                bytes, deadline_ms, ..
            } if fits_inline(key, bytes) => (bytes, None, bytes.len(), deadline_ms),
            Content::Bytes { bytes, deadline_ms }
            | Content::Collection {
                bytes, deadline_ms, ..
            } => (
                &[][..],
                Some(step.copy_to_extent(bytes, urgency)?),
                bytes.len(),
                deadline_ms,
            ),
            Content::Extent {
                extent,
                length,
                deadline_ms,
            } => (&[][..], Some(extent), length, deadline_ms),
        };
        let flag = |flag, set| if set { flag } else { 0 };
        let form = match content {
            Content::Collection { form, .. } => {
                (form.kind as u64) << KIND_SHIFT | flag(TREE, form.is_tree)
            }
            _ => 0,
        };
        let shape = form
            | (key.len() as u64) << KEY_SHIFT
            | (length as u64) << VALUE_SHIFT
            | flag(TOMBSTONE, matches!(content, Content::Tombstone))
            | flag(EXPIRES, deadline_ms != NEVER)
            | flag(EXTERNAL, extent.is_some());
        let is_narrow =
            shape >> 32 == 0 && shape & (EXPIRES | EXTERNAL) == 0 && key.len() <= LONG_KEY_BYTES;
        let shape = shape | flag(NARROW, is_narrow);
        let mut record = Self {
            offset: Offset::NULL,
            shape,
        };
        let fresh = step.allocate(record.block_bytes(), urgency)?;
        record.offset = fresh.offset();
        step.fill_word(fresh, 0, version);
        step.fill_word(fresh, 1, link);
        step.fill_word(fresh, 2, shape);
        if record.expires() {
            step.fill_word(fresh, 3, deadline_ms);
        }
        if let Some(extent) = extent {
            step.fill_word(fresh, record.extent_word(), extent.0.0);
            step.share_extent(extent);
        } else if shape & TREE != 0 {
            Descriptor::read(inline).trunk.add_record(step);
        }
        if record.has_hash() {
            step.fill_word(fresh, record.hash_word(), hash.0);
        }
        step.fill_bytes(fresh, record.key_start(), key);
        step.fill_bytes(fresh, record.key_start() + key.len(), inline);
        Ok(record)
    }

    /// The second word of a record.
    #[inline]
    pub fn link(previous: Offset, stamp: u64) -> u64 {
        stamp << Offset::PACKED_BITS | previous.pack()
    }

    /// Frees a record that no reader can reach.
    #[inline]
    pub fn free(self, step: &mut Step<'_>, pinned: &Pinned) {
        match self.descriptor(step.arena()) {
            Some(descriptor) => {
                Trunk::release_record(step, descriptor, Order::of(self.kind()));
                step.free(self.offset, self.block_bytes());
            }
            None => self.free_alone(step, pinned),
        }
    }

    /// The same for one that has no part in a tree, or no longer.
    #[inline]
    pub fn free_alone(self, step: &mut Step<'_>, pinned: &Pinned) {
        if let Some(extent) = self.extent(step.arena()) {
            step.release_extent(extent, pinned);
        }
        step.free_unless_pinned(self.offset, self.block_bytes(), pinned);
    }

    #[inline(always)]
    pub fn version(self, arena: &Arena) -> Version {
        Version(arena.load(self.offset))
    }

    /// The record that this one replaced. It exists only while a snapshot may be older than this one.
    #[inline]
    pub fn previous(self, arena: &Arena) -> Option<Self> {
        let offset = Offset::unpack(arena.load(self.offset.word(1)));
        (!offset.is_null()).then(|| Self::at(arena, offset))
    }

    pub fn stamp(self, arena: &Arena) -> u64 {
        arena.load(self.offset.word(1)) >> Offset::PACKED_BITS
    }

    /// Notes a use. Readers may race here, since they all write the same link back.
    #[inline]
    pub fn touch(self, arena: &Arena, stamp: u64) {
        let link = arena.load(self.offset.word(1));
        if link >> Offset::PACKED_BITS != stamp {
            arena.hint(self.offset.word(1), Self::link(Offset::unpack(link), stamp));
        }
    }

    #[inline(always)]
    pub fn is_tombstone(self) -> bool {
        self.shape & TOMBSTONE != 0
    }

    #[inline(always)]
    pub fn expires(self) -> bool {
        self.shape & EXPIRES != 0
    }

    #[inline(always)]
    pub fn deadline_ms(self, arena: &Arena) -> u64 {
        if self.expires() {
            arena.load(self.offset.word(3))
        } else {
            NEVER
        }
    }

    #[inline(always)]
    pub fn key(self, arena: &Arena) -> &[u8] {
        arena.bytes(self.offset + self.key_start(), self.key_length())
    }

    #[inline]
    pub fn hash(self, store: &Store) -> Hash {
        match self.has_hash() {
            true => Hash(store.arena.load(self.offset.word(self.hash_word()))),
            false => store.hash(self.key(&store.arena)),
        }
    }

    #[inline(always)]
    pub fn extent(self, arena: &Arena) -> Option<Extent> {
        let load = || Extent(Offset(arena.load(self.offset.word(self.extent_word()))));
        (self.shape & EXTERNAL != 0).then(load)
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        match self.shape as u8 >> KIND_SHIFT {
            0 => Kind::String,
            1 => Kind::Hash,
            2 => Kind::Set,
            3 => Kind::SortedSet,
            _ => Kind::List,
        }
    }

    /// What it says about its tree, if it has one.
    #[inline(always)]
    pub fn descriptor(self, arena: &Arena) -> Option<Descriptor> {
        let start = self.offset + self.key_start() + self.key_length();
        (self.shape & TREE != 0).then(|| Descriptor::read(arena.bytes(start, self.value_length())))
    }

    /// The value, unless the key is deleted or has expired at `time_ms`.
    #[inline(always)]
    pub fn entry(self, arena: &Arena, time_ms: u64) -> Option<Entry> {
        let deadline_ms = self.deadline_ms(arena);
        if self.is_tombstone() || deadline_ms < time_ms {
            return None;
        }
        let (extent, length) = (self.extent(arena), self.value_length());
        let start = extent.map_or(self.offset + self.key_start() + self.key_length(), |it| {
            it.0
        });
        if !arena.contains(start, length) || (extent.is_none() && length > LARGEST_BLOCK_BYTES) {
            arena.mark_corrupt();
            return None;
        }
        let place = match (self.kind(), self.shape & TREE != 0) {
            (Kind::String, _) => extent.map_or(Place::Inline(start), Place::Extent),
            (kind, is_tree) => Place::Stored(Form { kind, is_tree }, start),
        };
        Some(Entry {
            place,
            length,
            deadline_ms,
        })
    }

    /// The value of the record at `offset` in the commonest case, with few checks: it is for `key`,
    /// no newer than `version`, small, and without a deadline.
    #[inline(always)]
    pub fn plain_entry(
        glance: Glance<'_>,
        offset: Offset,
        key: &[u8],
        version: Version,
    ) -> Option<Entry> {
        let [written, _, shape] = glance.words(offset)?;
        let record = Self::shaped(offset, shape.load(Acquire));
        let (flags_and_key, length) = (record.shape % (1 << VALUE_SHIFT), record.value_length());
        let is_plain = flags_and_key & !NARROW == (key.len() as u64) << KEY_SHIFT
            && key.len() <= LONG_KEY_BYTES
            && length <= LARGEST_BLOCK_BYTES
            && Version(written.load(Acquire)) <= version;
        if !is_plain {
            return None;
        }
        let start = offset + record.header_bytes();
        let stored = &glance.bytes(start, key.len() + length)?[..key.len()];
        same_key(stored, key).then_some(Entry {
            place: Place::Inline(start + key.len()),
            length,
            deadline_ms: NEVER,
        })
    }

    /// The size that the record was allocated with.
    #[inline(always)]
    pub fn block_bytes(self) -> usize {
        let inline = if self.shape & EXTERNAL == 0 {
            self.value_length()
        } else {
            0
        };
        self.key_start() + self.key_length() + inline
    }

    /// About what freeing the record gives back.
    #[inline(always)]
    pub fn total_bytes(self) -> usize {
        self.key_start() + self.key_length() + self.value_length()
    }

    /// The same for the newest record of its key, which takes its tree with it.
    pub fn total_bytes_with_tree(self, arena: &Arena) -> usize {
        let tree_bytes = self
            .descriptor(arena)
            .map_or(0, |it| it.item_bytes as usize);
        self.total_bytes() + tree_bytes.min(arena.capacity_bytes())
    }

    #[inline(always)]
    fn extent_word(self) -> u64 {
        3 + u64::from(self.expires())
    }

    #[inline(always)]
    fn hash_word(self) -> u64 {
        self.extent_word() + u64::from(self.shape & EXTERNAL != 0)
    }

    #[inline(always)]
    fn has_hash(self) -> bool {
        self.key_length() > LONG_KEY_BYTES
    }

    #[inline(always)]
    fn header_bytes(self) -> usize {
        HEADER_BYTES - (HEADER_BYTES - NARROW_HEADER_BYTES) * (self.shape & NARROW) as usize
    }

    #[inline(always)]
    fn key_start(self) -> usize {
        let further_words = self.hash_word() as usize - 3 + usize::from(self.has_hash());
        self.header_bytes() + 8 * further_words
    }

    #[inline(always)]
    fn key_length(self) -> usize {
        ((self.shape >> KEY_SHIFT) as u16).into()
    }

    #[inline(always)]
    fn value_length(self) -> usize {
        (self.shape >> VALUE_SHIFT) as usize
    }
}

/// A short value stays with even a very long key, where an extent would waste whole pages.
#[inline(always)]
fn fits_inline(key: &[u8], value: &[u8]) -> bool {
    value.len() <= 1024 || HEADER_BYTES + 16 + key.len() + value.len() <= LARGEST_BLOCK_BYTES
}
