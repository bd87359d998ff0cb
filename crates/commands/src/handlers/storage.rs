//! The commands that tell how a value is stored.

use hither_resp::{Args, Writer};
use hither_store::{Collection, Kind, Transaction};

use crate::{Error, Options, Outcome, integer};

pub(crate) async fn encoding(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    match transaction.get(args.at(2)) {
        None => out.null(),
        Some(entry) if entry.kind() == Kind::String => out.bulk("raw"),
        Some(entry) if entry.is_tree() => out.bulk("tree"),
        Some(_) => out.bulk("packed"),
    }
    Ok(())
}

/// A collection knows its size, so nothing is sampled.
pub(crate) async fn usage(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    /// A record's header and its share of the index.
    const OVERHEAD_BYTES: usize = 36;
    let mut options = Options::new(args.skip(3));
    while let Some(option) = options.next(transaction).await {
        if option.name() != b"samples" || integer(options.value()?)? < 0 {
            return Err(Error::syntax());
        }
    }
    let key = args.at(2);
    let Some(entry) = transaction.get(key) else {
        out.null();
        return Ok(());
    };
    let value_bytes =
        Collection::of(transaction, entry).map_or(entry.len(), |it| it.stored_bytes());
    out.integer(value_bytes.saturating_add(OVERHEAD_BYTES + key.len()) as i64);
    Ok(())
}
