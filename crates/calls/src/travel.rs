//! How a value is spelled when it travels between the server and a client that finishes a call.

use hither_limits::placement::TRAVELLING_VALUE_BYTES;
use hither_store::{Entry, Error, Kind, Transaction};

/// What a travelling value's bytes are. A new layout of packed collections must get new numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// The key does not exist.
    Absent,
    /// A string, or a packed collection.
    Value(Kind),
    /// The value cannot travel, so a call that reads it must run on the server.
    Stays,
}

/// The kinds, by their number on the wire less one.
const KINDS: [Kind; 5] = [
    Kind::String,
    Kind::Hash,
    Kind::Set,
    Kind::SortedSet,
    Kind::List,
];

impl Encoding {
    /// How a stored value travels.
    pub fn of(entry: Option<Entry>) -> Self {
        match entry {
            Some(entry) if entry.len() > TRAVELLING_VALUE_BYTES => Self::Stays,
            other => Self::of_any_size(other),
        }
    }

    /// How a value that a client has written travels.
    pub fn of_any_size(entry: Option<Entry>) -> Self {
        match entry {
            None => Self::Absent,
            Some(entry) if entry.is_tree() => Self::Stays,
            Some(entry) => Self::Value(entry.kind()),
        }
    }

    /// From its number on the wire. One that is unknown cannot travel.
    pub fn from_number(number: i64) -> Self {
        let kind = usize::try_from(number)
            .ok()
            .and_then(|it| KINDS.get(it.checked_sub(1)?));
        match (number, kind) {
            (0, _) => Self::Absent,
            (_, Some(&kind)) => Self::Value(kind),
            (_, None) => Self::Stays,
        }
    }

    /// Its number on the wire.
    pub fn number(self) -> i64 {
        let position = |kind| KINDS.iter().position(|&it| it == kind);
        match self {
            Self::Absent => 0,
            Self::Value(kind) => position(kind).map_or(-1, |index| index as i64 + 1),
            Self::Stays => -1,
        }
    }
}

/// Writes a value that has travelled, after checking that it is well formed.
pub async fn put(
    transaction: &mut Transaction,
    key: &[u8],
    kind: Kind,
    bytes: &[u8],
    deadline_ms: Option<u64>,
) -> Result<(), Error> {
    match kind {
        Kind::String => transaction.put(key, bytes, deadline_ms).await,
        _ => transaction.put_packed(key, kind, bytes, deadline_ms),
    }
}

/// The same without yielding, for a private attempt, which keeps values of any size in its buffer.
pub fn put_buffered(
    transaction: &mut Transaction,
    key: &[u8],
    kind: Kind,
    bytes: &[u8],
) -> Result<(), Error> {
    match kind {
        Kind::String => transaction.put_buffered(key, bytes, None),
        _ => transaction.put_packed(key, kind, bytes, None),
    }
}
