//! The three ways to name a range of a sorted set. Each comes down to a range of positions.

use std::ops::Range;

use hither_resp::parse_double_saturating;
use hither_store::{Collection, Transaction};

use super::End;
use crate::{Error, integer, options::before_nul};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum By {
    Rank,
    Score,
    /// By the members' bytes, which is their order if all scores are equal.
    Member,
}

pub(super) enum Bounds<'a> {
    Ranks(i64, i64),
    Values(Bound<'a>, Bound<'a>),
}

pub(super) enum Bound<'a> {
    BelowAll,
    AboveAll,
    Score { score: f64, inclusive: bool },
    Member { member: &'a [u8], inclusive: bool },
}

impl<'a> Bounds<'a> {
    #[inline]
    pub fn parse(by: By, first: &'a [u8], second: &'a [u8]) -> Result<Self, Error> {
        let words = [first, second];
        let (bounds, error) = match by {
            By::Rank => return Ok(Self::Ranks(integer(first)?, integer(second)?)),
            By::Score => (words.map(Bound::score), "ERR min or max is not a float"),
            By::Member => (
                words.map(Bound::member),
                "ERR min or max not valid string range item",
            ),
        };
        match bounds {
            [Some(first), Some(second)] => Ok(Self::Values(first, second)),
            _ => Err(Error::new(error)),
        }
    }

    /// The positions within the bounds, of which the first is the one nearer to `from`.
    #[inline]
    pub fn positions(
        &self,
        transaction: &Transaction,
        sorted: &Collection,
        from: End,
    ) -> Range<usize> {
        let (lower, upper) = match (self, from) {
            (Self::Ranks(start, stop), _) => return from.between(sorted, *start, *stop),
            (Self::Values(lower, upper), End::Front) | (Self::Values(upper, lower), End::Back) => {
                (lower, upper)
            }
        };
        let end = upper.position(transaction, sorted, true);
        lower.position(transaction, sorted, false).min(end)..end
    }
}

impl<'a> Bound<'a> {
    /// Valkey reads these more leniently than scores: no digits at all are zero.
    fn score(word: &[u8]) -> Option<Self> {
        let number = word.strip_prefix(b"(");
        let score = match before_nul(number.unwrap_or(word)) {
            b"" => 0.0,
            text => parse_double_saturating(text)?,
        };
        let inclusive = number.is_none();
        Some(Self::Score { score, inclusive })
    }

    fn member(word: &'a [u8]) -> Option<Self> {
        match word {
            [b'-'] | [b'-', 0, ..] => Some(Self::BelowAll),
            [b'+'] | [b'+', 0, ..] => Some(Self::AboveAll),
            [bracket @ (b'[' | b'('), member @ ..] => Some(Self::Member {
                member,
                inclusive: *bracket == b'[',
            }),
            _ => None,
        }
    }

    fn position(&self, transaction: &Transaction, sorted: &Collection, is_upper: bool) -> usize {
        match *self {
            Self::BelowAll => 0,
            Self::AboveAll => sorted.len(),
            Self::Score { score, inclusive } => {
                sorted.count_below(transaction, score + 0.0, inclusive == is_upper)
            }
            Self::Member { member, inclusive } => {
                sorted.count_before(transaction, member, inclusive == is_upper)
            }
        }
    }
}
