//! Small functions that show the SDK, and that the tests and benchmarks call.

use hither::{Head, Key, Keys, Result, Value, db};

/// How much of a long list is in the sandbox at a time.
const CHUNK_BYTES: usize = 1024;

/// Returns 0: the cost of a call and nothing else.
#[hither::function(read_only)]
fn noop() -> i64 {
    0
}

/// Returns the value of `key`, or nil. Its bytes never enter the sandbox.
#[hither::function(read_only)]
fn get1(key: Key) -> Option<Value> {
    db::get(&key)
}

/// The value of `key` is a run of 16-byte keys. Returns the sum of the first little-endian `u32`
/// of each of their values. A key that does not exist adds nothing.
#[hither::function(read_only)]
fn aggregate(key: Key) -> Result<u64> {
    let Some(list) = db::get(&key) else {
        return Ok(0);
    };
    if !list.len().is_multiple_of(16) {
        return Err("the value is not a run of 16-byte keys".into());
    }
    let (mut sum, mut too_short) = (0, false);
    list.for_each_chunk::<CHUNK_BYTES>(|keys| {
        db::peek_each(keys.as_chunks::<16>().0, |record| {
            match record.map(|head| head.bytes()) {
                Some(Some(bytes)) => sum += u64::from(u32::from_le_bytes(bytes)),
                Some(None) => too_short = true,
                None => {}
            }
        });
    });
    match too_short {
        true => Err("a record is shorter than 4 bytes".into()),
        false => Ok(sum),
    }
}

/// A node's key is its id as 4 little-endian bytes, and its value its neighbours' keys end to end.
/// Returns the node's degree plus, while `k > 0`, `khop(neighbour, k - 1)` of each neighbour.
#[hither::function(read_only)]
fn khop(id: u32, k: u32) -> u64 {
    let degree = |list_bytes: usize| list_bytes as u64 / 4;
    let mut total = 0;
    // A list of nodes to visit, unlike recursion, does not limit `k` to the depth of the stack.
    let mut pending = Vec::new();
    let mut first = Some((id.to_le_bytes(), k));
    while let Some((node, k)) = first.take().or_else(|| pending.pop()) {
        let Some(list) = db::get(node) else { continue };
        total += degree(list.len());
        if k == 0 {
            continue;
        }
        list.for_each_chunk::<CHUNK_BYTES>(|chunk| {
            let neighbours = chunk.as_chunks::<4>().0;
            if k > 1 {
                pending.extend(neighbours.iter().map(|&neighbour| (neighbour, k - 1)));
                return;
            }
            // The last hop, which is most of the work, needs only the length of each list.
            db::peek_each(neighbours, |list: Option<Head<0>>| {
                total += list.map_or(0, |list| degree(list.length));
            });
        });
    }
    total
}

/// Moves `amount` and returns 1, or returns 0 when `from` holds too little. An account that does
/// not exist holds nothing.
#[hither::function]
fn transfer(from: Key, to: Key, amount: u64) -> Result<i64> {
    let balance = |account: &Key| db::get_as::<i64>(account).map(Option::unwrap_or_default);
    let left = balance(&from)?.checked_sub_unsigned(amount);
    let Some(left @ 0..) = left else {
        return Ok(0);
    };
    db::put(&from, left);
    let credited = balance(&to)?.checked_add_unsigned(amount);
    db::put(&to, credited.ok_or("the balance would overflow")?);
    Ok(1)
}

/// Reads the first 8 bytes of each key's value, then does `rounds` dependent multiplications on
/// their sum and returns the result. 0 rounds means forever.
#[hither::function(read_only)]
fn burn(keys: Keys, rounds: u64) -> i64 {
    let mut state = 1u64;
    for key in keys {
        let mut head = [0; 8];
        db::get_into(&key, 0, &mut head);
        state = state.wrapping_add(u64::from_le_bytes(head));
    }
    // The shift keeps the compiler from merging several rounds into one multiplication.
    let round = |state: u64| (state ^ (state >> 32)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    if rounds == 0 {
        loop {
            state = std::hint::black_box(round(state));
        }
    }
    (0..rounds).fold(state, |state, _| round(state)) as i64
}

/// Writes `key`, then traps. The write is never seen.
#[hither::function]
fn fail(key: Key) {
    db::put(&key, "written before the trap");
    std::process::abort()
}
