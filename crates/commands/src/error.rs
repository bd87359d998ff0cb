//! Why a command failed. The texts are those of Valkey 9.1, since applications match on them.
//!
//! An error repeats only the start of a client's word, so its size is bounded.

use std::{borrow::Cow, fmt};

use hither_limits::commands::QUOTED_BYTES;
use hither_resp::{Args, Writer};

/// An error reply. It is one pointer wide, so that success costs a register.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Cause>);

#[derive(Clone, PartialEq, Eq)]
enum Cause {
    Store(hither_store::Error),
    Text(Vec<u8>),
}

impl Error {
    /// An error with any text, which starts with its code, such as `ERR`.
    #[cold]
    pub fn new(text: impl Into<Vec<u8>>) -> Self {
        Self(Box::new(Cause::Text(text.into())))
    }

    /// An error that repeats a client's `word`, or the start of a long one, between two texts.
    #[cold]
    pub fn quoting(before: &str, word: &[u8], after: &str) -> Self {
        Self::new(
            [
                before.as_bytes(),
                start_of(word, QUOTED_BYTES),
                after.as_bytes(),
            ]
            .concat(),
        )
    }

    /// Options that are unknown, incomplete or at odds with each other.
    pub fn syntax() -> Self {
        Self::new("ERR syntax error")
    }

    /// A word or a value that had to be a 64-bit integer.
    pub fn not_integer() -> Self {
        Self::new("ERR value is not an integer or out of range")
    }

    /// A word or a value that had to be a floating-point number.
    pub fn not_float() -> Self {
        Self::new("ERR value is not a valid float")
    }

    /// The wrong number of arguments for the command `name`.
    #[cold]
    pub fn arity(name: &str) -> Self {
        Self::new(format!(
            "ERR wrong number of arguments for '{name}' command"
        ))
    }

    pub(crate) fn unknown_subcommand(command: &str, word: &[u8]) -> Self {
        let advice = format!("'. Try {} HELP.", command.to_ascii_uppercase());
        Self::quoting("ERR unknown subcommand '", word, &advice)
    }

    pub(crate) fn unknown_command(name: &[u8], arguments: Args<'_>) -> Self {
        let mut text = b"ERR unknown command '".to_vec();
        text.extend(start_of(name, QUOTED_BYTES));
        text.extend(b"', with args beginning with: ");
        let end = text.len() + QUOTED_BYTES;
        for word in arguments {
            if text.len() >= end {
                break;
            }
            text.extend([b"'", start_of(word, end - text.len()), b"' "].concat());
        }
        Self::new(text)
    }

    /// The store's error, if that is what this is.
    #[inline]
    pub fn store(&self) -> Option<hither_store::Error> {
        match *self.0 {
            Cause::Store(error) => Some(error),
            Cause::Text(_) => None,
        }
    }

    /// The text of the reply, starting with its code.
    pub fn text(&self) -> Cow<'_, [u8]> {
        match &*self.0 {
            Cause::Text(text) => text.into(),
            Cause::Store(hither_store::Error::OutOfMemory) => {
                b"OOM command not allowed when used memory > 'maxmemory'.".into()
            }
            Cause::Store(error @ hither_store::Error::Unsaved) => {
                format!("MISCONF {error}").into_bytes().into()
            }
            Cause::Store(error) => format!("ERR {error}").into_bytes().into(),
        }
    }

    /// Writes the error reply.
    pub fn reply(&self, out: &mut Writer) {
        out.error(self.text());
    }
}

/// As much of `word` as C's `printf` would show: at most `most_bytes`, and nothing from a NUL on.
fn start_of(word: &[u8], most_bytes: usize) -> &[u8] {
    let shown = word.iter().take(most_bytes).take_while(|&&byte| byte != 0);
    &word[..shown.count()]
}

impl From<hither_store::Error> for Error {
    #[cold]
    fn from(error: hither_store::Error) -> Self {
        Self(Box::new(Cause::Store(error)))
    }
}

impl From<hither_store::WrongKind> for Error {
    #[cold]
    fn from(_: hither_store::WrongKind) -> Self {
        Self::new("WRONGTYPE Operation against a key holding the wrong kind of value")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&String::from_utf8_lossy(&self.text()))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Error({self})")
    }
}

impl std::error::Error for Error {}
