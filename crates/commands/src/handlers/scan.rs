//! The commands that walk over a keyspace, in steps small enough to yield between.

use hither_resp::{Args, OwnedArgs, Writer};
use hither_store::Transaction;

use super::{
    kinds,
    scan_options::{DEFAULT_COUNT, ScanOptions, cursor, finish_page},
};
use crate::{
    Budget, Error, Glob, Outcome,
    work::{KEY_NS, copy_ns},
};

/// Few enough that copying them is quick even when each has the greatest length.
const STEP_KEYS: usize = 16;
/// A step may pass over many empty buckets.
const STEP_NS: usize = 5_000;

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

    /// Takes steps until one meets a key or the end, and returns how many keys that one met.
    async fn step_to_keys(&mut self, transaction: &mut Transaction, wanted: usize) -> usize {
        loop {
            let met = self.step(transaction, wanted).await;
            if met > 0 || self.cursor == 0 {
                return met;
            }
        }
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
    let start_cursor = cursor(args.at(1))?;
    let chosen = ScanOptions::parse(transaction, args.skip(2), None).await?;
    let mut walk = Walk {
        glob: chosen.glob,
        kind: chosen.kind,
        ..Walk::new(start_cursor, b"*")
    };
    let start = out.mark();
    let written = walk.write(transaction, chosen.count, out).await?;
    finish_page(start, walk.cursor, written, out);
    Ok(())
}

/// Picks among the first few keys after a random cursor. Where the keyspace ends among those, the
/// keys at its start take the place of the rest, since few cursors lie before them.
pub(crate) async fn randomkey(
    transaction: &mut Transaction,
    _: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let mut walk = Walk::new(fastrand::u64(..), b"*");
    let met = walk.step_to_keys(transaction, STEP_KEYS).await;
    if walk.cursor == 0 && fastrand::usize(..STEP_KEYS) >= met {
        walk.step_to_keys(transaction, STEP_KEYS - met).await;
    }
    match fastrand::choice(walk.keys.args()) {
        Some(key) => out.bulk(key),
        None => out.null(),
    }
    Ok(())
}
