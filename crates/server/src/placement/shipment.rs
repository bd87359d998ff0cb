//! Values on their way to a client: with a call that is handed back, or in answer to a fetch.

use std::collections::HashSet;

use hither_calls::travel::Encoding;
use hither_commands::{Budget, Error, reply_entry};
use hither_limits::{
    KEY_BYTES, KEYSPACES,
    placement::{FETCHED_KEYS, SHIPPED_BYTES},
};
use hither_resp::{Args, OwnedArgs, Writer, parse_integer};
use hither_store::{Kind, Transaction};

/// About the bytes of an entry apart from its key and its value.
const ENTRY_BYTES: usize = 64;
const LOOKUP_NS: usize = 300;

/// The keys that an attempt had read when it was stopped, each with its keyspace.
#[derive(Default)]
pub(crate) struct ReadKeys {
    keyspaces: Vec<usize>,
    keys: OwnedArgs,
}

impl ReadKeys {
    /// As many as may be shipped. There are none if the attempt has read a whole keyspace.
    pub fn of(transaction: &Transaction) -> Option<Self> {
        let (mut read, mut seen, mut hashed_bytes) = (Self::default(), HashSet::new(), 0);
        for (keyspace, key) in transaction.keys_read()?.take(FETCHED_KEYS) {
            // Nothing here can yield, so a key that was read again and again counts each time.
            hashed_bytes += key.len();
            if hashed_bytes > SHIPPED_BYTES / 4 {
                break;
            }
            if seen.insert((keyspace, key)) {
                read.keyspaces.push(keyspace);
                read.keys.push(key);
            }
        }
        Some(read)
    }
}

pub(crate) fn keyspace(word: &[u8]) -> Result<usize, Error> {
    let number = parse_integer(word).ok_or_else(Error::not_integer)?;
    let number = usize::try_from(number).ok().filter(|&it| it < KEYSPACES);
    number.ok_or_else(|| Error::new("ERR DB index is out of range"))
}

/// Whether `word` names the life of the arena that the transaction is reading.
pub(crate) fn is_same_life(transaction: &Transaction, word: &[u8]) -> Result<bool, Error> {
    let life = parse_integer(word).ok_or_else(Error::not_integer)?;
    Ok(life as u64 == transaction.store().life())
}

/// Ends a hand-back with the time, the clock and the first `most` of the keys that were read or
/// declared, as far as they fit. Returns false if one of them cannot travel.
pub(crate) async fn ship(
    transaction: &mut Transaction,
    read: &ReadKeys,
    declared: Args<'_>,
    most: usize,
    out: &mut Writer,
) -> bool {
    out.integer(transaction.now_ms() as i64);
    out.integer(transaction.clock() as i64);
    let (selected, read_keys) = (transaction.keyspace(), read.keys.args());
    let (mut room_bytes, mut chosen) = (SHIPPED_BYTES, Vec::new());
    for index in 0..FETCHED_KEYS.min(read_keys.len() + declared.len()) {
        let (keyspace, key) = match read_keys.get(index) {
            Some(key) => (read.keyspaces[index], key),
            None => (selected, declared.at(index - read_keys.len())),
        };
        transaction.select(keyspace);
        let found = transaction.versioned(key);
        transaction.select(selected);
        let entry = found.map(|(_, entry)| entry);
        if Encoding::of(entry) == Encoding::Stays {
            return false;
        }
        let bytes = ENTRY_BYTES + key.len() + entry.map_or(0, |entry| entry.len());
        if chosen.len() < most && bytes <= room_bytes {
            room_bytes -= bytes;
            chosen.push((keyspace, key, found));
        }
        transaction.pace(LOOKUP_NS + key.len().min(KEY_BYTES)).await;
    }
    out.array(chosen.len());
    for (keyspace, key, found) in chosen {
        let copied_bytes = write_entry(transaction, keyspace, key, found, out);
        transaction.pace(LOOKUP_NS + copied_bytes / 4).await;
    }
    true
}

/// The body of `PLACEMENT FETCH life db key...`.
pub(crate) async fn fetch(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Result<(), Error> {
    let (keyspace, keys) = (keyspace(args.at(3))?, args.skip(4));
    if keys.len() > FETCHED_KEYS {
        let text = format!("ERR a fetch can name at most {FETCHED_KEYS} keys");
        return Err(Error::new(text));
    }
    if !is_same_life(transaction, args.at(2))? {
        out.null();
        return Ok(());
    }
    let (mut budget, selected) = (Budget::new(out), transaction.keyspace());
    out.array(3);
    out.integer(transaction.now_ms() as i64);
    out.integer(transaction.clock() as i64);
    out.array(keys.len());
    transaction.select(keyspace);
    if keys.len() > 1 {
        transaction.prefetch(keys);
    }
    for key in keys {
        if key.len() > KEY_BYTES {
            return Err(hither_store::Error::KeyTooLong.into());
        }
        let found = transaction.versioned(key);
        let copied_bytes = write_entry(transaction, keyspace, key, found, out);
        budget.cover(transaction, out, 0)?;
        transaction.pace(LOOKUP_NS + copied_bytes / 4).await;
    }
    transaction.select(selected);
    Ok(())
}

/// Writes `[db, key, version, encoding, deadline, value]`, and returns the bytes that it copied.
fn write_entry(
    transaction: &mut Transaction,
    keyspace: usize,
    key: &[u8],
    found: Option<(u64, hither_store::Entry)>,
    out: &mut Writer,
) -> usize {
    let (version, entry) = found.unzip();
    let (encoding, before_bytes) = (Encoding::of(entry), out.held_bytes());
    out.array(6);
    out.integer(keyspace as i64);
    out.bulk(key);
    out.integer(version.unwrap_or(0) as i64);
    out.integer(encoding.number());
    let deadline_ms = entry.map_or_else(
        || transaction.lapsed_deadline_ms(key),
        |it| it.deadline_ms(),
    );
    out.integer(deadline_ms.unwrap_or(0) as i64);
    match (encoding, entry) {
        (Encoding::Value(Kind::String), _) => reply_entry(transaction, entry, out),

        (Encoding::Value(_), Some(entry)) => out.bulk(transaction.bytes(entry)),
        _ => out.null(),
    }
    out.held_bytes().saturating_sub(before_bytes)
}
