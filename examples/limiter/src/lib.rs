use hither::{Key, Result, db};

/// Allows `limit` hits in each window of `window_ms`, and returns how many are left.
#[hither::function]
fn hit(counter: Key, limit: u64, window_ms: u32) -> Result<u64> {
    let (hits, deadline_ms) = match db::get(&counter) {
        Some(value) => (value.decode::<u64>()?, value.deadline_ms()),
        None => (0, Some(db::now_ms() + u64::from(window_ms))),
    };
    if hits >= limit {
        return Err("LIMIT too many requests".into());
    }
    db::put_until(&counter, hits + 1, deadline_ms);
    Ok(limit - hits - 1)
}
