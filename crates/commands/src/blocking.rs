//! What the server must know to make a command wait. The commands themselves never do.

use std::time::{Duration, SystemTime};

use rustc_apfloat::{Float, Round};

use crate::{
    Error,
    long_double::{self, LongDouble},
};

/// A timeout in seconds, rounded up to a millisecond. Zero means none.
pub fn timeout(word: &[u8]) -> Result<Option<Duration>, Error> {
    /// No real timeout is longer, and the conversion of this much needs no pacing.
    const LONGEST_BYTES: usize = 64;
    if word == b"0" {
        return Ok(None);
    }
    let seconds = (word.len() <= LONGEST_BYTES).then(|| long_double::parse(word));
    let Some(seconds) = seconds.flatten() else {
        return Err(Error::new("ERR timeout is not a float or out of range"));
    };
    let exact_ms = (seconds * LongDouble::from_u128(1000).value).value;
    let timeout_ms = exact_ms.to_i128_r(128, Round::TowardPositive, &mut false);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    match timeout_ms.value {
        ..0 => Err(Error::new("ERR timeout is negative")),
        0 => Ok(None),
        timeout_ms if timeout_ms.cast_unsigned() + now.as_millis() > i64::MAX as u128 => {
            Err(Error::new("ERR timeout is out of range"))
        }
        timeout_ms => Ok(Some(Duration::from_millis(timeout_ms as u64))),
    }
}
