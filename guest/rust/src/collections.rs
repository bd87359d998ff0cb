//! The common commands on hashes, lists, sets and sorted sets, with Rust's types.
//!
//! Each is the command of its name, and fails as that does, as on a key of another kind. Positions
//! are inclusive, and negative ones count from the end.

use std::ops::{Bound, RangeBounds};

use crate::{Decode, Encode, Error, Response, Result, db::command};

#[cold]
fn unexpected() -> Error {
    "the command's reply is not of the type that this SDK expects".into()
}

fn integer(reply: Response) -> Result<i64> {
    reply.as_integer().ok_or_else(unexpected)
}

fn size(reply: Response) -> Result<u64> {
    integer(reply).map(i64::cast_unsigned)
}

fn flag(reply: Response) -> Result<bool> {
    integer(reply).map(|number| number != 0)
}

fn double(reply: Response) -> Result<f64> {
    match reply {
        Response::Double(number) => Ok(number),
        _ => Err(unexpected()),
    }
}

fn decoded<T: Decode>(reply: Response) -> Result<T> {
    match reply {
        Response::Bytes(bytes) => T::decode_owned(bytes),
        _ => Err(unexpected()),
    }
}

fn optional<T>(reply: Response, convert: fn(Response) -> Result<T>) -> Result<Option<T>> {
    match reply {
        Response::Null => Ok(None),
        reply => convert(reply).map(Some),
    }
}

fn each<T>(reply: Response, convert: fn(Response) -> Result<T>) -> Result<Vec<T>> {
    match reply {
        Response::Array(items) | Response::Set(items) => items.into_iter().map(convert).collect(),
        _ => Err(unexpected()),
    }
}

fn scored<T: Decode>(reply: Response) -> Result<(T, f64)> {
    let [member, score] = each(reply, Ok)?.try_into().map_err(|_| unexpected())?;
    Ok((decoded(member)?, double(score)?))
}

/// The lower and the upper bound, as commands spell them.
fn bounds(scores: impl RangeBounds<f64>) -> [String; 2] {
    [(scores.start_bound(), "-inf"), (scores.end_bound(), "inf")].map(|bound| match bound {
        (Bound::Included(score), _) => score.to_string(),
        (Bound::Excluded(score), _) => format!("({score}"),
        (Bound::Unbounded, infinity) => infinity.to_owned(),
    })
}

/// The value of a hash's field.
pub fn hget<T: Decode>(key: impl Encode, field: impl Encode) -> Result<Option<T>> {
    optional(command(&[&"HGET", &key, &field])?, decoded)
}

/// Sets a hash's field, and returns whether it is new.
pub fn hset(key: impl Encode, field: impl Encode, value: impl Encode) -> Result<bool> {
    flag(command(&[&"HSET", &key, &field, &value])?)
}

/// Removes a hash's field, and returns whether it existed.
pub fn hdel(key: impl Encode, field: impl Encode) -> Result<bool> {
    flag(command(&[&"HDEL", &key, &field])?)
}

/// Whether a hash has a field.
pub fn hexists(key: impl Encode, field: impl Encode) -> Result<bool> {
    flag(command(&[&"HEXISTS", &key, &field])?)
}

/// Adds to the integer in a hash's field, and returns it.
pub fn hincrby(key: impl Encode, field: impl Encode, amount: i64) -> Result<i64> {
    integer(command(&[&"HINCRBY", &key, &field, &amount])?)
}

/// The number of a hash's fields.
pub fn hlen(key: impl Encode) -> Result<u64> {
    size(command(&[&"HLEN", &key])?)
}

/// Every field of a hash with its value.
pub fn hgetall<Field: Decode, T: Decode>(key: impl Encode) -> Result<Vec<(Field, T)>> {
    let Response::Map(pairs) = command(&[&"HGETALL", &key])? else {
        return Err(unexpected());
    };
    let decode = |(field, value)| Ok((decoded(field)?, decoded(value)?));
    pairs.into_iter().map(decode).collect()
}

/// Adds an element at the left of a list, and returns its length.
pub fn lpush(key: impl Encode, element: impl Encode) -> Result<u64> {
    size(command(&[&"LPUSH", &key, &element])?)
}

/// Adds an element at the right of a list, and returns its length.
pub fn rpush(key: impl Encode, element: impl Encode) -> Result<u64> {
    size(command(&[&"RPUSH", &key, &element])?)
}

/// Takes the leftmost element of a list.
pub fn lpop<T: Decode>(key: impl Encode) -> Result<Option<T>> {
    optional(command(&[&"LPOP", &key])?, decoded)
}

/// Takes the rightmost element of a list.
pub fn rpop<T: Decode>(key: impl Encode) -> Result<Option<T>> {
    optional(command(&[&"RPOP", &key])?, decoded)
}

/// The element of a list at a position.
pub fn lindex<T: Decode>(key: impl Encode, index: i64) -> Result<Option<T>> {
    optional(command(&[&"LINDEX", &key, &index])?, decoded)
}

/// The elements of a list from `start` to `stop`.
pub fn lrange<T: Decode>(key: impl Encode, start: i64, stop: i64) -> Result<Vec<T>> {
    each(command(&[&"LRANGE", &key, &start, &stop])?, decoded)
}

/// Keeps only the elements of a list from `start` to `stop`.
pub fn ltrim(key: impl Encode, start: i64, stop: i64) -> Result<()> {
    command(&[&"LTRIM", &key, &start, &stop]).map(drop)
}

/// The length of a list.
pub fn llen(key: impl Encode) -> Result<u64> {
    size(command(&[&"LLEN", &key])?)
}

/// Adds a member to a set, and returns whether it is new.
pub fn sadd(key: impl Encode, member: impl Encode) -> Result<bool> {
    flag(command(&[&"SADD", &key, &member])?)
}

/// Removes a member of a set, and returns whether it existed.
pub fn srem(key: impl Encode, member: impl Encode) -> Result<bool> {
    flag(command(&[&"SREM", &key, &member])?)
}

/// Whether a set has a member.
pub fn sismember(key: impl Encode, member: impl Encode) -> Result<bool> {
    flag(command(&[&"SISMEMBER", &key, &member])?)
}

/// Every member of a set.
pub fn smembers<T: Decode>(key: impl Encode) -> Result<Vec<T>> {
    each(command(&[&"SMEMBERS", &key])?, decoded)
}

/// The size of a set.
pub fn scard(key: impl Encode) -> Result<u64> {
    size(command(&[&"SCARD", &key])?)
}

/// Gives a member of a sorted set its score, and returns whether it is new.
pub fn zadd(key: impl Encode, score: f64, member: impl Encode) -> Result<bool> {
    flag(command(&[&"ZADD", &key, &score, &member])?)
}

/// Adds to a member's score, and returns it.
pub fn zincrby(key: impl Encode, amount: f64, member: impl Encode) -> Result<f64> {
    double(command(&[&"ZINCRBY", &key, &amount, &member])?)
}

/// Removes a member of a sorted set, and returns whether it existed.
pub fn zrem(key: impl Encode, member: impl Encode) -> Result<bool> {
    flag(command(&[&"ZREM", &key, &member])?)
}

/// A member's score.
pub fn zscore(key: impl Encode, member: impl Encode) -> Result<Option<f64>> {
    optional(command(&[&"ZSCORE", &key, &member])?, double)
}

/// How many members come before this one.
pub fn zrank(key: impl Encode, member: impl Encode) -> Result<Option<u64>> {
    optional(command(&[&"ZRANK", &key, &member])?, size)
}

/// The size of a sorted set.
pub fn zcard(key: impl Encode) -> Result<u64> {
    size(command(&[&"ZCARD", &key])?)
}

/// The members from rank `start` to `stop` with their scores, lowest first.
pub fn zrange<T: Decode>(key: impl Encode, start: i64, stop: i64) -> Result<Vec<(T, f64)>> {
    each(
        command(&[&"ZRANGE", &key, &start, &stop, &"WITHSCORES"])?,
        scored,
    )
}

/// Like [`zrange`], counting from the highest.
pub fn zrevrange<T: Decode>(key: impl Encode, start: i64, stop: i64) -> Result<Vec<(T, f64)>> {
    each(
        command(&[&"ZREVRANGE", &key, &start, &stop, &"WITHSCORES"])?,
        scored,
    )
}

/// The members with scores in a range such as `1.0..5.0`, lowest first, and no more than `limit`.
pub fn zrangebyscore<T: Decode>(
    key: impl Encode,
    scores: impl RangeBounds<f64>,
    limit: Option<u32>,
) -> Result<Vec<(T, f64)>> {
    let [lower, upper] = bounds(scores);
    each(
        by_score("ZRANGEBYSCORE", &key, [lower, upper], limit)?,
        scored,
    )
}

/// Like [`zrangebyscore`], highest first.
pub fn zrevrangebyscore<T: Decode>(
    key: impl Encode,
    scores: impl RangeBounds<f64>,
    limit: Option<u32>,
) -> Result<Vec<(T, f64)>> {
    let [lower, upper] = bounds(scores);
    each(
        by_score("ZREVRANGEBYSCORE", &key, [upper, lower], limit)?,
        scored,
    )
}

fn by_score(
    name: &str,
    key: &dyn Encode,
    [from, to]: [String; 2],
    limit: Option<u32>,
) -> Result<Response> {
    let count = limit.map_or(-1, i64::from);
    command(&[&name, key, &from, &to, &"WITHSCORES", &"LIMIT", &0, &count])
}

/// Removes the members with scores in a range, and returns how many.
pub fn zremrangebyscore(key: impl Encode, scores: impl RangeBounds<f64>) -> Result<u64> {
    let [lower, upper] = bounds(scores);
    size(command(&[&"ZREMRANGEBYSCORE", &key, &lower, &upper])?)
}

/// Takes the lowest member with its score.
pub fn zpopmin<T: Decode>(key: impl Encode) -> Result<Option<(T, f64)>> {
    Ok(each(command(&[&"ZPOPMIN", &key, &1])?, scored)?.pop())
}

/// Takes the highest member with its score.
pub fn zpopmax<T: Decode>(key: impl Encode) -> Result<Option<(T, f64)>> {
    Ok(each(command(&[&"ZPOPMAX", &key, &1])?, scored)?.pop())
}
