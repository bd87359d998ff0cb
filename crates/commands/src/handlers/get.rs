//! The commands that return whole strings.

use hither_resp::{Args, Writer};
use hither_store::Transaction;

use super::{
    deadline::{self, Unit},
    kinds::get_string,
};
use crate::{
    Budget, Error, Options, Outcome, reply_entry,
    work::{KeyWalk, copy_ns},
};

pub(crate) async fn get(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    at_once(transaction, args, out)
}

#[inline(always)]
pub(crate) fn at_once(transaction: &mut Transaction, args: Args<'_>, out: &mut Writer) -> Outcome {
    let entry = get_string(transaction, args.at(1))?;
    reply_entry(transaction, entry, out);
    Ok(())
}

pub(crate) async fn getdel(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let entry = get_string(transaction, args.at(1))?;
    reply_entry(transaction, entry, out);
    if entry.is_some() {
        transaction.delete(args.at(1))?;
    }
    Ok(())
}

pub(crate) async fn getex(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let (mut expiry, mut persist) = (None, false);
    let mut options = Options::new(args.skip(2));
    while let Some(option) = options.next(transaction).await {
        match (option.name(), Unit::of_option(option.name())) {
            (b"persist", _) if expiry.is_none() => persist = true,
            (_, Some(unit)) if !persist && expiry.is_none_or(|(earlier, _)| earlier == unit) => {
                expiry = Some((unit, options.value()?));
            }
            _ => return Err(Error::syntax()),
        }
    }
    let deadline_ms = expiry
        .map(|(unit, word)| unit.positive_deadline_ms(word, transaction.now_ms(), "getex"))
        .transpose()?;

    let key = args.at(1);
    let entry = get_string(transaction, key)?;
    reply_entry(transaction, entry, out);
    match (entry, deadline_ms) {
        (Some(entry), Some(deadline_ms)) => deadline::set(transaction, key, entry, deadline_ms),
        (Some(entry), None) if persist => deadline::remove(transaction, key, entry).map(drop),
        _ => Ok(()),
    }
}

pub(crate) async fn mget(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let mut budget = Budget::new(out);
    out.array(args.len() - 1);
    let mut keys = KeyWalk::new(args.skip(1), 1);
    while let Some(words) = keys.next(transaction).await {
        // A key of another kind is nil here, and not an error.
        let entry = get_string(transaction, words.at(0)).ok().flatten();
        let before_bytes = out.held_bytes();
        reply_entry(transaction, entry, out);
        budget.cover(transaction, out, 0)?;
        transaction
            .pace(copy_ns(out.held_bytes() - before_bytes))
            .await;
    }
    Ok(())
}
