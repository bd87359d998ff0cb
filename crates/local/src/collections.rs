//! The common commands on hashes, lists, sets and sorted sets, with Rust's types.
//!
//! Each is the command of its name, and fails as that does, as on a key of another kind. Positions
//! are inclusive, and negative ones count from the end.

use std::ops::{Bound, RangeBounds};

use hither_resp::{Value, format_double};

use crate::{Error, Result, Store, Transaction};

/// What a method makes of its command's reply.
trait FromReply: Sized {
    fn from_reply(reply: Value) -> Option<Self>;
}

macro_rules! from_reply {
    ($($type:ty $(where $($part:ident),+)?: |$reply:ident| $convert:expr;)*) => {$(
        impl$(<$($part: FromReply),+>)? FromReply for $type {
            fn from_reply($reply: Value) -> Option<Self> {
                $convert
            }
        }
    )*};
}

from_reply! {
    (): |_reply| Some(());
    i64: |reply| reply.as_integer();
    u64: |reply| reply.as_integer()?.try_into().ok();
    bool: |reply| Some(reply.as_integer()? != 0);
    f64: |reply| if let Value::Double(number) = reply { Some(number) } else { None };
    Vec<u8>: |reply| if let Value::Bulk(bytes) = reply { Some(bytes) } else { None };
    Option<T> where T: |reply| match reply {
        Value::Null => Some(None),
        Value::Array(items) if items.is_empty() => Some(None),
        reply => T::from_reply(reply).map(Some),
    };
    (A, B) where A, B: |reply| {
        let Value::Array(items) = reply else { return None };
        let [first, second] = items.try_into().ok()?;
        Some((A::from_reply(first)?, B::from_reply(second)?))
    };
    Vec<T> where T: |reply| match reply {
        Value::Array(items) | Value::Set(items) => items.into_iter().map(T::from_reply).collect(),
        Value::Map(pairs) => {
            let convert = |(name, value)| T::from_reply(Value::Array(vec![name, value]));
            pairs.into_iter().map(convert).collect()
        }
        _ => None,
    };
}

fn lower(scores: &impl RangeBounds<f64>) -> String {
    bound(scores.start_bound(), "-inf")
}

fn upper(scores: &impl RangeBounds<f64>) -> String {
    bound(scores.end_bound(), "inf")
}

fn bound(bound: Bound<&f64>, unbounded: &str) -> String {
    match bound {
        Bound::Included(&score) => format_double(score),
        Bound::Excluded(&score) => format!("({}", format_double(score)),
        Bound::Unbounded => unbounded.to_owned(),
    }
}

fn count(limit: Option<u32>) -> String {
    limit.map_or(-1, i64::from).to_string()
}

/// Gives a store and a transaction the same methods. The brackets hold the words after the key.
macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),*) -> $output:ty = [$($word:expr),*];)*) => {
        impl Store {$(
            $(#[$doc])*
            pub fn $name(&self, key: impl AsRef<[u8]>, $($argument: $type),*) -> Result<$output> {
                convert(self.command([stringify!($name).as_bytes(), key.as_ref(), $($word.as_ref()),*])?)
            }
        )*}

        impl Transaction<'_> {$(
            $(#[$doc])*
            pub fn $name(&mut self, key: impl AsRef<[u8]>, $($argument: $type),*) -> Result<$output> {
                convert(self.command([stringify!($name).as_bytes(), key.as_ref(), $($word.as_ref()),*])?)
            }
        )*}
    };
}

/// This process has run the command itself, so only overwritten memory can give a reply another shape.
fn convert<T: FromReply>(reply: Value) -> Result<T> {
    T::from_reply(reply).ok_or(Error::Corrupt)
}

methods! {
    /// The value of a hash's field.
    hget(field: impl AsRef<[u8]>) -> Option<Vec<u8>> = [field];
    /// Sets a hash's field, and returns whether it is new.
    hset(field: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> bool = [field, value];
    /// Removes a hash's field, and returns whether it existed.
    hdel(field: impl AsRef<[u8]>) -> bool = [field];
    /// Whether a hash has a field.
    hexists(field: impl AsRef<[u8]>) -> bool = [field];
    /// Adds to the integer in a hash's field, and returns it.
    hincrby(field: impl AsRef<[u8]>, amount: i64) -> i64 = [field, amount.to_string()];
    /// The number of a hash's fields.
    hlen() -> u64 = [];
    /// Every field of a hash with its value.
    hgetall() -> Vec<(Vec<u8>, Vec<u8>)> = [];

    /// Adds an element at the left of a list, and returns its length.
    lpush(element: impl AsRef<[u8]>) -> u64 = [element];
    /// Adds an element at the right of a list, and returns its length.
    rpush(element: impl AsRef<[u8]>) -> u64 = [element];
    /// Takes the leftmost element of a list.
    lpop() -> Option<Vec<u8>> = [];
    /// Takes the rightmost element of a list.
    rpop() -> Option<Vec<u8>> = [];
    /// The element of a list at a position. A negative one counts from the right.
    lindex(index: i64) -> Option<Vec<u8>> = [index.to_string()];
    /// The elements of a list from `start` to `stop` inclusive.
    lrange(start: i64, stop: i64) -> Vec<Vec<u8>> = [start.to_string(), stop.to_string()];
    /// Keeps only the elements of a list from `start` to `stop` inclusive.
    ltrim(start: i64, stop: i64) -> () = [start.to_string(), stop.to_string()];
    /// The length of a list.
    llen() -> u64 = [];

    /// Adds a member to a set, and returns whether it is new.
    sadd(member: impl AsRef<[u8]>) -> bool = [member];
    /// Removes a member of a set, and returns whether it existed.
    srem(member: impl AsRef<[u8]>) -> bool = [member];
    /// Whether a set has a member.
    sismember(member: impl AsRef<[u8]>) -> bool = [member];
    /// Every member of a set.
    smembers() -> Vec<Vec<u8>> = [];
    /// The size of a set.
    scard() -> u64 = [];

    /// Gives a member of a sorted set its score, and returns whether it is new.
    zadd(score: f64, member: impl AsRef<[u8]>) -> bool = [format_double(score), member];
    /// Adds to a member's score, and returns it.
    zincrby(amount: f64, member: impl AsRef<[u8]>) -> f64 = [format_double(amount), member];
    /// Removes a member of a sorted set, and returns whether it existed.
    zrem(member: impl AsRef<[u8]>) -> bool = [member];
    /// A member's score.
    zscore(member: impl AsRef<[u8]>) -> Option<f64> = [member];
    /// How many members come before this one.
    zrank(member: impl AsRef<[u8]>) -> Option<u64> = [member];
    /// The size of a sorted set.
    zcard() -> u64 = [];
    /// The members from rank `start` to `stop` inclusive with their scores, lowest first.
    zrange(start: i64, stop: i64) -> Vec<(Vec<u8>, f64)> = [start.to_string(), stop.to_string(), "withscores"];
    /// Like [`Self::zrange`], counting from the highest.
    zrevrange(start: i64, stop: i64) -> Vec<(Vec<u8>, f64)> = [start.to_string(), stop.to_string(), "withscores"];
    /// The members with scores in a range such as `1.0..5.0`, lowest first, and no more than `limit`.
    zrangebyscore(scores: impl RangeBounds<f64>, limit: Option<u32>) -> Vec<(Vec<u8>, f64)>
        = [lower(&scores), upper(&scores), "withscores", "limit", "0", count(limit)];
    /// Like [`Self::zrangebyscore`], highest first.
    zrevrangebyscore(scores: impl RangeBounds<f64>, limit: Option<u32>) -> Vec<(Vec<u8>, f64)>
        = [upper(&scores), lower(&scores), "withscores", "limit", "0", count(limit)];
    /// Removes the members with scores in a range, and returns how many.
    zremrangebyscore(scores: impl RangeBounds<f64>) -> u64 = [lower(&scores), upper(&scores)];
    /// Takes the lowest member with its score.
    zpopmin() -> Option<(Vec<u8>, f64)> = [];
    /// Takes the highest member with its score.
    zpopmax() -> Option<(Vec<u8>, f64)> = [];
}
