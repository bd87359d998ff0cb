//! `COMMAND GETKEYS` and `COMMAND GETKEYSANDFLAGS`.

use hither_resp::{Args, Writer};
use hither_store::Transaction;

use super::write_status_set;
use crate::{
    Budget, Error, Options, Outcome,
    keys::{Access, EXCHANGES, REPLACES, SETS},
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
    if spec.keys.is_empty() {
        return Err(Error::new("ERR The command has no key arguments"));
    }
    if !spec.accepts(request.len()) {
        return Err(Error::new(
            "ERR Invalid number of arguments specified for command",
        ));
    }
    let mut budget = Budget::new(out);
    out.array(
        spec.keys
            .iter()
            .map(|keys| keys.positions(request).len())
            .sum(),
    );
    for keys in spec.keys {
        let access = match keys.access {
            SETS => access_of_set(transaction, request).await,
            access => access,
        };
        for position in keys.positions(request) {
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
    Ok(())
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
