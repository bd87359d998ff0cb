//! The commands that walk over a keyspace, in steps small enough to yield between.

use hither_resp::{Args, OwnedArgs, Writer};
use hither_store::Transaction;

use super::kinds;
use crate::{
    Budget, Error, Glob, Options, Outcome, integer,
    work::{KEY_NS, copy_ns},
};

/// Few enough that copying them is quick even when each has the greatest length.
const STEP_KEYS: usize = 16;
/// A step may pass over many empty buckets.
const STEP_NS: usize = 5_000;
const DEFAULT_COUNT: usize = 10;

/// A walk, and the keys of its latest step. They are copied, so that matching them can yield.
struct Walk<'a> {
    cursor: u64,
    glob: Glob<'a>,
    kind: Option<&'static str>,
    keys: OwnedArgs,
}

impl<'a> Walk<'a> {
    fn new(cursor: u64, pattern: &'a [u8]) -> Self {
        Self {
            cursor,
            glob: Glob::new(pattern),
            kind: None,
            keys: OwnedArgs::default(),
        }
    }

    /// Takes one step, and returns how many keys it met, of whatever kind.
    async fn step(&mut self, transaction: &mut Transaction, wanted: usize) -> usize {
        let mut met = 0;
        self.keys.clear();
        self.cursor = transaction.scan(self.cursor, wanted.min(STEP_KEYS), |key, entry| {
            met += 1;
            if self
                .kind
                .is_none_or(|kind| kind == kinds::name(entry.kind()))
            {
                self.keys.push(key);
            }
        });
        transaction
            .pace(STEP_NS + met * KEY_NS + copy_ns(self.keys.held_bytes()))
            .await;
        met
    }

    /// Writes the keys that match among about the next `count`, and returns how many it wrote.
    async fn write(
        &mut self,
        transaction: &mut Transaction,
        mut count: usize,
        out: &mut Writer,
    ) -> Result<usize, Error> {
        let mut budget = Budget::new(out);
        let mut written = 0;
        // The steps are bounded too, for a keyspace in which nearly every key has expired.
        for _ in 0..count.max(DEFAULT_COUNT) {
            count = count.saturating_sub(self.step(transaction, count).await);
            for key in self.keys.args() {
                if self.glob.matches(transaction, key).await {
                    budget.bulk(transaction, key, out).await?;
                    written += 1;
                }
            }
            transaction.verdict()?;
            if count == 0 || self.cursor == 0 {
                break;
            }
        }
        Ok(written)
    }
}

pub(crate) async fn keys(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let array = out.defer_array();
    let written = Walk::new(0, args.at(1))
        .write(transaction, usize::MAX, out)
        .await?;
    out.finish_array(array, written);
    Ok(())
}

pub(crate) async fn scan(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let mut walk = Walk::new(cursor(args.at(1))?, b"*");
    let mut count = DEFAULT_COUNT;
    let mut options = Options::new(args.skip(2));
    while let Some(option) = options.next(transaction).await {
        match option.name() {
            b"match" => walk.glob = Glob::new(options.value()?),
            b"count" => count = positive(options.value()?)?,
            b"type" => walk.kind = Some(kind_named(options.value()?)?),
            b"novalues" => return Err(Error::new("ERR NOVALUES option can only be used in HSCAN")),
            b"noscores" => return Err(Error::new("ERR NOSCORES option can only be used in ZSCAN")),
            _ => return Err(Error::syntax()),
        }
    }
    let start = out.mark();
    let written = walk.write(transaction, count, out).await?;
    let mut head = Writer::new(out.protocol());
    head.array(2);
    head.bulk(itoa::Buffer::new().format(walk.cursor));
    head.array(written);
    out.insert(start, head.to_vec());
    Ok(())
}

/// Cursors are read more leniently than other integers: `01` and `+1` are fine.
fn cursor(word: &[u8]) -> Result<u64, Error> {
    const LONGEST_BYTES: usize = 64;
    let text = (word.len() <= LONGEST_BYTES).then(|| str::from_utf8(word.trim_ascii_start()).ok());
    let cursor = text.flatten().and_then(|text| match text {
        "-0" => Some(0),
        text => text.parse().ok(),
    });
    cursor.ok_or_else(|| Error::new("ERR invalid cursor"))
}

fn positive(word: &[u8]) -> Result<usize, Error> {
    let count = usize::try_from(integer(word)?).ok();
    count.filter(|&count| count > 0).ok_or_else(Error::syntax)
}

fn kind_named(word: &[u8]) -> Result<&'static str, Error> {
    let name = kinds::NAMES
        .into_iter()
        .find(|name| name.as_bytes().eq_ignore_ascii_case(word));
    name.ok_or_else(|| Error::quoting("ERR unknown type name '", word, "'"))
}

/// Picks among the first few keys after a random cursor. Many cursors lie past the last key, so it
/// tries several before it settles for the start, which would favour the keys there.
pub(crate) async fn randomkey(
    transaction: &mut Transaction,
    _: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    const RANDOM_STARTS: usize = 24;
    for tries_left in (0..=RANDOM_STARTS).rev() {
        let start = if tries_left > 0 { fastrand::u64(..) } else { 0 };
        let mut walk = Walk::new(start, b"*");
        while walk.step(transaction, STEP_KEYS).await == 0 && walk.cursor != 0 {}
        if let Some(key) = fastrand::choice(walk.keys.args()) {
            out.bulk(key);
            return Ok(());
        }
    }
    out.null();
    Ok(())
}
