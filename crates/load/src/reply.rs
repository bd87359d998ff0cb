//! Replies, recognised without allocating when they are of the usual kinds.

use std::fmt;

use hither_resp::{DecodeError, Decoder, Value, parse_integer};

/// One reply.
#[derive(Debug, PartialEq)]
pub enum Reply<'a> {
    /// The status `OK`.
    Ok,
    /// An integer.
    Integer(i64),
    /// A string, where it lies in the input.
    Bulk(&'a [u8]),
    /// An array or a map of nothing but strings.
    Strings {
        /// How many there are.
        count: usize,
        /// Their lengths together.
        bytes: usize,
    },
    /// Anything else.
    Other(Value),
}

impl<'a> Reply<'a> {
    /// Takes the first reply off `input`, which is left alone if that reply is incomplete.
    #[inline]
    pub(crate) fn take(input: &mut &'a [u8]) -> Result<Option<Self>, DecodeError> {
        if let Some((reply, rest)) = Self::usual(input) {
            *input = rest;
            return Ok(Some(reply));
        }
        let mut rest = *input;
        let value = Decoder::default().decode(&mut rest)?;
        Ok(value.inspect(|_| *input = rest).map(Self::Other))
    }

    #[inline]
    fn usual(input: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let (&sigil, rest) = input.split_first()?;
        let (line, rest) = rest.split_at(rest.iter().position(|&byte| byte == b'\r')?);
        let rest = rest.strip_prefix(b"\r\n")?;
        match (sigil, line) {
            (b'+', b"OK") => Some((Self::Ok, rest)),
            (b':', _) => Some((Self::Integer(parse_integer(line)?), rest)),
            (b'$', _) => {
                let (bytes, rest) = rest.split_at_checked(parse_integer(line)?.try_into().ok()?)?;
                Some((Self::Bulk(bytes), rest.strip_prefix(b"\r\n")?))
            }
            (b'*' | b'%', _) => {
                let length = usize::try_from(parse_integer(line)?).ok()?;
                Self::strings(length.checked_mul(1 + usize::from(sigil == b'%'))?, rest)
            }
            _ => None,
        }
    }

    fn strings(count: usize, mut input: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let mut bytes = 0;
        for _ in 0..count {
            let string = input.starts_with(b"$").then(|| Self::usual(input))?;
            let (Self::Bulk(string), rest) = string? else {
                return None;
            };
            (bytes, input) = (bytes + string.len(), rest);
        }
        Some((Self::Strings { count, bytes }, input))
    }
}

impl fmt::Display for Reply<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ok => formatter.write_str("OK"),
            Self::Integer(number) => number.fmt(formatter),
            Self::Bulk(bytes) => write!(formatter, "\"{}\"", bytes.escape_ascii()),
            Self::Strings { count, bytes } => {
                write!(formatter, "{count} strings of {bytes} B in all")
            }
            Self::Other(Value::Error(text)) => formatter.write_str(text),
            Self::Other(value) => write!(formatter, "{value:?}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_taken_only_when_whole() {
        for (bytes, expected) in [
            ("+OK\r\n", Reply::Ok),
            (":-12\r\n", Reply::Integer(-12)),
            ("$4\r\na\r\nb\r\n", Reply::Bulk(b"a\r\nb")),
            (
                "%1\r\n$1\r\na\r\n$2\r\nbc\r\n",
                Reply::Strings { count: 2, bytes: 3 },
            ),
            ("$-1\r\n", Reply::Other(Value::Null)),
            ("*1\r\n_\r\n", Reply::Other(Value::Array(vec![Value::Null]))),
        ] {
            for length in 0..bytes.len() {
                let mut part = &bytes.as_bytes()[..length];
                assert_eq!((Reply::take(&mut part), part.len()), (Ok(None), length));
            }
            let mut whole = bytes.as_bytes();
            assert_eq!(
                (Reply::take(&mut whole), whole.len()),
                (Ok(Some(expected)), 0)
            );
        }
    }
}
