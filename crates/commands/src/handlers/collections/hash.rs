//! The commands that write a hash's fields.

use hither_resp::{Args, Writer, parse_integer};
use hither_store::{Collection, Kind, Transaction};
use rustc_apfloat::Float;

use super::{
    arguments::storable,
    storing::{self, check_members},
};
use crate::{
    Error, Outcome,
    handlers::counters::{self, CONVERSION_NS},
    integer,
    long_double::{self, LongDouble},
    work::{member_ns, value_ns},
};

pub(crate) async fn hset(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let added = put_pairs(transaction, args, "hset").await?;
    out.integer(added);
    Ok(())
}

pub(crate) async fn hmset(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    put_pairs(transaction, args, "hmset").await?;
    out.ok();
    Ok(())
}

/// Returns how many of the fields are new.
#[inline]
async fn put_pairs(
    transaction: &mut Transaction,
    args: Args<'_>,
    command: &str,
) -> Result<i64, Error> {
    if args.len() % 2 == 1 {
        return Err(Error::arity(command));
    }
    let mut hash = transaction.collection(args.at(1), Kind::Hash)?;
    check_members(transaction, args.skip(2), 2).await?;
    let mut added = 0;
    for index in (2..args.len()).step_by(2) {
        let (field, word) = (args.at(index), args.at(index + 1));
        let value = storing::value(transaction, word).await?;
        added += i64::from(hash.put(transaction, field, value)?);
        transaction.pace(member_ns(field) + value_ns(word)).await;
    }
    transaction.save(args.at(1), hash)?;
    Ok(added)
}

pub(crate) async fn hsetnx(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let hash = transaction.collection(args.at(1), Kind::Hash)?;
    let is_absent = hash.find(transaction, args.at(2)).is_none();
    if is_absent {
        put_field(transaction, args, hash, args.at(3)).await?;
    }
    out.integer(is_absent.into());
    Ok(())
}

pub(crate) async fn hstrlen(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let hash = transaction.collection(args.at(1), Kind::Hash)?;
    let item = hash.find(transaction, args.at(2));
    out.integer(item.map_or(0, |item| item.value_entry().len() as i64));
    Ok(())
}

pub(crate) async fn hincrby(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let amount = integer(args.at(3))?;
    let hash = transaction.collection(args.at(1), Kind::Hash)?;
    let old = hash.find(transaction, args.at(2));
    let number = old.map_or(Some(0), |old| parse_integer(old.value(transaction)));
    let number = number.ok_or_else(|| Error::new("ERR hash value is not an integer"))?;
    let sum = counters::integer_sum(number, amount)?;
    out.integer(sum);
    let mut digits = itoa::Buffer::new();
    put_field(transaction, args, hash, digits.format(sum).as_bytes()).await
}

pub(crate) async fn hincrbyfloat(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let amount = long_double::parse(args.at(3)).ok_or_else(Error::not_float)?;
    if !amount.is_finite() {
        return Err(Error::new("ERR value is NaN or Infinity"));
    }
    transaction.pace(CONVERSION_NS).await;
    let hash = transaction.collection(args.at(1), Kind::Hash)?;
    let old = hash.find(transaction, args.at(2));
    let number = old.map_or(Some(LongDouble::ZERO), |old| {
        long_double::parse(old.value(transaction))
    });
    let number = number.ok_or_else(|| Error::new("ERR hash value is not a float"))?;
    let text = counters::float_sum(transaction, number, amount).await?;
    out.bulk(&text);
    put_field(transaction, args, hash, text.as_bytes()).await
}

/// Sets the field that follows the key in `args`, and saves the hash.
async fn put_field(
    transaction: &mut Transaction,
    args: Args<'_>,
    mut hash: Collection,
    bytes: &[u8],
) -> Outcome {
    storable(args.at(2))?;
    let value = storing::value(transaction, bytes).await?;
    hash.put(transaction, args.at(2), value)?;
    Ok(transaction.save(args.at(1), hash)?)
}
