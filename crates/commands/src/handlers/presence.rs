//! The commands that ask whether keys exist, or see to it that they do not.

use hither_resp::{Args, Writer};
use hither_store::Transaction;

use super::kinds;
use crate::{Outcome, work::KeyWalk};

pub(crate) async fn del(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let mut deleted = 0;
    let mut keys = KeyWalk::new(args.skip(1), 1);
    while let Some(words) = keys.next(transaction).await {
        if transaction.get(words.at(0)).is_some() {
            transaction.delete(words.at(0))?;
            deleted += 1;
        }
    }
    out.integer(deleted);
    Ok(())
}

pub(crate) async fn exists(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let mut found = 0;
    let mut keys = KeyWalk::new(args.skip(1), 1);
    while let Some(words) = keys.next(transaction).await {
        found += i64::from(transaction.get(words.at(0)).is_some());
    }
    out.integer(found);
    Ok(())
}

pub(crate) async fn kind(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let entry = transaction.get(args.at(1));
    out.simple(entry.map_or("none", |entry| kinds::name(entry.kind())));
    Ok(())
}
