//! Buffering writes. A large value goes straight into the arena, outside the lock, where it stays
//! invisible until the commit.

use hither_arena::{Extent, Urgency};
use hither_limits::{KEY_BYTES, KIB, MIB};

use super::{Mode, Savepoint, Transaction, write_set::Effect};
use crate::{
    Collection, Entry, Error, Piece, Pin,
    entry::{NEVER, Place},
};

/// Up to this size a second copy costs less than a second turn at the lock.
pub const BUFFERED_BYTES: usize = 16 * KIB;
const COPIED_AT_ONCE_BYTES: usize = 32 * KIB;
/// From this size the source, the copy and the value that it replaces outgrow a typical last cache.
const STREAMED_BYTES: usize = 8 * MIB;

impl Transaction {
    /// Sets `key` to a value of any size. A deadline that has passed deletes the key.
    #[inline]
    pub async fn put(
        &mut self,
        key: &[u8],
        value: &[u8],
        deadline_ms: Option<u64>,
    ) -> Result<(), Error> {
        if value.len() <= BUFFERED_BYTES {
            return self.put_buffered(key, value, deadline_ms);
        }
        Box::pin(self.put_pieces(key, &[Piece::Bytes(value)], deadline_ms)).await
    }

    /// Like [`Self::put`], but never yields, so the caller bounds the value's size.
    #[inline]
    pub fn put_buffered(
        &mut self,
        key: &[u8],
        value: &[u8],
        deadline_ms: Option<u64>,
    ) -> Result<(), Error> {
        self.admit(key, value.len())?;
        let place = Place::Buffered(self.writes.bytes.len());
        self.writes.bytes.extend_from_slice(value);
        self.push_put(key, place, value.len(), deadline_ms, Urgency::Data);
        Ok(())
    }

    /// Sets `key` to `pieces` end to end. Adding to the end of a large value seldom copies it.
    pub async fn put_pieces(
        &mut self,
        key: &[u8],
        pieces: &[Piece<'_>],
        deadline_ms: Option<u64>,
    ) -> Result<(), Error> {
        let length = pieces.iter().map(Piece::len).fold(0, usize::saturating_add);
        if length <= BUFFERED_BYTES {
            let mut value = Vec::with_capacity(length);
            for piece in pieces {
                match self.piece_bytes(piece) {
                    Some(bytes) => value.extend_from_slice(bytes),
                    None => value.resize(value.len() + piece.len(), 0),
                }
            }
            return self.put_buffered(key, &value, deadline_ms);
        }
        self.put_apart(key, pieces, deadline_ms).await
    }

    /// Like [`Self::put_pieces`], but even a small value gets an extent, and so starts on a page.
    pub async fn put_apart(
        &mut self,
        key: &[u8],
        pieces: &[Piece<'_>],
        deadline_ms: Option<u64>,
    ) -> Result<(), Error> {
        let length = pieces.iter().map(Piece::len).fold(0, usize::saturating_add);
        self.admit(key, 0)?;
        let extent = self.stage_pieces(pieces, length).await?;
        self.push_put(
            key,
            Place::Extent(extent),
            length,
            deadline_ms,
            Urgency::Data,
        );
        Ok(())
    }

    /// Copies pieces of `length` bytes in all into an extent that this attempt keeps pinned.
    pub(super) async fn stage_pieces(
        &mut self,
        pieces: &[Piece<'_>],
        length: usize,
    ) -> Result<Extent, Error> {
        let (pin, kept) = self.stage(pieces, length).await?;
        let extent = Extent(pin.offset);
        self.writes.pins.push(pin.into());
        let mut position = pieces[..kept].iter().map(Piece::len).sum();
        for piece in &pieces[kept..] {
            for start in (0..piece.len()).step_by(COPIED_AT_ONCE_BYTES) {
                let count = COPIED_AT_ONCE_BYTES.min(piece.len() - start);
                let arena = &self.store.arena;
                match self
                    .piece_bytes(piece)
                    .and_then(|bytes| bytes.get(start..start + count))
                {
                    Some(bytes) if piece.len() >= STREAMED_BYTES => {
                        arena.stream_to_extent(extent, position, bytes)
                    }
                    Some(bytes) => arena.fill_extent(extent, position, bytes),
                    None => arena.zero_extent(extent, position, count),
                }
                position += count;
                self.pace(count / 4).await;
            }
        }
        Ok(extent)
    }

    /// Sets `key` to a value that this attempt has read, sharing a large string instead of copying
    /// it. A tree moves: the caller deletes or replaces its old key, or else uses [`Self::copy_entry`].
    pub fn put_entry(
        &mut self,
        key: &[u8],
        entry: Entry,
        deadline_ms: Option<u64>,
    ) -> Result<(), Error> {
        self.admit(key, 0)?;
        if let Some(collection) = Collection::of(self, entry) {
            return self.put_collection(key, collection, deadline_ms);
        }
        if let Place::Draft(..) = entry.place {
            let value = self.bytes(entry).to_vec();
            return self.put_buffered(key, &value, deadline_ms);
        }
        // Changing only a deadline is how a full tenant arranges to get room, so it must work there.
        let current = self.committed(self.store.hash(key), key);
        let current = current.and_then(|record| record.entry(&self.store.arena, 0));
        let urgency =
            match current.is_some_and(|it| (it.place, it.length) == (entry.place, entry.length)) {
                true => Urgency::Working,
                false => Urgency::Data,
            };
        if urgency == Urgency::Data {
            self.note_move(entry.length);
        }
        self.push_put(key, entry.place, entry.length, deadline_ms, urgency);
        Ok(())
    }

    pub(super) fn note_move(&mut self, bytes: usize) {
        self.trouble.moved_bytes = self.trouble.moved_bytes.saturating_add(bytes);
    }

    /// Removes `key`, without reading it.
    #[inline]
    pub fn delete(&mut self, key: &[u8]) -> Result<(), Error> {
        let storable = key.len() <= KEY_BYTES;
        self.admit(if storable { key } else { &[] }, 0)?;
        if storable {
            self.writes
                .push(self.keyspace, self.store.hash(key), key, Effect::Delete);
        }
        Ok(())
    }

    /// Removes every key of the selected keyspace, in constant time.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.admit(&[], 0)?;
        self.writes
            .push(self.keyspace, Default::default(), &[], Effect::Flush);
        Ok(())
    }

    /// The writes so far. Savepoints nest, and [`Self::keep`] or [`Self::rewind`] ends the innermost.
    #[inline]
    pub fn savepoint(&mut self) -> Savepoint {
        self.writes.savepoint()
    }

    /// Lets the writes since `savepoint` stand, and frees what would have taken them back.
    #[inline]
    pub fn keep(&mut self, savepoint: Savepoint) {
        self.writes.drafts.keep(savepoint.drafts);
    }

    /// Takes back the writes since `savepoint`, and with them the entries that they made. The reads
    /// since then still count.
    pub async fn rewind(&mut self, savepoint: Savepoint) {
        while !self.writes.rewind(savepoint, 64) {
            self.pace(8000).await;
        }
    }

    #[inline(always)]
    pub(super) fn admit(&mut self, key: &[u8], value_bytes: usize) -> Result<(), Error> {
        if self.mode == Mode::ReadOnly {
            return Err(Error::ReadOnly);
        }
        if key.len() > KEY_BYTES {
            return Err(Error::KeyTooLong);
        }
        self.trouble.wanted_bytes += key.len() + value_bytes;
        self.pay(key.len() + value_bytes)
    }

    #[inline(always)]
    pub(super) fn push_put(
        &mut self,
        key: &[u8],
        place: Place,
        length: usize,
        deadline_ms: Option<u64>,
        urgency: Urgency,
    ) {
        let deadline_ms = deadline_ms.unwrap_or(NEVER);
        let effect = match deadline_ms < self.now_ms {
            true => Effect::Delete,
            false => Effect::Put(
                Entry {
                    place,
                    length,
                    deadline_ms,
                },
                urgency,
            ),
        };
        self.writes
            .push(self.keyspace, self.store.hash(key), key, effect);
    }

    /// A piece's bytes, or nothing for zeros.
    fn piece_bytes<'a>(&'a self, piece: &'a Piece<'_>) -> Option<&'a [u8]> {
        match piece {
            Piece::Bytes(bytes) => Some(bytes),
            Piece::Stored(entry, range) => self.bytes(*entry).get(range.clone()),
            Piece::Zeros(_) => None,
        }
    }

    /// Finds an extent for `length` bytes, and says how many of the pieces are in it already.
    async fn stage(&mut self, pieces: &[Piece<'_>], length: usize) -> Result<(Pin, usize), Error> {
        let mut capacity = length;
        if let [Piece::Stored(base, range), ..] = pieces
            && let Place::Extent(extent) = base.place
            && *range == (0..base.length)
        {
            if self.store.arena.claim_tail(extent, base.length, length) {
                return Ok((self.pin_extent(extent, length)?, 1));
            }
            // Growing by a share of the size makes a run of appends take linear time.
            capacity += length / 4;
        }
        Ok((self.allocate(length, capacity).await?, 0))
    }

    /// A pinned extent that no key refers to, with room to grow to `capacity` if that is to be had.
    pub(super) async fn allocate(&mut self, length: usize, capacity: usize) -> Result<Pin, Error> {
        self.trouble.wanted_bytes = self.trouble.wanted_bytes.saturating_add(length);
        let writer = self.lock().await?;
        let mut step = writer.arena.step(&mut writer.hold.lock);
        let extent = step
            .allocate_extent(length, capacity, Urgency::Data)
            .or_else(|_| step.allocate_extent(length, length, Urgency::Data))?;
        step.finish();
        writer.hold.changed = true;
        // No sweep can free it before the lock is given back.
        let pin = Pin::new(&self.store, extent.0, length, true);
        self.unlock();
        pin
    }
}
