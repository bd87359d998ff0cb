//! `PUBLISH` and `SPUBLISH`.

use hither_limits::waits::CHANNEL_BYTES;
use hither_resp::{Args, Writer};
use hither_store::{Channel, Transaction};

use crate::{Error, Outcome};

/// Checks the name of a channel, or a pattern.
pub fn channel_name(word: &[u8]) -> Result<&[u8], Error> {
    match word.len() <= CHANNEL_BYTES {
        true => Ok(word),
        false => Err(Error::new(format!(
            "ERR a channel or a pattern is longer than {CHANNEL_BYTES} bytes"
        ))),
    }
}

pub(crate) async fn publish(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    send(transaction, args, false, out).await
}

pub(crate) async fn spublish(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    send(transaction, args, true, out).await
}

async fn send(
    transaction: &mut Transaction,
    args: Args<'_>,
    is_sharded: bool,
    out: &mut Writer,
) -> Outcome {
    let channel = Channel {
        name: channel_name(args.at(1))?,
        is_sharded,
    };
    let receivers = transaction.publish_message(channel, args.at(2)).await?;
    let receivers = receivers.ok_or_else(|| Error::new("ERR only the server can publish"))?;
    out.integer(receivers as i64);
    Ok(())
}
