//! YCSB's read and update as functions, which show what the sandbox adds to the smallest operations.

use hither::{Key, Value, db};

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
