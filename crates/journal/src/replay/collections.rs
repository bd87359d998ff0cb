//! Replaying hashes, sets, sorted sets and lists, a bounded batch of edits at a time.

use hither_limits::KIB;
use hither_store::{Collection, Kind, Transaction, block_on};

use super::{Failure, Replay};
use crate::format::{Edit, Input, Name};

const BATCH_BYTES: usize = 256 * KIB;

impl Replay {
    /// Applies the edits that come next in `input`.
    pub(super) fn put_collection(
        &mut self,
        name: &Name,
        (kind, deadline_ms): (Kind, Option<u64>),
        edited_in: Option<u64>,
        input: &mut Input<'_>,
    ) -> Result<(), Failure> {
        let (keyspace, key) = (name.0, &name.1);
        let mut is_wanted = !edited_in.is_some_and(|version| self.has_edits(name, version));
        if edited_in.is_none() {
            self.forget_saved(keyspace, key);
        }
        let (mut edits, mut is_first, mut is_last) = (Vec::new(), true, false);
        while !is_last {
            is_last = read_batch(input, &mut edits)?;
            is_wanted = is_wanted
                && self.transact(keyspace, |transaction| {
                    let mut collection = match transaction.collection(key, kind) {
                        _ if is_first && edited_in.is_none() => Collection::new(kind),
                        Ok(collection) if !(is_first && collection.is_empty()) => collection,
                        _ => return Ok(false),
                    };
                    for edit in &edits {
                        apply(transaction, &mut collection, edit)?;
                    }
                    collection.set_deadline_ms(deadline_ms);
                    transaction.save(key, collection).map(|()| true)
                })?;
            is_first = false;
        }
        Ok(())
    }
}

/// Returns whether the collection's edits end with these.
fn read_batch(input: &mut Input<'_>, edits: &mut Vec<Edit>) -> Result<bool, Failure> {
    edits.clear();
    let mut held_bytes = 0;
    while held_bytes < BATCH_BYTES {
        let Some(edit) = Edit::read(input)? else {
            return Ok(true);
        };
        held_bytes += edit.held_bytes();
        edits.push(edit);
    }
    Ok(false)
}

/// An edit that does not fit was meant for an earlier value of the key, and is left out.
fn apply(
    transaction: &mut Transaction,
    collection: &mut Collection,
    edit: &Edit,
) -> Result<(), hither_store::Error> {
    let length = collection.len();
    match (collection.kind(), edit) {
        (Kind::Hash, Edit::Field(field, value)) => {
            let value = block_on(transaction.value(value))?;
            collection.put(transaction, field, value).map(drop)
        }
        (Kind::Set, Edit::Member(member)) => collection.add(transaction, member).map(drop),
        (Kind::SortedSet, Edit::Score(member, score)) => {
            collection.put_score(transaction, member, *score).map(drop)
        }
        (Kind::Hash | Kind::Set | Kind::SortedSet, Edit::Remove(member)) => {
            collection.remove(transaction, member).map(drop)
        }
        (Kind::List, Edit::Insert(index, value)) if *index <= length => {
            let value = block_on(transaction.value(value))?;
            collection.insert(transaction, *index, value)
        }
        (Kind::List, Edit::Replace(index, value)) if *index < length => {
            let value = block_on(transaction.value(value))?;
            collection.replace(transaction, *index, value)
        }
        (Kind::List | Kind::SortedSet, &Edit::RemoveRange(index, count))
            if index.saturating_add(count) <= length =>
        {
            block_on(collection.remove_range(transaction, index..index + count))
        }
        _ => Ok(()),
    }
}
