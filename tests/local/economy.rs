//! Work whose every state can be checked: accounts whose sum never changes, pairs of keys that are
//! always equal, and values that say how long they are.

use fastrand::Rng;
use hither_local::{Result, View};

use super::fixtures::*;

pub const ACCOUNTS: usize = 8;
const OPENING_BALANCE: i64 = 1000;
const BLOBS: usize = 64;

pub fn account(number: usize) -> String {
    format!("account:{number}")
}

pub fn open_accounts(store: &Store) {
    for number in 0..ACCOUNTS {
        store
            .put(account(number), OPENING_BALANCE.to_string())
            .unwrap();
    }
}

/// Two different accounts and an amount.
pub fn deal(random: &mut Rng) -> (String, String, i64) {
    let from = random.usize(..ACCOUNTS);
    let to = (from + random.usize(1..ACCOUNTS)) % ACCOUNTS;
    (account(from), account(to), random.i64(1..50))
}

fn balance(value: Option<Vec<u8>>) -> i64 {
    String::from_utf8(value.unwrap()).unwrap().parse().unwrap()
}

pub fn transfer(store: &Store, random: &mut Rng) {
    let (from, to, amount) = deal(random);
    let moved: Result<()> = store.transaction(|transaction| {
        for (key, change) in [(&from, -amount), (&to, amount)] {
            let after = balance(transaction.get(key)?) + change;
            transaction.put(key, after.to_string())?;
        }
        Ok(())
    });
    moved.unwrap();
}

/// One byte, repeated as often as that byte says: from 1 time to 65,026.
fn blob(byte: u8) -> Vec<u8> {
    vec![byte; usize::from(byte).pow(2) + 1]
}

#[track_caller]
fn check_blob(bytes: &[u8]) {
    assert!(bytes == blob(bytes[0]), "a value is torn");
}

/// One write of any sort. `views` are those that the writer holds meanwhile.
pub fn write_something(store: &Store, random: &mut Rng, views: &mut Vec<View>) {
    let (key, value) = (
        format!("blob:{}", random.usize(..BLOBS)),
        blob(random.u8(..) >> random.u8(..4)),
    );
    match random.u8(..32) {
        0..8 => transfer(store, random),
        8..14 => store.put(key, value).unwrap(),
        14..18 => drop(store.delete(key).unwrap()),
        // New keys make the index grow.
        18..24 => store.put(random.u16(..).to_le_bytes(), "").unwrap(),
        24..27 => {
            let words: [&[u8]; 5] = [b"MSET", b"left", &value, b"right", &value];
            store.command(words).unwrap();
        }
        27..30 => views.extend(store.view(key).unwrap()),
        30 => views.push(store.put_ephemeral("ephemeral", value).unwrap()),
        _ => {
            let mut buffer = store.create(key, value.len()).unwrap();
            buffer.copy_from_slice(&value);
            buffer.seal().unwrap();
        }
    }
    if views.len() > 4 {
        check_blob(&views.swap_remove(random.usize(..views.len())));
    }
}

/// Checks everything, through whatever runs `command`.
#[track_caller]
pub fn check(mut command: impl FnMut(Vec<String>) -> Value) {
    let mut values = |keys: Vec<String>| -> Vec<_> {
        let reply = command([vec!["MGET".to_owned()], keys].concat());
        let bytes = |value: &Value| value.as_bytes().map(<[u8]>::to_vec);
        reply.as_slice().unwrap().iter().map(bytes).collect()
    };
    let balances = values((0..ACCOUNTS).map(account).collect());
    assert_eq!(
        balances.into_iter().map(balance).sum::<i64>(),
        ACCOUNTS as i64 * OPENING_BALANCE
    );
    let pair = values(vec!["left".to_owned(), "right".to_owned()]);
    assert!(pair[0] == pair[1], "half of a commit is visible");
    let blobs = values((0..BLOBS).map(|it| format!("blob:{it}")).collect());
    blobs.iter().flatten().for_each(|blob| check_blob(blob));
}
