mod lifetimes;
mod model;

use crate::{Collection, Error, Kind, Transaction, Value, block_on};

pub(super) const KINDS: [Kind; 4] = [Kind::Hash, Kind::Set, Kind::SortedSet, Kind::List];
pub(super) type Pairs = Vec<(Vec<u8>, Vec<u8>)>;

/// Every member with its value or the bytes of its score: in order if the kind has one, else sorted.
pub(super) fn pairs(transaction: &Transaction, collection: &Collection) -> Pairs {
    let mut items = collection.items(0..collection.len());
    let mut pairs: Pairs = std::iter::from_fn(|| items.next(transaction))
        .map(|item| pair(transaction, collection.kind(), item))
        .collect();
    if matches!(collection.kind(), Kind::Hash | Kind::Set) {
        pairs.sort();
    }
    pairs
}

fn pair(transaction: &Transaction, kind: Kind, item: crate::Item) -> (Vec<u8>, Vec<u8>) {
    let value = match kind {
        Kind::SortedSet => item.score(transaction).to_le_bytes().to_vec(),
        _ => item.value(transaction).to_vec(),
    };
    (item.member(transaction).to_vec(), value)
}

/// Opens the collection at `key`, changes it and saves it.
pub(super) fn change(
    transaction: &mut Transaction,
    key: &[u8],
    kind: Kind,
    body: impl FnOnce(&mut Transaction, &mut Collection) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut collection = transaction.collection(key, kind).unwrap();
    body(transaction, &mut collection)?;
    transaction.save(key, collection)
}

/// Adds a member for each number, with about `bytes` of value where the kind has values.
pub(super) fn add(
    transaction: &mut Transaction,
    key: &[u8],
    kind: Kind,
    numbers: impl IntoIterator<Item = u32>,
    bytes: usize,
) -> Result<(), Error> {
    change(transaction, key, kind, |transaction, collection| {
        for number in numbers {
            let member = format!("member:{number:09}").into_bytes();
            let bytes = [&member[7..], &vec![b'.'; bytes]].concat();
            let value: Value<'_> = block_on(transaction.value(&bytes))?;
            match kind {
                Kind::Hash => drop(collection.put(transaction, &member, value)?),
                Kind::Set => drop(collection.add(transaction, &member)?),
                Kind::List => collection.insert(transaction, collection.len(), value)?,
                _ => drop(collection.put_score(transaction, &member, number.into())?),
            }
        }
        Ok(())
    })
}
