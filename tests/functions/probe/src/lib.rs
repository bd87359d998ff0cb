//! Functions that use every part of the Rust SDK, and functions that misbehave.

mod collections;

use std::{
    collections::{BTreeMap, BTreeSet},
    hint::black_box,
};

use hither::{Encode, Key, Keys, Reply, Response, Rest, Result, Status, Value, Verbatim, db};

#[hither::function(read_only)]
fn typed(
    key: Key,
    small: i8,
    real: f64,
    flag: bool,
    text: String,
    last: Option<u64>,
) -> impl Reply {
    (key, small, real, flag, text, last)
}

#[hither::function(read_only)]
fn shapes() -> impl Reply {
    let map = BTreeMap::from([("a", vec![1, 2])]);
    (
        map,
        BTreeSet::from([7]),
        Status("FINE"),
        Verbatim("x\ny"),
        (),
        vec![0u8, 255],
        i64::MIN,
    )
}

#[hither::function]
fn run(words: Rest<Vec<u8>>) -> Result<Response> {
    db::command(
        &words
            .0
            .iter()
            .map(|word| word as &dyn Encode)
            .collect::<Vec<_>>(),
    )
}

#[hither::function(read_only)]
fn run_read_only(words: Rest<Vec<u8>>) -> Result<Response> {
    run(words)
}

/// Mixes commands, one of which fails, with the SDK's own reads and writes.
#[hither::function]
fn interleave(key: Key) -> Result<impl Reply> {
    db::put(&key, 40);
    let incremented = db::command(&[&"INCRBY", &key, &2])?;
    let refused = db::command(&[&"INCRBY", &key, &"x"]).err();
    let seen = db::get_as::<i64>(&key)?;
    db::command(&[&"SELECT", &3])?;
    db::put(&key, "elsewhere");
    Ok((
        incremented,
        refused.map(|error| error.message().to_owned()),
        seen,
    ))
}

#[hither::function(read_only)]
fn window(key: Key, offset: usize) -> Option<impl Reply> {
    let mut bytes = [0; 4];
    let length = db::get_into(&key, offset, &mut bytes)?;
    Some((length, bytes, db::get(&key)?.slice(offset..offset + 4)))
}

#[hither::function(read_only)]
fn values(keys: Keys) -> Vec<Option<Value>> {
    let mut values = Vec::new();
    db::get_each(&keys.collect::<Vec<_>>(), |value| values.push(value));
    values
}

/// Stores its argument, a copy of that by handle, and a reversed copy, and deletes the first.
#[hither::function]
fn spread(first: Key, second: Key, third: Key, value: Value) -> Result<(bool, bool)> {
    db::put_value(&first, &value, None);
    let stored = db::get(&first).ok_or("the write is not visible")?;
    db::put_value(&second, &stored, None);
    let mut bytes = stored.to_vec();
    bytes.reverse();
    db::put(&third, bytes);
    Ok((db::delete(&first), db::delete(&first)))
}

#[hither::function(read_only)]
fn clock_and_dice() -> (u64, i64, i64) {
    (db::now_ms(), db::random() as i64, db::random() as i64)
}

/// Adds a million to the counter, and takes its time between the read and the write.
#[hither::function]
fn slow_add(counter: Key, rounds: u64) -> Result<i64> {
    let before = db::get_as::<i64>(&counter)?.unwrap_or(0);
    (0..rounds).for_each(|round| _ = black_box(round));
    db::put(&counter, before + 1_000_000);
    Ok(before)
}

#[hither::function(read_only)]
fn liar(key: Key) {
    db::put(&key, "written");
}

/// Writes `key`, and then goes wrong in the way that `how` names.
#[hither::function]
fn misbehave(key: Key, how: String) -> Result<Vec<Result<usize>>> {
    db::put(&key, "written");
    let mut hoard = Vec::new();
    match how.as_str() {
        "error" => Err("MINE it went wrong".into()),
        "late-error" => Ok(vec![Ok(1), Err("it went wrong late".into())]),
        "panic" => panic!("it went\r\n+wrong {}", how.len()),
        "recurse" => Ok(vec![Ok(recurse(0))]),
        "hoard" => loop {
            hoard.push(black_box(vec![1u8; 1 << 20]));
        },
        "fill" => {
            let mut block = vec![0u8; 48 << 20];
            loop {
                black_box(&mut block).fill(1);
            }
        }
        "write" => loop {
            db::put(db::random().to_le_bytes(), [0; 4096]);
        },
        _ => loop {
            black_box(());
        },
    }
}

fn recurse(depth: usize) -> usize {
    let frame = black_box([depth; 16]);
    match frame[0] {
        usize::MAX => 0,
        _ => recurse(depth + 1) + black_box(frame)[1],
    }
}
