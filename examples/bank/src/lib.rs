//! Transactions over several keys, as in YCSB+T's closed economy. Each function computes for
//! `rounds` rounds after every read, which makes it worth handing back and leaves time for conflicts.

use hither::{Key, Keys, Rest, Result, Value, db};

/// Moves `amount`, or as much as `from` holds, and returns how much that was. An empty account has no key.
#[hither::function]
fn pay(from: Key, to: Key, amount: u64, rounds: u64) -> Result<u64> {
    let held = balance(&from, rounds)?;
    let amount = amount.min(held);
    set_balance(&from, held - amount);
    let credited = balance(&to, rounds)?.checked_add(amount);
    set_balance(&to, credited.ok_or("the balance would overflow")?);
    Ok(amount)
}

/// Traps unless the accounts hold `total` together, and otherwise returns it.
#[hither::function(read_only)]
fn audit(accounts: Keys, total: u64, rounds: u64) -> Result<u64> {
    let balances = accounts.map(|account| balance(&account, rounds));
    assert_eq!(balances.sum::<Result<u64>>()?, total);
    Ok(total)
}

/// Returns the value of each key.
#[hither::function(read_only)]
fn glance(keys: Keys, rounds: u64) -> Vec<Option<Value>> {
    keys.map(|key| after(rounds, db::get(&key))).collect()
}

/// Returns the value of each key, and gives the first keys new ones. An empty value deletes its key.
#[hither::function]
fn exchange(keys: Keys, rounds: u64, values: Rest<Vec<u8>>) -> Vec<Option<Value>> {
    let mut values = values.0.into_iter();
    let exchange = |key: Key| {
        let old = after(rounds, db::get(&key));
        match values.next() {
            Some(value) if value.is_empty() => _ = db::delete(&key),
            Some(value) => db::put(&key, value),
            None => {}
        }
        old
    };
    keys.map(exchange).collect()
}

fn balance(account: &Key, rounds: u64) -> Result<u64> {
    Ok(after(rounds, db::get_as(account)?).unwrap_or(0))
}

fn set_balance(account: &Key, balance: u64) {
    match balance {
        0 => _ = db::delete(account),
        _ => db::put(account, balance),
    }
}

fn after<T>(rounds: u64, value: T) -> T {
    (0..rounds).for_each(|round| _ = std::hint::black_box(round));
    value
}
