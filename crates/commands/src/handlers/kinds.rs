//! The kinds of value, as commands see them. Every match here is exhaustive, so a new kind cannot
//! be mistaken for a string.

use hither_store::{Entry, Kind, Transaction};

use crate::Error;

/// The names that `SCAN` accepts after `TYPE`, whether or not Hither has that kind.
pub(super) const NAMES: [&str; 6] = ["string", "list", "set", "zset", "hash", "stream"];

pub(super) fn name(kind: Kind) -> &'static str {
    match kind {
        Kind::String => "string",
        Kind::Hash => "hash",
        Kind::Set => "set",
        Kind::SortedSet => "zset",
        Kind::List => "list",
    }
}

/// The value of `key` for a command that works only on strings.
#[inline(always)]
pub(super) fn get_string(
    transaction: &mut Transaction,
    key: &[u8],
) -> Result<Option<Entry>, Error> {
    Ok(transaction.string(key)?)
}
