//! The commands that return whole strings.

use hither_resp::{Args, Writer};
use hither_store::{Kind, Transaction};

use super::{
    deadline::{self, Unit},
    kinds::get_string,
};
use crate::{
    Error, Options, Outcome,
    reply::Meter,
    reply_entry,
    work::{KEY_NS, PREFETCH_KEYS, copy_ns, group_length},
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
    let (mut keys, mut meter) = (args.skip(1), Meter::new(out));
    out.array(keys.len());
    while !keys.is_empty() {
        let group = keys.take(group_length(keys.iter()));
        keys = keys.skip(group.len());
        let (mut entries, mut found) = ([None; PREFETCH_KEYS], 0);
        transaction.get_many(group.iter(), |entry| {
            // A key of another kind is nil here, and not an error.
            entries[found] = entry.filter(|entry| entry.kind() == Kind::String);
            found += 1;
        });
        for (&entry, key) in entries.iter().zip(group) {
            reply_entry(transaction, entry, out);
            meter
                .count(transaction, KEY_NS + copy_ns(key.len()), out)
                .await?;
        }
    }
    Ok(())
}
