//! The commands that store whole strings. Those without a condition read nothing, so they cannot
//! conflict.

use hither_resp::{Args, Writer};
use hither_store::Transaction;

use super::{deadline::Unit, kinds::get_string};
use crate::{
    Error, Options, Outcome, reply_entry,
    work::{KeyWalk, STRIDE_BYTES, copy_ns},
};

#[derive(Default)]
struct SetOptions<'a> {
    /// Whether the key must exist (`XX`) or must not (`NX`).
    must_exist: Option<bool>,
    get: bool,
    keep_deadline: bool,
    expiry: Option<(Unit, &'a [u8])>,
}

impl<'a> SetOptions<'a> {
    /// An option may be repeated, but not contradicted.
    #[inline]
    fn add(&mut self, name: &[u8], options: &mut Options<'a>) -> Outcome {
        match name {
            b"nx" if self.must_exist != Some(true) => self.must_exist = Some(false),
            b"xx" if self.must_exist != Some(false) => self.must_exist = Some(true),
            b"get" => self.get = true,
            b"keepttl" if self.expiry.is_none() => self.keep_deadline = true,
            _ => {
                let unit = Unit::of_option(name).ok_or_else(Error::syntax)?;
                if self.keep_deadline || self.expiry.is_some_and(|(earlier, _)| earlier != unit) {
                    return Err(Error::syntax());
                }
                self.expiry = Some((unit, options.value()?));
            }
        }
        Ok(())
    }
}

/// `SET`, if it has no option and a value that is quickly copied.
#[inline(always)]
pub(crate) fn at_once(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Option<Outcome> {
    let stored = transaction.put_buffered(args.at(1), plain_value(args)?, None);
    Some(stored.map(|()| out.ok()).map_err(Error::from))
}

/// The same as a transaction of its own. Returns whether that has committed.
#[inline(always)]
pub(crate) fn alone(transaction: &mut Transaction, args: Args<'_>, out: &mut Writer) -> bool {
    let stored = plain_value(args).is_some_and(|it| transaction.try_put_alone(args.at(1), it));
    if stored {
        out.ok();
    }
    stored
}

#[inline(always)]
fn plain_value(args: Args<'_>) -> Option<&[u8]> {
    Some(args.at(2)).filter(|value| args.len() == 3 && value.len() <= STRIDE_BYTES)
}

pub(crate) async fn set(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let mut chosen = SetOptions::default();
    let mut options = Options::new(args.skip(3));
    while let Some(option) = options.next(transaction).await {
        chosen.add(option.name(), &mut options)?;
    }
    let now_ms = transaction.now_ms();
    let deadline_ms = chosen
        .expiry
        .map(|(unit, word)| unit.positive_deadline_ms(word, now_ms, "set"));
    let deadline_ms = deadline_ms.transpose()?;

    let key = args.at(1);
    let mut old = None;
    if chosen.get {
        old = get_string(transaction, key)?;
        reply_entry(transaction, old, out);
    } else if chosen.must_exist.is_some() || chosen.keep_deadline {
        old = transaction.get(key);
    }
    let allowed = chosen
        .must_exist
        .is_none_or(|must_exist| must_exist == old.is_some());
    if allowed && deadline_ms.is_some_and(|deadline_ms| deadline_ms <= now_ms) {
        if transaction.get(key).is_some() {
            transaction.delete(key)?;
        }
    } else if allowed {
        let kept_ms = old
            .filter(|_| chosen.keep_deadline)
            .and_then(|old| old.deadline_ms());
        transaction
            .put(key, args.at(2), deadline_ms.or(kept_ms))
            .await?;
    }
    match (chosen.get, allowed) {
        (true, _) => {}
        (false, true) => out.ok(),
        (false, false) => out.null(),
    }
    Ok(())
}

pub(crate) async fn setnx(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let absent = transaction.get(args.at(1)).is_none();
    if absent {
        transaction.put(args.at(1), args.at(2), None).await?;
    }
    out.integer(absent.into());
    Ok(())
}

pub(crate) async fn setex(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    unit: Unit,
    command: &str,
) -> Outcome {
    let deadline_ms = unit.positive_deadline_ms(args.at(2), transaction.now_ms(), command)?;
    transaction
        .put(args.at(1), args.at(3), Some(deadline_ms))
        .await?;
    out.ok();
    Ok(())
}

pub(crate) async fn getset(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let old = get_string(transaction, args.at(1))?;
    reply_entry(transaction, old, out);
    Ok(transaction.put(args.at(1), args.at(2), None).await?)
}

pub(crate) async fn mset(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    put_pairs(transaction, pairs(args, "mset")?).await?;
    out.ok();
    Ok(())
}

pub(crate) async fn msetnx(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let pairs = pairs(args, "msetnx")?;
    let mut keys = KeyWalk::new(pairs, 2);
    while let Some(pair) = keys.next(transaction).await {
        if transaction.get(pair.at(0)).is_some() {
            out.integer(0);
            return Ok(());
        }
    }
    put_pairs(transaction, pairs).await?;
    out.integer(1);
    Ok(())
}

fn pairs<'a>(args: Args<'a>, command: &str) -> Result<Args<'a>, Error> {
    match args.len() % 2 {
        1 => Ok(args.skip(1)),
        _ => Err(Error::arity(command)),
    }
}

async fn put_pairs(transaction: &mut Transaction, pairs: Args<'_>) -> Outcome {
    let mut keys = KeyWalk::new(pairs, 2);
    while let Some(pair) = keys.next(transaction).await {
        transaction.put(pair.at(0), pair.at(1), None).await?;
        // The store paces the copy of a large value, but not a long run of smaller ones.
        transaction
            .pace(copy_ns(pair.at(1).len().min(STRIDE_BYTES)))
            .await;
    }
    Ok(())
}
