//! The commands with which a client checks on the server.

use std::time::SystemTime;

use hither_resp::{Args, Writer};
use hither_store::Transaction;

use crate::{Budget, Error, Outcome};

pub(crate) async fn ping(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    match args.len() {
        1 => out.raw(b"+PONG\r\n"),
        2 => echo(transaction, args, out).await?,
        _ => return Err(Error::arity("ping")),
    }
    Ok(())
}

pub(crate) async fn echo(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    Budget::new(out).bulk(transaction, args.at(1), out).await
}

/// Reads the fine clock, which is why no function may run it.
pub(crate) async fn time(_: &mut Transaction, _: Args<'_>, out: &mut Writer) -> Outcome {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    out.array(2);
    out.bulk(itoa::Buffer::new().format(now.as_secs()));
    out.bulk(itoa::Buffer::new().format(now.subsec_micros()));
    Ok(())
}

/// For a setting that makes no difference on a single server.
pub(crate) async fn accept(_: &mut Transaction, _: Args<'_>, out: &mut Writer) -> Outcome {
    out.ok();
    Ok(())
}
