//! Dependent reads followed by computing, in any proportion: the calls whose best place is in doubt.
//!
//! A record starts with a number and a count of visits, each a little-endian `u64`, and then the
//! 30-byte key of the next record.

use std::hint::black_box;

use hither::{Key, Result, db};

const KEY_BYTES: usize = 30;
const VISITS_OFFSET: usize = 8;
const NEXT_OFFSET: usize = 16;

/// Reads `reads` records, starting at `key`, and returns the sum of their numbers.
#[hither::function(read_only)]
fn walk(key: Key, reads: u32) -> Result<i64> {
    Ok(Chain::new(&key).sum(reads)? as i64)
}

/// The same, and then puts the sum through `rounds` rounds of xorshift.
#[hither::function(read_only)]
fn chase(key: Key, reads: u32, rounds: u64) -> Result<i64> {
    Ok(scramble(Chain::new(&key).sum(reads)?, rounds))
}

/// Reads as `walk` does, but computes after `position` of the reads: one more than their sum goes
/// through the rounds, and the later numbers are added to that.
#[hither::function(read_only)]
fn pause(key: Key, reads: u32, rounds: u64, position: u32) -> Result<i64> {
    let mut chain = Chain::new(&key);
    // The compiler must neither foresee the computing nor put it off until after the reads.
    let start = black_box(chain.sum(position.min(reads))?.wrapping_add(1));
    let computed = black_box(scramble(start, rounds));
    Ok(computed.wrapping_add(chain.sum(reads.saturating_sub(position))? as i64))
}

/// The same as `chase`, and then counts a visit to the first record.
#[hither::function]
fn visit(key: Key, reads: u32, rounds: u64) -> Result<i64> {
    let result = scramble(Chain::new(&key).sum(reads)?, rounds);
    let mut record = db::get(&key).ok_or(BROKEN)?.to_vec();
    let visits = record
        .get_mut(VISITS_OFFSET..)
        .and_then(<[u8]>::first_chunk_mut);
    let visits = visits.ok_or(BROKEN)?;
    *visits = (u64::from_le_bytes(*visits) + 1).to_le_bytes();
    db::put(&key, record);
    Ok(result)
}

const BROKEN: &str = "a record of the chain is missing or too short";

/// A place in a chain.
struct Chain<'a> {
    /// Taken by the first read.
    first: Option<&'a Key>,
    /// The start of the record that was read last.
    head: [u8; NEXT_OFFSET + KEY_BYTES],
}

impl<'a> Chain<'a> {
    fn new(first: &'a Key) -> Self {
        Self {
            first: Some(first),
            head: [0; _],
        }
    }

    /// Reads the next records, and adds up their numbers.
    fn sum(&mut self, reads: u32) -> Result<u64> {
        let (mut sum, head) = (0_u64, &mut self.head);
        for _ in 0..reads {
            let previous = *head;
            let length = match self.first.take() {
                Some(first) => db::get_into(first, 0, head),
                None => db::get_into(&previous[NEXT_OFFSET..], 0, head),
            };
            length.filter(|&bytes| bytes >= head.len()).ok_or(BROKEN)?;
            sum = sum.wrapping_add(u64::from_le_bytes(head.as_chunks().0[0]));
        }
        Ok(sum)
    }
}

fn scramble(mut state: u64, rounds: u64) -> i64 {
    for _ in 0..rounds {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
    }
    state as i64
}
