//! The commands that work on part of a string. Reading a part costs only that part.

use std::ops::Range;

use hither_limits::ARGUMENT_BYTES;
use hither_resp::{Args, Writer};
use hither_store::{Piece, Transaction};

use super::kinds::get_string;
use crate::{Error, Outcome, integer, reply_range};

pub(crate) async fn strlen(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let entry = get_string(transaction, args.at(1))?;
    out.integer(entry.map_or(0, |entry| entry.len() as i64));
    Ok(())
}

pub(crate) async fn getrange(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let (start, end) = (integer(args.at(2))?, integer(args.at(3))?);
    let Some(entry) = get_string(transaction, args.at(1))? else {
        out.bulk(b"");
        return Ok(());
    };
    reply_range(transaction, entry, resolve(start, end, entry.len()), out);
    Ok(())
}

/// The bytes from `start` to `end` inclusive. As in Redis, an end before the value means its first
/// byte, unless both positions are negative and in the wrong order.
fn resolve(start: i64, end: i64, length: usize) -> Range<usize> {
    if end < start && start < 0 {
        return 0..0;
    }
    let position = |index: i64| match usize::try_from(index) {
        Ok(index) => index,
        Err(_) => length.saturating_sub(index.unsigned_abs() as usize),
    };
    let end = (position(end) + 1).min(length);
    position(start).min(end)..end
}

pub(crate) async fn append(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let (key, tail) = (args.at(1), args.at(2));
    let old = get_string(transaction, key)?;
    let length = checked_length(old.map_or(0, |old| old.len()), tail)?;
    match old {
        Some(old) => {
            let pieces = [Piece::Stored(old, 0..old.len()), Piece::Bytes(tail)];
            transaction
                .put_pieces(key, &pieces, old.deadline_ms())
                .await?;
        }
        None => transaction.put(key, tail, None).await?,
    }
    out.integer(length as i64);
    Ok(())
}

pub(crate) async fn setrange(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let (key, patch) = (args.at(1), args.at(3));
    let Ok(start) = usize::try_from(integer(args.at(2))?) else {
        return Err(Error::new("ERR offset is out of range"));
    };
    let old = get_string(transaction, key)?;
    let old_length = old.map_or(0, |old| old.len());
    if patch.is_empty() {
        out.integer(old_length as i64);
        return Ok(());
    }
    let end = checked_length(start, patch)?;
    let kept = |range: Range<usize>| old.map_or(Piece::Zeros(0), |old| Piece::Stored(old, range));
    let pieces = [
        kept(0..start.min(old_length)),
        Piece::Zeros(start.saturating_sub(old_length)),
        Piece::Bytes(patch),
        kept(end.min(old_length)..old_length),
    ];
    transaction
        .put_pieces(key, &pieces, old.and_then(|old| old.deadline_ms()))
        .await?;
    out.integer(end.max(old_length) as i64);
    Ok(())
}

fn checked_length(start: usize, bytes: &[u8]) -> Result<usize, Error> {
    let length = start
        .checked_add(bytes.len())
        .filter(|&length| length <= ARGUMENT_BYTES);
    length.ok_or_else(|| Error::new("ERR string exceeds maximum allowed size (proto-max-bulk-len)"))
}
