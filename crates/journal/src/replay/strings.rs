//! Replaying strings.

use hither_limits::KIB;
use hither_store::{Key, Kind, Mode, Piece, block_on};

use super::{Failure, Replay};
use crate::format::{Input, Name, peek_string};

/// As many keys as a transaction prefetches.
const BATCH: usize = 32;
/// Larger values may have shared their memory.
const SMALL_BYTES: usize = 8 * KIB;

impl Replay {
    /// Applies the small strings that have been read ahead, with their cache misses overlapping.
    /// Returns whether there were any.
    pub(super) fn put_small_strings(&mut self, input: &mut Input<'_>) -> Result<bool, Failure> {
        let nothing = (
            Key {
                keyspace: 0,
                name: &[],
            },
            None,
            &[][..],
        );
        let (mut batch, mut count, mut rest) = ([nothing; BATCH], 0, input.ahead());
        while count < BATCH {
            let mut after = rest;
            match peek_string(&mut after) {
                Some(string) if string.2.len() <= SMALL_BYTES => batch[count] = string,
                _ => break,
            }
            (rest, count) = (after, count + 1);
        }
        if count > 1 && self.transaction.try_begin(Mode::ReadWrite) {
            self.transaction.select(batch[0].0.keyspace);
            (self.transaction).prefetch(batch[..count].iter().map(|(key, ..)| key.name));
        }
        for &(key, deadline_ms, value) in &batch[..count] {
            self.forget_saved(key.keyspace, key.name);
            self.transact(key.keyspace, |it| {
                it.put_buffered(key.name, value, deadline_ms)
            })?;
        }
        input.skip(input.ahead().len() - rest.len());
        Ok(count > 0)
    }

    /// Sets a key to the next `length` bytes of `input`, which go straight into the arena.
    pub(super) fn put_string(
        &mut self,
        name: Name,
        deadline_ms: Option<u64>,
        length: usize,
        input: &mut Input<'_>,
    ) -> Result<(), Failure> {
        let (keyspace, key) = (name.0, &name.1);
        self.forget_saved(keyspace, key);
        if length <= SMALL_BYTES {
            let value = input.exactly(length)?;
            return self.transact(keyspace, |it| it.put_buffered(key, &value, deadline_ms));
        }
        let pin = self.transact(keyspace, |it| block_on(it.reserve(length)))?;
        let (mut position, mut checksum) = (0, crc32fast::Hasher::new());
        while position < length {
            let piece = input.piece(length - position)?;
            self.transaction.fill_reserved(&pin, position, piece);
            checksum.update(piece);
            position += piece.len();
        }
        // `COPY` shares a large value. Unshared, its copies might not fit where they once did.
        let signature = (length, checksum.finalize());
        let twin = self.large_values.insert(signature, name.clone());
        self.transact(keyspace, |transaction| {
            let twin = twin.as_ref().and_then(|(keyspace, key)| {
                transaction.select(*keyspace);
                let entry = transaction
                    .get(key)
                    .filter(|it| it.kind() == Kind::String)?;
                (transaction.bytes(entry) == pin.as_ref()).then_some(entry)
            });
            transaction.select(keyspace);
            match twin {
                Some(entry) => transaction.put_entry(key, entry, deadline_ms),
                None => transaction.put_reserved(key, &pin, deadline_ms, false),
            }
        })
    }

    pub(super) fn append(
        &mut self,
        (keyspace, key): &Name,
        deadline_ms: Option<u64>,
        kept_bytes: u64,
        bytes: &[u8],
    ) -> Result<(), Failure> {
        self.transact(*keyspace, |transaction| match transaction.get(key) {
            Some(entry) if entry.kind() != Kind::String || entry.len() as u64 != kept_bytes => {
                Ok(())
            }
            Some(entry) if bytes.is_empty() => transaction.put_entry(key, entry, deadline_ms),
            Some(entry) => {
                let pieces = [Piece::Stored(entry, 0..entry.len()), Piece::Bytes(bytes)];
                block_on(transaction.put_pieces(key, &pieces, deadline_ms))
            }
            None => Ok(()),
        })
    }
}
