//! The commands that give a value another key or keyspace. The deadline goes with it, and a large
//! string is shared instead of copied.

use hither_resp::{Args, Writer};
use hither_store::{Entry, Transaction};

use super::keyspace::within;
use crate::{Error, Options, Outcome, options::keyspace_index};

pub(crate) async fn rename(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let (source, destination) = (args.at(1), args.at(2));
    let entry = existing(transaction, source)?;
    if source != destination {
        transaction.put_entry(destination, entry, entry.deadline_ms())?;
        transaction.delete(source)?;
    }
    out.ok();
    Ok(())
}

pub(crate) async fn renamenx(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let entry = existing(transaction, args.at(1))?;
    let renamed = put_if_absent(transaction, args.at(2), entry)?;
    if renamed {
        transaction.delete(args.at(1))?;
    }
    out.integer(renamed.into());
    Ok(())
}

pub(crate) async fn copy(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let (mut keyspace, mut replace) = (transaction.keyspace(), false);
    let mut options = Options::new(args.skip(3));
    while let Some(option) = options.next(transaction).await {
        match option.name() {
            b"replace" => replace = true,
            b"db" => keyspace = keyspace_index(options.value()?)?,
            _ => return Err(Error::syntax()),
        }
    }
    let (source, destination) = (args.at(1), args.at(2));
    // No longer key can exist, and comparing two huge ones would hold up the worker.
    let comparable = source.len() <= hither_limits::KEY_BYTES;
    if keyspace == transaction.keyspace() && comparable && source == destination {
        return Err(same_object());
    }
    let entry = transaction.get(source);
    let selected = transaction.keyspace();
    transaction.select(keyspace);
    let copied = match entry.filter(|_| replace || transaction.get(destination).is_none()) {
        Some(entry) => transaction
            .copy_entry(destination, entry, entry.deadline_ms())
            .await
            .map(|()| true),
        None => Ok(false),
    };
    transaction.select(selected);
    let copied = copied?;
    out.integer(copied.into());
    Ok(())
}

pub(crate) async fn move_key(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let (key, keyspace) = (args.at(1), keyspace_index(args.at(2))?);
    if keyspace == transaction.keyspace() {
        return Err(same_object());
    }
    let moved = match transaction.get(key) {
        Some(entry) => within(transaction, keyspace, |there| {
            put_if_absent(there, key, entry)
        })?,
        None => false,
    };
    if moved {
        transaction.delete(key)?;
    }
    out.integer(moved.into());
    Ok(())
}

fn existing(transaction: &mut Transaction, key: &[u8]) -> Result<Entry, Error> {
    transaction
        .get(key)
        .ok_or_else(|| Error::new("ERR no such key"))
}

fn put_if_absent(transaction: &mut Transaction, key: &[u8], entry: Entry) -> Result<bool, Error> {
    let is_absent = transaction.get(key).is_none();
    if is_absent {
        transaction.put_entry(key, entry, entry.deadline_ms())?;
    }
    Ok(is_absent)
}

fn same_object() -> Error {
    Error::new("ERR source and destination objects are the same")
}
