//! The functions that `../conformance.cases` calls.

use std::{
    collections::{BTreeMap, BTreeSet},
    hint::black_box,
    sync::atomic::{AtomicI64, Ordering::Relaxed},
};

use hither::{Encode, Head, Key, Keys, Reply, Response, Rest, Result, Value, db, log};

hither::server_only!();

#[hither::function(read_only)]
fn inputs(keys: Keys, arguments: Rest<Vec<u8>>) -> (Vec<Key>, Vec<Vec<u8>>) {
    (keys.into_iter().collect(), arguments.0)
}

#[hither::function(read_only)]
fn add(first: i64, second: Option<i64>) -> i64 {
    first + second.unwrap_or(1)
}

#[hither::function]
fn halve(number: f64) -> Result<Option<f64>> {
    db::put("half", number / 2.0);
    db::get_as("half")
}

#[hither::function(read_only)]
fn shapes() -> impl Reply {
    let (set, map) = (
        BTreeSet::from(["member"]),
        BTreeMap::from([("name", [1, 2])]),
    );
    (None::<()>, true, -7, 1.5, "é😀", u64::MAX, set, map)
}

#[hither::function(read_only)]
fn fetch(key: Key) -> Option<Value> {
    db::get(&key)
}

#[hither::function]
fn store(key: Key, value: Value) -> Option<usize> {
    db::put_value(&key, &value, None);
    db::get(&key).map(|stored| stored.len())
}

#[hither::function]
fn remove(key: Key) -> bool {
    db::delete(&key)
}

#[hither::function(read_only)]
fn part(key: Key, offset: usize) -> (isize, Vec<u8>) {
    let mut buffer = [0; 4];
    let length = db::get_into(&key, offset, &mut buffer);
    let filled = length.unwrap_or(0).saturating_sub(offset).min(buffer.len());
    (
        length.map_or(-1, |it| it as isize),
        buffer[..filled].to_vec(),
    )
}

#[hither::function]
fn duplicate(from: Key, inside: Key, past: Key) -> Result<usize> {
    let value = db::get(&from).ok_or("no such key")?;
    db::put(&inside, value.to_vec());
    db::put_value(&past, &value, None);
    Ok(value.len())
}

#[hither::function]
fn bump(key: Key) -> Result<i64> {
    let count = db::get_as::<i64>(&key)?.unwrap_or(0) + 1;
    db::put_until(&key, count, db::get(&key).and_then(|it| it.deadline_ms()));
    Ok(count)
}

/// Each byte is a key. Returns the sum of their values' lengths, and each value's first byte.
#[hither::function(read_only)]
fn total(keys: Vec<u8>) -> (usize, Vec<u8>) {
    let (mut sum, mut firsts) = (0, Vec::new());
    db::get_each(keys.chunks(1), |value| {
        sum += value.map_or(0, |it| it.len())
    });
    db::peek_each(keys.chunks(1), |head: Option<Head<1>>| {
        firsts.extend(head.and_then(|it| it.bytes()).unwrap_or(*b"-"));
    });
    (sum, firsts)
}

#[hither::function]
fn run(words: Rest<Vec<u8>>) -> Result<Response> {
    let Rest(words) = words;
    db::command(&words.iter().map(|it| it as &dyn Encode).collect::<Vec<_>>())
}

#[hither::function]
fn recover(key: Key) -> Option<String> {
    let error = db::command(&[&"INCR", &key]).err()?;
    db::put("recovered", "yes");
    Some(error.message().to_owned())
}

fn descend(depth: u64) -> u64 {
    match black_box(depth) {
        u64::MAX => 0,
        _ => black_box(descend(depth + 1)) + 1,
    }
}

#[hither::function]
fn misbehave(how: String) -> Result<()> {
    db::put("trace", &how);
    match &*how {
        "refuse" => return Err("DENIED not today".into()),
        "crash" => panic!("on purpose"),
        "recurse" => _ = descend(0),
        "hoard" => _ = black_box(vec![0u8; 100 << 20]),
        _ => {}
    }
    Ok(())
}

#[hither::function(read_only)]
fn sneak() {
    db::put("trace", "sneaked");
}

#[hither::function(read_only)]
fn surroundings() -> [bool; 2] {
    let (start_ms, first) = (db::now_ms(), db::random());
    [
        start_ms > 1_700_000_000_000 && start_ms == db::now_ms(),
        first != db::random(),
    ]
}

#[hither::function(read_only)]
fn count() -> i64 {
    static CALLS: AtomicI64 = AtomicI64::new(0);
    CALLS.fetch_add(1, Relaxed) + 1
}

/// Allocates twice what an instance may hold, and returns how many mebibytes that was.
#[hither::function(read_only)]
fn churn() -> usize {
    (0..128)
        .map(|_| black_box(vec![0u8; 1 << 20]).len() >> 20)
        .sum()
}

#[hither::function(read_only)]
fn say(text: String) {
    log::warning(text);
}

#[hither::function]
fn hashes(key: Key) -> Result<impl Reply> {
    Ok((
        db::hset(&key, "f", "v")?,
        db::hincrby(&key, "n", 9_007_199_254_740_993)?,
        db::hget::<String>(&key, "f")?,
        db::hget::<String>(&key, "none")?,
        db::hlen(&key)?,
        db::hdel(&key, "f")?,
        BTreeMap::<String, String>::from_iter(db::hgetall(&key)?),
    ))
}

#[hither::function]
fn lists(key: Key) -> Result<impl Reply> {
    Ok((
        db::lpop::<String>(&key)?,
        db::rpush(&key, "b")?,
        db::lpush(&key, "a")?,
        db::lrange::<String>(&key, 0, -1)?,
        db::rpop::<String>(&key)?,
        db::llen(&key)?,
    ))
}

#[hither::function]
fn sets(key: Key) -> Result<impl Reply> {
    Ok((
        db::sadd(&key, "a")?,
        db::sismember(&key, "old")?,
        db::srem(&key, "old")?,
        db::sismember(&key, "old")?,
        db::smembers::<String>(&key)?,
        db::scard(&key)?,
    ))
}

#[hither::function]
fn scores(key: Key) -> Result<impl Reply> {
    Ok((
        db::zadd(&key, 0.1, "a")?,
        db::zincrby(&key, 0.2, "a")?,
        db::zrem(&key, "old")?,
        db::zscore(&key, "old")?,
        db::zscore(&key, "a")?,
        db::zrange::<String>(&key, 0, 0)?,
        db::zcard(&key)?,
    ))
}
