//! Steps that the commands which change collections share.

use std::ops::Range;

use hither_resp::{Args, Writer};
use hither_store::{Collection, Transaction, Value};

use super::arguments::storable;
use crate::{Error, Outcome, work::WORD_NS};

/// A client's word as a value of a hash or an element of a list.
#[inline]
pub(super) async fn value<'a>(
    transaction: &mut Transaction,
    word: &'a [u8],
) -> Result<Value<'a>, Error> {
    match Value::small(word) {
        Some(value) => Ok(value),
        None => Ok(Box::pin(transaction.value(word)).await?),
    }
}

/// Checks that every `step`th of `words` can be a member.
#[inline]
pub(super) async fn check_members(
    transaction: &mut Transaction,
    mut words: Args<'_>,
    step: usize,
) -> Outcome {
    while let Some(member) = words.get(0) {
        storable(member)?;
        words = words.skip(step);
        transaction.pace(WORD_NS).await;
    }
    Ok(())
}

/// Removes some neighbouring items of a list or a sorted set, and saves it.
#[inline]
pub(super) async fn remove_range(
    transaction: &mut Transaction,
    key: &[u8],
    mut collection: Collection,
    range: Range<usize>,
) -> Outcome {
    match range.len() {
        0 => return Ok(()),
        count if count == collection.len() => return Ok(transaction.delete(key)?),
        1 => collection.remove_at(transaction, range.start)?,
        _ => Box::pin(collection.remove_range(transaction, range)).await?,
    }
    Ok(transaction.save(key, collection)?)
}

/// Puts a command's result in place of whatever `key` held, and replies with its size.
pub(super) fn store_result(
    transaction: &mut Transaction,
    key: &[u8],
    result: Collection,
    out: &mut Writer,
) -> Outcome {
    out.integer(result.len() as i64);
    if !result.is_empty() || transaction.get(key).is_some() {
        transaction.save(key, result)?;
    }
    Ok(())
}

/// A copy of stored bytes, for passing back to the transaction that they were borrowed from.
#[derive(Default)]
pub(super) struct Copied(Vec<u8>);

impl Copied {
    #[inline]
    pub fn of(&mut self, bytes: &[u8]) -> &[u8] {
        self.0.clear();
        self.0.extend_from_slice(bytes);
        &self.0
    }
}
