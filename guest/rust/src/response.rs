//! The reply to a command, decoded from the RESP3 that the host wrote.

use crate::{
    Decode, Reply, Result, Status, Verbatim, abi,
    reply::{send_all, send_pairs, send_with},
};

/// A reply of any shape: what [`db::command`](crate::db::command) gives, and a function may return.
#[derive(Clone, Debug, PartialEq)]
pub enum Response {
    /// Nothing.
    Null,
    /// A status, such as `OK`.
    Status(String),
    /// An error among the elements of a larger reply.
    Error(String),
    /// An integer.
    Integer(i64),
    /// A double.
    Double(f64),
    /// A boolean.
    Boolean(bool),
    /// A string of any bytes.
    Bytes(Vec<u8>),
    /// Text for a person to read.
    Verbatim(String),
    /// An array.
    Array(Vec<Response>),
    /// A set.
    Set(Vec<Response>),
    /// Keys with their values.
    Map(Vec<(Response, Response)>),
}

impl Response {
    /// The number in an integer.
    pub fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Integer(number) => Some(*number),
            _ => None,
        }
    }

    /// The bytes of a string of any kind.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            Self::Status(text) | Self::Verbatim(text) => Some(text.as_bytes()),
            _ => None,
        }
    }

    /// The elements of an array or a set.
    pub fn as_slice(&self) -> Option<&[Self]> {
        match self {
            Self::Array(items) | Self::Set(items) => Some(items),
            _ => None,
        }
    }

    /// Takes one reply from the front of `input`.
    pub(crate) fn parse(input: &mut &[u8]) -> Option<Self> {
        let end = input.iter().position(|&byte| byte == b'\r')?;
        let (&sigil, line) = take_line(input, end)?.split_first()?;
        let length = || usize::decode(line).ok();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let mut items = |count| {
            (0..count)
                .map(|_| Self::parse(input))
                .collect::<Option<_>>()
        };
        Some(match sigil {
            b'_' => Self::Null,
            b'+' => Self::Status(text(line)),
            b'-' => Self::Error(text(line)),
            b':' => Self::Integer(i64::decode(line).ok()?),
            b',' => Self::Double(text(line).parse().ok()?),
            b'#' => Self::Boolean(line == b"t"),
            b'*' => Self::Array(items(length()?)?),
            b'~' => Self::Set(items(length()?)?),
            b'$' => Self::Bytes(take_line(input, length()?)?.to_vec()),
            b'=' => Self::Verbatim(text(take_line(input, length()?)?.get("txt:".len()..)?)),
            b'%' => {
                let pair = |_| Some((Self::parse(input)?, Self::parse(input)?));
                Self::Map((0..length()?).map(pair).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }
}

/// Takes `length` bytes and the line break after them.
fn take_line<'a>(input: &mut &'a [u8], length: usize) -> Option<&'a [u8]> {
    input.split_off(..length + 2).map(|line| &line[..length])
}

impl Reply for Response {
    fn send(self) -> Result<()> {
        match self {
            Self::Null => None::<()>.send(),
            Self::Status(text) => Status(text).send(),
            Self::Error(text) => send_with(abi::reply_error, text),
            Self::Integer(number) => number.send(),
            Self::Double(number) => number.send(),
            Self::Boolean(value) => value.send(),
            Self::Bytes(bytes) => bytes.send(),
            Self::Verbatim(text) => Verbatim(text).send(),
            Self::Array(items) => items.send(),
            Self::Set(items) => send_all(abi::reply_set, items.into_iter()),
            Self::Map(pairs) => send_pairs(pairs.into_iter()),
        }
    }
}
