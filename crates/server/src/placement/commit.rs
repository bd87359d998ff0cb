//! The outcome of a call that a client has finished: its reads to validate, and its writes.
//!
//! Nothing in it is trusted. It is an ordinary transaction that compares versions and then sets and
//! deletes keys, under the same quota and the same checks as `WATCH`, `SET` and `DEL`.

use hither_calls::travel::{self, Encoding};
use hither_commands::{Error, Keyword};
use hither_limits::{KEY_BYTES, placement::TRAVELLING_KEYS};
use hither_resp::{Args, parse_integer};
use hither_store::Transaction;

use super::{
    Sample,
    shipment::{is_same_life, keyspace},
};

const HEADER_WORDS: usize = 8;
/// Database, key and version.
const READ_WORDS: usize = 3;
/// Database, key, encoding, deadline and value.
const WRITE_WORDS: usize = 5;
const KEY_NS: usize = 300;

/// `PLACEMENT COMMIT life hash function <OK|FAILED> cost count read... write...`.
pub(crate) struct Commit<'a> {
    life: &'a [u8],
    pub hash: &'a [u8],
    pub function: &'a [u8],
    pub has_failed: bool,
    cost_ns: u64,
    reads: Args<'a>,
    writes: Args<'a>,
    travelled_bytes: u64,
}

fn number(word: &[u8]) -> Result<u64, Error> {
    let number = parse_integer(word).and_then(|number| number.try_into().ok());
    number.ok_or_else(Error::not_integer)
}

impl<'a> Commit<'a> {
    pub fn parse(args: Args<'a>) -> Result<Self, Error> {
        let has_failed = match Keyword::new(args.at(5)).name() {
            b"ok" => false,
            b"failed" => true,
            _ => return Err(Error::syntax()),
        };
        let (cost_ns, read_count) = (number(args.at(6))?, number(args.at(7))? as usize);
        let rest = args.skip(HEADER_WORDS);
        let read_words = read_count.saturating_mul(READ_WORDS);
        let (reads, writes) = (rest.take(read_words), rest.skip(read_words));
        if reads.len() != read_words || !writes.len().is_multiple_of(WRITE_WORDS) {
            let text = "ERR a commit has three words for each read, and five for each write";
            return Err(Error::new(text));
        }
        if read_count.max(writes.len() / WRITE_WORDS) > TRAVELLING_KEYS {
            return Err(Error::new(format!(
                "ERR a commit can have at most {TRAVELLING_KEYS} reads and as many writes"
            )));
        }
        if has_failed && !writes.is_empty() {
            return Err(Error::new("ERR a call that has failed leaves no writes"));
        }
        Ok(Self {
            life: args.at(2),
            hash: args.at(3),
            function: args.at(4),
            has_failed,
            cost_ns: cost_ns.min(u32::MAX.into()),
            reads,
            writes,
            travelled_bytes: 0,
        })
    }

    pub fn has_writes(&self) -> bool {
        !self.writes.is_empty()
    }

    /// What the call cost its client, by the client's word.
    pub fn sample(&self) -> Sample {
        Sample {
            cost_ns: self.cost_ns,
            reads: (self.reads.len() / READ_WORDS) as u64,
            travelled_bytes: Some(self.travelled_bytes),
        }
    }

    /// One attempt, which leaves any keyspace selected. Returns false, having written nothing, if
    /// something that the call read has changed.
    pub async fn attempt(&mut self, transaction: &mut Transaction) -> Result<bool, Error> {
        self.travelled_bytes = 0;
        if !is_same_life(transaction, self.life)? {
            return Ok(false);
        }
        for start in (0..self.reads.len()).step_by(READ_WORDS) {
            let read = self.reads.skip(start);
            transaction.select(keyspace(read.at(0))?);
            let (version, entry) = transaction.versioned(read.at(1)).unzip();
            if version.unwrap_or(0) != number(read.at(2))? {
                return Ok(false);
            }
            self.travelled_bytes += entry.map_or(0, |entry| entry.len() as u64);
            transaction
                .pace(KEY_NS + read.at(1).len().min(KEY_BYTES))
                .await;
        }
        for start in (0..self.writes.len()).step_by(WRITE_WORDS) {
            let words = self.writes.skip(start);
            write(transaction, words).await?;
            self.travelled_bytes += words.at(4).len() as u64;
            let copied_bytes = (words.at(1).len() + words.at(4).len()).min(KEY_BYTES);
            transaction.pace(KEY_NS + copied_bytes).await;
        }
        Ok(true)
    }
}

async fn write(transaction: &mut Transaction, words: Args<'_>) -> Result<(), Error> {
    transaction.select(keyspace(words.at(0))?);
    let (key, deadline_ms) = (words.at(1), Some(number(words.at(3))?).filter(|&it| it > 0));
    let encoding = parse_integer(words.at(2)).ok_or_else(Error::not_integer)?;
    match Encoding::from_number(encoding) {
        Encoding::Absent if transaction.get(key).is_some() => transaction.delete(key)?,
        Encoding::Absent => {}
        Encoding::Value(kind) => {
            travel::put(transaction, key, kind, words.at(4), deadline_ms).await?;
        }
        Encoding::Stays => return Err(Error::quoting("ERR unknown encoding ", words.at(2), "")),
    }
    Ok(())
}
