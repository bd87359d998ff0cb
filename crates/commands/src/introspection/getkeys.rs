//! `COMMAND GETKEYS` and `COMMAND GETKEYSANDFLAGS`.

use std::ops::Range;

use hither_resp::{Args, Writer};
use hither_store::Transaction;

use super::write_status_set;
use crate::{
    Budget, Error, Flags, Keyword, Options, Outcome,
    keys::{Access, EXCHANGES, Extent, NOT_A_KEY, REPLACES, SETS},
    lookup::resolve,
    work::WORD_NS,
};

pub(crate) async fn getkeys(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    write_keys(false, transaction, args.skip(2), out).await
}

pub(crate) async fn getkeysandflags(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    write_keys(true, transaction, args.skip(2), out).await
}

async fn write_keys(
    with_access: bool,
    transaction: &mut Transaction,
    request: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let spec = resolve(request).ok_or_else(|| Error::new("ERR Invalid command specified"))?;
    if spec.keys.iter().all(|keys| keys.access == NOT_A_KEY) {
        return Err(Error::new("ERR The command has no key arguments"));
    }
    if !spec.accepts(request.len()) {
        return Err(Error::new(
            "ERR Invalid number of arguments specified for command",
        ));
    }
    let (array, mut budget, mut count) = (out.defer_array(), Budget::new(out), 0);
    for keys in spec.keys {
        let positions = match keys.extent {
            Extent::Stored => destination_of_sort(transaction, request).await.step_by(1),
            _ => keys.positions(request),
        };
        let may_be_none =
            spec.flags.contains(Flags::CALL) || !matches!(keys.extent, Extent::Counted);
        if positions.len() == 0 && !may_be_none {
            return Err(Error::new("ERR Invalid arguments specified for command"));
        }
        count += positions.len();
        let access = match keys.access {
            SETS => access_of_set(transaction, request).await,
            access => access,
        };
        for position in positions {
            if with_access {
                out.array(2);
            }
            budget.bulk(transaction, request.at(position), out).await?;
            if with_access {
                write_status_set(access, out);
            }
            transaction.pace(WORD_NS).await;
        }
    }
    out.finish_array(array, count);
    Ok(())
}

/// The position of the key after the last `STORE`, or none.
async fn destination_of_sort(transaction: &mut Transaction, request: Args<'_>) -> Range<usize> {
    let (mut found, mut position) = (0..0, 2);
    while position + 1 < request.len() {
        match Keyword::new(request.at(position)).name() {
            b"limit" => position += 2,
            b"by" | b"get" => position += 1,
            b"store" => found = position + 1..position + 2,
            _ => {}
        }
        position += 1;
        transaction.pace(WORD_NS).await;
    }
    found
}

async fn access_of_set(transaction: &mut Transaction, request: Args<'_>) -> Access {
    let mut options = Options::new(request.skip(3));
    while let Some(option) = options.next(transaction).await {
        if option.name() == b"get" {
            return EXCHANGES;
        }
    }
    REPLACES
}
