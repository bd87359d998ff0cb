//! The commands on whole keyspaces, which Redis calls databases.

use hither_limits::KEYSPACES;
use hither_resp::{Args, Writer};
use hither_store::Transaction;

use crate::{Outcome, flush_mode, options::keyspace_index};

pub(crate) async fn select(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    transaction.select(keyspace_index(args.at(1))?);
    out.ok();
    Ok(())
}

pub(crate) async fn dbsize(
    transaction: &mut Transaction,
    _: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    out.integer(transaction.count().await.cast_signed());
    Ok(())
}

pub(crate) async fn flushdb(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    flush_mode(args.skip(1))?;
    transaction.flush()?;
    out.ok();
    Ok(())
}

pub(crate) async fn flushall(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    flush_mode(args.skip(1))?;
    for keyspace in 0..KEYSPACES {
        within(transaction, keyspace, Transaction::flush)?;
    }
    out.ok();
    Ok(())
}

/// Runs `work` in another keyspace. The selected one is back afterwards, whatever the outcome.
pub(super) fn within<T>(
    transaction: &mut Transaction,
    keyspace: usize,
    work: impl FnOnce(&mut Transaction) -> T,
) -> T {
    let selected = transaction.keyspace();
    transaction.select(keyspace);
    let result = work(transaction);
    transaction.select(selected);
    result
}
