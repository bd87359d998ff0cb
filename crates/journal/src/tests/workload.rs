//! Random transactions of every kind, and a way to compare stores that owes nothing to the journal.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use fastrand::Rng;
use hither_store::{Collection, Error, Kind, Mode, Piece, Store, Transaction, block_on};

pub const KEYSPACES: usize = 3;
/// No test's clock gets this far. Keys with earlier deadlines come and go by themselves.
const FAR_MS: u64 = 1 << 50;
const KINDS: [Kind; 4] = [Kind::Hash, Kind::Set, Kind::SortedSet, Kind::List];

/// Runs `body` as the server would.
pub fn run(
    store: &Arc<Store>,
    mut body: impl FnMut(&mut Transaction) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut transaction = Transaction::new(store.latest());
    loop {
        block_on(transaction.begin(Mode::ReadWrite));
        match body(&mut transaction).and_then(|()| block_on(transaction.commit())) {
            Err(error) if block_on(transaction.retry(error)) => {}
            result => return result,
        }
    }
}

pub fn put(store: &Arc<Store>, key: &str, value: impl AsRef<[u8]>) -> Result<(), Error> {
    run(store, |it| {
        block_on(it.put(key.as_bytes(), value.as_ref(), None))
    })
}

pub fn get(store: &Arc<Store>, key: &str) -> Option<Vec<u8>> {
    let mut transaction = Transaction::new(store.latest());
    block_on(transaction.begin(Mode::ReadOnly));
    (transaction.get(key.as_bytes())).map(|entry| transaction.bytes(entry).to_vec())
}

/// A hash of every key that is there to stay, with its kind, deadline and contents.
pub fn digest(store: &Arc<Store>) -> u64 {
    let (mut transaction, mut all) = (Transaction::new(store.latest()), BTreeMap::new());
    block_on(transaction.begin(Mode::ReadOnly));
    for keyspace in 0..KEYSPACES {
        transaction.select(keyspace);
        let (mut found, mut cursor) = (Vec::new(), None);
        while cursor != Some(0) {
            let visit = |key: &[u8], entry| found.push((key.to_vec(), entry));
            cursor = Some(transaction.scan(cursor.unwrap_or(0), 256, visit));
        }
        for (key, entry) in found
            .into_iter()
            .filter(|it| it.1.deadline_ms().is_none_or(|it| it >= FAR_MS))
        {
            let mut parts = Vec::new();
            match Collection::of(&transaction, entry) {
                None => parts.push([crc32fast::hash(transaction.bytes(entry)); 2]),
                Some(collection) => {
                    let mut items = collection.items(0..collection.len());
                    while let Some(item) = items.next(&transaction) {
                        parts.push(
                            [item.member(&transaction), item.value(&transaction)]
                                .map(crc32fast::hash),
                        );
                    }
                }
            }
            if entry.kind() != Kind::List {
                parts.sort();
            }
            all.insert(
                (keyspace, key),
                (entry.kind() as u8, entry.deadline_ms(), parts),
            );
        }
    }
    let mut hasher = DefaultHasher::new();
    all.hash(&mut hasher);
    hasher.finish()
}

/// One to three changes, which follow from `seed`.
pub fn change(transaction: &mut Transaction, seed: u64, largest_bytes: usize) -> Result<(), Error> {
    let random = &mut Rng::with_seed(seed);
    for _ in 0..random.usize(1..=3) {
        transaction.select(random.usize(..KEYSPACES));
        let (key, other) = (&[b'a' + random.u8(..5)][..], &[b'a' + random.u8(..5)][..]);
        let deadline_ms = match random.u8(..12) {
            0 => Some(transaction.now_ms() + random.u64(1..20)),
            1 | 2 => Some(FAR_MS + random.u64(..1000)),
            _ => None,
        };
        match (random.u8(..100), transaction.get(key)) {
            (0, _) => transaction.flush()?,
            (1..6, _) => transaction.delete(key)?,
            (6..12, _) => {
                block_on(transaction.put(key, &bytes(random, largest_bytes), deadline_ms))?
            }
            (12..20, Some(entry)) => transaction.put_entry(key, entry, deadline_ms)?,
            (20..24, Some(entry)) if key != other => {
                transaction.put_entry(other, entry, entry.deadline_ms())?;
                transaction.delete(key)?;
            }
            (24..28, Some(entry)) if key != other => {
                block_on(transaction.copy_entry(other, entry, None))?
            }
            (_, Some(entry)) if entry.kind() == Kind::String => {
                let more = bytes(random, 20_000);
                let pieces = [Piece::Stored(entry, 0..entry.len()), Piece::Bytes(&more)];
                block_on(transaction.put_pieces(key, &pieces, entry.deadline_ms()))?;
            }
            (_, entry) => {
                let kind = entry.map_or(KINDS[random.usize(..4)], |it| it.kind());
                let mut collection = transaction.collection(key, kind).unwrap();
                let count = if entry.is_none() && random.u8(..4) > 0 {
                    400
                } else {
                    3
                };
                (0..count).try_for_each(|_| edit(transaction, &mut collection, random))?;
                transaction.save(key, collection)?;
            }
        }
    }
    Ok(())
}

fn bytes(random: &mut Rng, largest_bytes: usize) -> Vec<u8> {
    let length = [
        random.usize(..50),
        random.usize(largest_bytes / 2..largest_bytes),
    ][random.usize(..2)];
    // Runs of zeros look like sectors that were never written.
    let mut bytes = vec![0; length];
    random.fill(&mut bytes[..length / 2]);
    bytes
}

fn edit(
    transaction: &mut Transaction,
    collection: &mut Collection,
    random: &mut Rng,
) -> Result<(), Error> {
    let (member, length) = (random.u16(..1000).to_le_bytes(), collection.len());
    let largest_bytes = if random.u8(..) == 0 { 40_000 } else { 20 };
    let content = bytes(random, largest_bytes);
    let (value, index) = (
        block_on(transaction.value(&content))?,
        random.usize(..length.max(1)),
    );
    match (collection.kind(), random.u8(..10)) {
        (Kind::List | Kind::SortedSet, 0) if length > 0 => {
            block_on(collection.remove_range(transaction, index..length.min(index + 2)))
        }
        (Kind::List, 1) if length > 0 => collection.replace(transaction, index, value),
        (Kind::List, _) => collection.insert(transaction, random.usize(..=length), value),
        (_, 1 | 2) => collection.remove(transaction, &member).map(drop),
        (Kind::Hash, _) => collection.put(transaction, &member, value).map(drop),
        (Kind::SortedSet, _) => collection
            .put_score(transaction, &member, random.i8(..).into())
            .map(drop),
        _ => collection.add(transaction, &member).map(drop),
    }
}
