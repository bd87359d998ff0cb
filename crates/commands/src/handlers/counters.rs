//! The commands that treat a string as a number. Each keeps the key's deadline.

use hither_resp::{Args, Writer};
use hither_store::Transaction;
use rustc_apfloat::Float;

use super::kinds::get_string;
use crate::{
    Error, Outcome, integer,
    long_double::{self, LongDouble},
};

/// Converting a float of extreme length or size takes this long, and an ordinary one far less.
pub(super) const CONVERSION_NS: usize = 50_000;

pub(crate) async fn incr(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    add(transaction, args.at(1), 1, out)
}

pub(crate) async fn decr(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    add(transaction, args.at(1), -1, out)
}

pub(crate) async fn incrby(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    add(transaction, args.at(1), integer(args.at(2))?, out)
}

pub(crate) async fn decrby(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let amount = integer(args.at(2))?.checked_neg();
    let amount = amount.ok_or_else(|| Error::new("ERR decrement would overflow"))?;
    add(transaction, args.at(1), amount, out)
}

fn add(transaction: &mut Transaction, key: &[u8], amount: i64, out: &mut Writer) -> Outcome {
    let old = get_string(transaction, key)?;
    let number = old.map_or(Ok(0), |old| integer(transaction.bytes(old)))?;
    let sum = integer_sum(number, amount)?;
    let deadline_ms = old.and_then(|old| old.deadline_ms());
    transaction.put_buffered(key, itoa::Buffer::new().format(sum).as_bytes(), deadline_ms)?;
    out.integer(sum);
    Ok(())
}

pub(crate) async fn incrbyfloat(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let key = args.at(1);
    let old = get_string(transaction, key)?;
    let number = old.map_or(Ok(LongDouble::ZERO), |old| float(transaction.bytes(old)))?;
    transaction.pace(CONVERSION_NS).await;
    let text = float_sum(transaction, number, float(args.at(2))?).await?;
    transaction.put_buffered(key, text.as_bytes(), old.and_then(|old| old.deadline_ms()))?;
    out.bulk(text);
    Ok(())
}

#[inline]
pub(super) fn integer_sum(number: i64, amount: i64) -> Result<i64, Error> {
    let sum = number.checked_add(amount);
    sum.ok_or_else(|| Error::new("ERR increment or decrement would overflow"))
}

/// The text of the sum of two numbers, the second of which has just been converted.
pub(super) async fn float_sum(
    transaction: &mut Transaction,
    number: LongDouble,
    amount: LongDouble,
) -> Result<String, Error> {
    let sum = (number + amount).value;
    if !sum.is_finite() {
        return Err(Error::new("ERR increment would produce NaN or Infinity"));
    }
    transaction.pace(CONVERSION_NS).await;
    let text = long_double::format(sum);
    transaction.pace(CONVERSION_NS).await;
    Ok(text)
}

fn float(text: &[u8]) -> Result<LongDouble, Error> {
    long_double::parse(text).ok_or_else(Error::not_float)
}
