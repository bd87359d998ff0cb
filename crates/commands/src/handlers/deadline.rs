//! Deadlines, from the four ways in which a request can spell one. No spelling overflows.

use hither_store::{Entry, Transaction};

use crate::{Error, Outcome, integer};

/// How a time is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    Seconds,
    Milliseconds,
    UnixSeconds,
    UnixMilliseconds,
}

impl Unit {
    /// The unit that an option of `SET` or `GETEX` announces.
    #[inline]
    pub fn of_option(name: &[u8]) -> Option<Self> {
        match name {
            b"ex" => Some(Self::Seconds),
            b"px" => Some(Self::Milliseconds),
            b"exat" => Some(Self::UnixSeconds),
            b"pxat" => Some(Self::UnixMilliseconds),
            _ => None,
        }
    }

    fn scale_and_origin_ms(self, now_ms: u64) -> (u64, u64) {
        match self {
            Self::Seconds => (1000, now_ms),
            Self::Milliseconds => (1, now_ms),
            Self::UnixSeconds => (1000, 0),
            Self::UnixMilliseconds => (1, 0),
        }
    }

    /// The deadline that `word` gives `command`, in milliseconds since 1970. It may be past.
    pub fn deadline_ms(self, word: &[u8], now_ms: u64, command: &str) -> Result<i64, Error> {
        let (scale, origin_ms) = self.scale_and_origin_ms(now_ms);
        let scaled = integer(word)?.checked_mul(scale.cast_signed());
        let deadline_ms = scaled.and_then(|scaled| scaled.checked_add_unsigned(origin_ms));
        deadline_ms.ok_or_else(|| invalid(command))
    }

    /// The same for the commands that store or read a value, which take only positive times.
    pub fn positive_deadline_ms(
        self,
        word: &[u8],
        now_ms: u64,
        command: &str,
    ) -> Result<u64, Error> {
        if integer(word)? <= 0 {
            return Err(invalid(command));
        }
        self.deadline_ms(word, now_ms, command)
            .map(i64::cast_unsigned)
    }

    /// A deadline in this unit, rounded to the nearest.
    pub fn express(self, deadline_ms: u64, now_ms: u64) -> i64 {
        let (scale, origin_ms) = self.scale_and_origin_ms(now_ms);
        (deadline_ms
            .saturating_sub(origin_ms)
            .saturating_add(scale / 2)
            / scale)
            .cast_signed()
    }
}

#[cold]
fn invalid(command: &str) -> Error {
    Error::new(format!("ERR invalid expire time in '{command}' command"))
}

/// Gives an existing key a deadline. One that has come already deletes the key.
pub(super) fn set(
    transaction: &mut Transaction,
    key: &[u8],
    entry: Entry,
    deadline_ms: u64,
) -> Outcome {
    if deadline_ms <= transaction.now_ms() {
        return Ok(transaction.delete(key)?);
    }
    Ok(transaction.put_entry(key, entry, Some(deadline_ms))?)
}

/// Takes away an existing key's deadline, and says whether it had one.
pub(super) fn remove(
    transaction: &mut Transaction,
    key: &[u8],
    entry: Entry,
) -> Result<bool, Error> {
    let had_one = entry.deadline_ms().is_some();
    if had_one {
        transaction.put_entry(key, entry, None)?;
    }
    Ok(had_one)
}
