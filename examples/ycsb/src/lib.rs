//! YCSB's operations as functions, which show what the sandbox adds to the smallest requests.

use hither::{Key, Result, Value, db};

/// Returns the value of `key`, or nil.
#[hither::function(read_only)]
fn ycsb_read(key: Key) -> Option<Value> {
    db::get(&key)
}

/// Gives `key` this value, whose bytes never enter the sandbox, and returns 1.
#[hither::function]
fn ycsb_update(key: Key, value: Value) -> i64 {
    db::put_value(&key, &value, None);
    1
}

/// Reads the value of `key`, gives the key this one, and returns what it read.
#[hither::function]
fn ycsb_modify(key: Key, value: Value) -> Option<Value> {
    let before = db::get(&key);
    db::put_value(&key, &value, None);
    before
}

/// Stores a new record, enters its key in the sorted set `index`, and returns 1.
#[hither::function]
fn ycsb_insert(index: Key, key: Key, value: Value) -> Result<i64> {
    db::put_value(&key, &value, None);
    db::command(&[&"ZADD", &index, &0, &key])?;
    Ok(1)
}

/// Returns the values of the `count` keys that `index` has from `first` on, in their order.
#[hither::function(read_only)]
fn ycsb_scan(index: Key, first: Key, count: u32) -> Result<Vec<Option<Value>>> {
    let from = [b"[", &*first].concat();
    let keys = db::command(&[
        &"ZRANGE", &index, &from, &"+", &"BYLEX", &"LIMIT", &0, &count,
    ])?;
    let keys = keys.as_slice().unwrap_or_default().iter();
    Ok(keys.map(|key| db::get(key.as_bytes()?)).collect())
}
