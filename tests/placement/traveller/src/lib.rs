//! Functions for the tests of placement. Keys that come as arguments are not shipped with a call.

use std::hint::black_box;

use hither::{Encode, Key, Reply, Response, Rest, Result, db};

/// Runs commands, with `;` between them, and returns each one's reply or the text of its error.
#[hither::function]
fn script(words: Rest<Vec<u8>>) -> Vec<(Option<Response>, Option<String>)> {
    let run = |command: &[Vec<u8>]| {
        let words = Vec::from_iter(command.iter().map(|word| word as &dyn Encode));
        match db::command(&words) {
            Ok(response) => (Some(response), None),
            Err(error) => (None, Some(error.message().to_owned())),
        }
    };
    words.0.split(|word| word == b";").map(run).collect()
}

/// Appends `+` to the value of `key`, which keeps no deadline, and returns what was there.
#[hither::function]
fn mark(key: Key) -> Option<Vec<u8>> {
    let before = db::get(&key).map(|value| value.to_vec());
    db::put(&key, [before.as_deref().unwrap_or_default(), b"+"].concat());
    before
}

/// The two values are always written together, so it traps only if it has read them at two moments.
#[hither::function(read_only)]
fn twins(first: Key, second: String) -> Result<Option<i64>> {
    let first = db::get_as::<i64>(&first)?;
    assert_eq!(first, db::get_as(&second)?, "the twins differ");
    Ok(first)
}

/// How long ago the time in `key` was.
#[hither::function(read_only)]
fn age(key: String) -> Result<i64> {
    let now_ms = db::now_ms() as i64;
    Ok(now_ms - db::get_as::<i64>(&key)?.unwrap_or(now_ms))
}

#[hither::function(read_only)]
fn chance() -> impl Reply {
    (db::now_ms(), db::random() as i64, db::random() as i64)
}

/// Follows `hops` keys, each named by the value of the one before, and then computes.
#[hither::function(read_only)]
fn follow(start: Key, hops: u64, rounds: u64) -> Result<Vec<u8>> {
    let mut name = db::get(&start).ok_or("the chain is broken")?.to_vec();
    for _ in 1..hops {
        name = db::get(&name).ok_or("the chain is broken")?.to_vec();
    }
    (0..rounds).for_each(|round| _ = black_box(round));
    Ok(name)
}
