//! Numbers and options among a request's words. No word costs more to reject for being long.

use hither_limits::{KEYSPACES, commands::FLOAT_BYTES};
use hither_resp::{Args, Words, parse_integer};
use hither_store::Transaction;

use crate::Error;

/// A word as a 64-bit integer.
#[inline]
pub fn integer(word: &[u8]) -> Result<i64, Error> {
    parse_integer(word).ok_or_else(Error::not_integer)
}

/// The text of a number as far as C would read it. One that is too long comes back too long.
pub(crate) fn before_nul(text: &[u8]) -> &[u8] {
    let end = text
        .iter()
        .take(FLOAT_BYTES + 1)
        .position(|&byte| byte == 0);
    &text[..end.unwrap_or(text.len())]
}

/// A word as the number of a keyspace.
pub(crate) fn keyspace_index(word: &[u8]) -> Result<usize, Error> {
    let Ok(index) = i32::try_from(integer(word)?) else {
        let (least, most) = (i32::MIN, i32::MAX);
        let text = format!("ERR value is out of range, value must between {least} and {most}");
        return Err(Error::new(text));
    };
    let index = usize::try_from(index)
        .ok()
        .filter(|&index| index < KEYSPACES);
    index.ok_or_else(|| Error::new("ERR DB index is out of range"))
}

/// Checks the optional `ASYNC` or `SYNC` that ends the commands that flush.
pub fn flush_mode(words: Args<'_>) -> Result<(), Error> {
    match words.get(0).map(Keyword::new).as_ref().map(Keyword::name) {
        None => Ok(()),
        Some(b"async" | b"sync") if words.len() == 1 => Ok(()),
        Some(_) => Err(Error::syntax()),
    }
}

const LONGEST_KEYWORD_BYTES: usize = 23;

/// A word in lower case, to match on.
#[derive(Clone, Copy, Debug)]
pub struct Keyword {
    lowered: [u8; LONGEST_KEYWORD_BYTES],
    length: u8,
}

impl Keyword {
    /// Lowers `word`.
    #[inline]
    pub fn new(word: &[u8]) -> Self {
        let word = if word.len() <= LONGEST_KEYWORD_BYTES {
            word
        } else {
            b""
        };
        let mut lowered = [0; LONGEST_KEYWORD_BYTES];
        for (lowered, byte) in lowered.iter_mut().zip(word) {
            *lowered = byte.to_ascii_lowercase();
        }
        Self {
            lowered,
            length: word.len() as u8,
        }
    }

    /// The word in lower case. It is empty for a word too long to be any option.
    #[inline]
    pub fn name(&self) -> &[u8] {
        &self.lowered[..usize::from(self.length)]
    }
}

/// The options that end a request: keywords, some followed by a value.
#[derive(Clone, Debug)]
pub struct Options<'a>(Words<'a>);

impl<'a> Options<'a> {
    /// Starts at the first of `words`.
    #[inline]
    pub fn new(words: Args<'a>) -> Self {
        Self(words.iter())
    }

    /// The next option. It paces itself, because a request may repeat an option a million times.
    #[inline]
    pub async fn next(&mut self, transaction: &mut Transaction) -> Option<Keyword> {
        let word = self.0.next()?;
        transaction.pace(crate::work::WORD_NS).await;
        Some(Keyword::new(word))
    }

    /// The number of words that have not been taken.
    pub(crate) fn left(&self) -> usize {
        self.0.len()
    }

    /// The value of the current option.
    #[inline]
    pub fn value(&mut self) -> Result<&'a [u8], Error> {
        self.0.next().ok_or_else(Error::syntax)
    }
}
