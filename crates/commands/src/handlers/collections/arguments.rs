//! The numbers and words that the commands on collections share, each with Valkey's error.

use hither_limits::collections::MEMBER_BYTES;
use hither_resp::{Args, parse_double, parse_integer};
use hither_store::Kind;

use super::End;
use crate::{Error, Keyword, Outcome, integer};

/// An integer of at least `least`. Any other word gets the one error.
#[inline]
pub(super) fn at_least(least: usize, word: &[u8], error: &str) -> Result<usize, Error> {
    let number = parse_integer(word).and_then(|number| usize::try_from(number).ok());
    number
        .filter(|&number| number >= least)
        .ok_or_else(|| Error::new(error))
}

/// How many items to pop.
#[inline]
pub(super) fn pop_count(word: &[u8]) -> Result<usize, Error> {
    at_least(0, word, "ERR value is out of range, must be positive")
}

pub(super) fn key_count(word: &[u8]) -> Result<usize, Error> {
    at_least(1, word, "ERR numkeys should be greater than 0")
}

/// A count whose sign chooses between two meanings.
pub(super) fn signed_count(word: &[u8]) -> Result<i64, Error> {
    const MOST: i64 = i64::MAX;
    match integer(word)? {
        i64::MIN => Err(Error::new(format!(
            "ERR value is out of range, value must between -{MOST} and {MOST}"
        ))),
        count => Ok(count),
    }
}

/// A count that starts at the back if it is negative.
pub(super) fn directed_count(word: &[u8]) -> Result<(End, usize), Error> {
    let count = signed_count(word)?;
    let from = if count < 0 { End::Back } else { End::Front };
    Ok((from, count.unsigned_abs() as usize))
}

#[inline]
pub(super) fn score(word: &[u8]) -> Result<f64, Error> {
    parse_double(word).ok_or_else(Error::not_float)
}

/// `LEFT` or `RIGHT` of a list, `MIN` or `MAX` of a sorted set.
pub(super) fn end(kind: Kind, word: &[u8]) -> Result<End, Error> {
    match (kind, Keyword::new(word).name()) {
        (Kind::List, b"left") | (Kind::SortedSet, b"min") => Ok(End::Front),
        (Kind::List, b"right") | (Kind::SortedSet, b"max") => Ok(End::Back),
        _ => Err(Error::syntax()),
    }
}

/// Whether the request ends with the option `name` at `position`. Nothing else may stand there.
pub(super) fn last_option(args: Args<'_>, position: usize, name: &str) -> Result<bool, Error> {
    match args.get(position) {
        None => Ok(false),
        Some(word) if args.len() == position + 1 && word.eq_ignore_ascii_case(name.as_bytes()) => {
            Ok(true)
        }
        Some(_) => Err(Error::syntax()),
    }
}

/// Refuses a member that the store would refuse, while the collection is still unchanged.
#[inline]
pub(super) fn storable(member: &[u8]) -> Outcome {
    match member.len() {
        ..=MEMBER_BYTES => Ok(()),
        _ => Err(Error::new(format!(
            "ERR {}",
            hither_store::Error::MemberTooLong
        ))),
    }
}
