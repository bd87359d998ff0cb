//! The five types that can be carried over, and the commands that read and write each.

use hither_client::{Error, Result, Value};
use hither_limits::collections::MEMBER_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    String,
    Hash,
    List,
    Set,
    SortedSet,
}

/// Some or all of a value, as the words that follow the key in [`Kind::add_command`].
pub type Contents = Vec<Vec<u8>>;

impl Kind {
    /// The kind for a reply to `TYPE`.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "string" => Self::String,
            "hash" => Self::Hash,
            "list" => Self::List,
            "set" => Self::Set,
            "zset" => Self::SortedSet,
            _ => return None,
        })
    }

    pub fn length_command(self) -> &'static str {
        match self {
            Self::String => "STRLEN",
            Self::Hash => "HLEN",
            Self::List => "LLEN",
            Self::Set => "SCARD",
            Self::SortedSet => "ZCARD",
        }
    }

    /// The words before and after the key in the command that reads a whole value.
    pub fn read_command(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::String => ("GET", &[]),
            Self::Hash => ("HGETALL", &[]),
            Self::List => ("LRANGE", &["0", "-1"]),
            Self::Set => ("SMEMBERS", &[]),
            Self::SortedSet => ("ZRANGE", &["0", "-1", "WITHSCORES"]),
        }
    }

    pub fn add_command(self) -> &'static str {
        match self {
            Self::String => "APPEND",
            Self::Hash => "HSET",
            Self::List => "RPUSH",
            Self::Set => "SADD",
            Self::SortedSet => "ZADD",
        }
    }

    /// The words of one element.
    pub fn width(self) -> usize {
        match self {
            Self::Hash | Self::SortedSet => 2,
            Self::String | Self::List | Self::Set => 1,
        }
    }

    /// What a reading command returned. There are no words if the key is gone.
    pub fn contents(self, reply: Value) -> Result<Contents> {
        let word = |value| match value {
            Value::Bulk(bytes) => Ok(bytes),
            other => Err(Error::Unexpected(other)),
        };
        let mut words = match reply {
            Value::Null => Vec::new(),
            Value::Array(items) if items.len().is_multiple_of(self.width()) => {
                items.into_iter().map(word).collect::<Result<_>>()?
            }
            other => vec![word(other)?],
        };
        if self == Self::SortedSet {
            // `ZADD` takes the score first.
            words.chunks_mut(2).for_each(<[_]>::reverse);
        }
        Ok(words)
    }

    /// Whether a field or a member is longer than Hither stores.
    pub fn has_long_member(self, contents: &[Vec<u8>]) -> bool {
        let members = contents
            .iter()
            .skip(usize::from(self == Self::SortedSet))
            .step_by(self.width());
        !matches!(self, Self::String | Self::List)
            && members.into_iter().any(|it| it.len() > MEMBER_BYTES)
    }
}
