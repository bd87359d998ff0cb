//! The memory of trees: when it is taken, and that it all comes back.

use hither_limits::{KIB, MIB};

use super::{KINDS, add, change, pairs};
use crate::{Error, Eviction, Kind, Mode, Transaction, block_on, tests::Fixture};

type End = fn(&mut Transaction) -> Result<(), Error>;

fn length(fixture: &Fixture, key: &[u8], kind: Kind) -> usize {
    fixture
        .begin(Mode::ReadOnly)
        .collection(key, kind)
        .unwrap()
        .len()
}

#[test]
fn a_tree_goes_with_its_key_however_that_goes() {
    let ends: [End; 4] = [
        |it| it.delete(b"key"),
        |it| it.put_buffered(b"key", b"string", None),
        Transaction::flush,
        |it| {
            it.get(b"key").map_or(Ok(()), |entry| {
                it.put_entry(b"key", entry, Some(it.now_ms() + 5))
            })
        },
    ];
    for (kind, end) in KINDS
        .into_iter()
        .flat_map(|kind| ends.map(|end| (kind, end)))
    {
        let fixture = Fixture::new(64 * MIB, 1);
        fixture
            .run(|it| add(it, b"key", kind, 0..40_000, 20))
            .unwrap();
        assert!(fixture.store.usage().used_bytes > 700 * KIB);
        fixture.run(end).unwrap();
        fixture.advance(10);
        fixture.tidy();
        assert!(fixture.blocks() < 10, "{kind:?}");
    }
}

#[test]
fn a_tree_outlives_a_flushed_keyspace_that_it_left() {
    let fixture = Fixture::new(64 * MIB, 1);
    fixture
        .run(|it| add(it, b"key", Kind::Hash, 0..5000, 20))
        .unwrap();
    let move_out = |it: &mut Transaction| {
        add(it, b"key", Kind::Hash, 5000..5100, 20)?;
        let entry = it.get(b"key").unwrap();
        it.flush()?;
        it.select(1);
        it.put_entry(b"moved", entry, None)
    };
    fixture.run(move_out).unwrap();
    // The newer record is freed first, while the older one waits with its keyspace.
    let mut transaction = fixture.begin(Mode::ReadWrite);
    transaction.select(1);
    assert_eq!(
        transaction.collection(b"moved", Kind::Hash).unwrap().len(),
        5100
    );
    transaction.delete(b"moved").unwrap();
    block_on(transaction.commit()).unwrap();
    drop(transaction);
    fixture.tidy();
    assert!(fixture.blocks() < 10);
}

#[test]
fn a_full_tenant_cannot_add_members_and_can_remove_them() {
    for kind in KINDS {
        let fixture = Fixture::new(2 * MIB, 1);
        let grow =
            |batch: u32| fixture.run(|it| add(it, b"key", kind, batch * 50..(batch + 1) * 50, 30));
        let full = (0..).find(|&batch| grow(batch).is_err()).unwrap();
        assert_eq!(grow(full), Err(Error::OutOfMemory));
        assert_eq!(length(&fixture, b"key", kind), full as usize * 50);
        assert!(fixture.store.usage().used_bytes > MIB);
        fixture.tidy();
        for _ in 0..full * 40 {
            fixture
                .run(|it| change(it, b"key", kind, |it, all| all.remove_at(it, all.len() / 3)))
                .unwrap();
        }
        assert_eq!(grow(full), Ok(()));
        fixture.tidy();
    }
}

#[test]
fn eviction_counts_a_whole_tree() {
    let fixture = Fixture::new(8 * MIB, 1);
    fixture.store.set_eviction(Eviction::AllKeys);
    for key in 0..100u32 {
        fixture
            .run(|it| add(it, &key.to_le_bytes(), Kind::Hash, 0..2000, 50))
            .unwrap();
        assert!(fixture.count() > u64::from(key.min(20)));
    }
    fixture.tidy();
}

#[test]
fn many_commands_on_one_tree_hold_little_private_memory() {
    let fixture = Fixture::new(64 * MIB, 1);
    fixture
        .run(|it| add(it, b"key", Kind::SortedSet, 0..3000, 0))
        .unwrap();
    let mut transaction = fixture.begin(Mode::ReadWrite);
    let outer = transaction.savepoint();
    for number in 3000..8000 {
        let savepoint = transaction.savepoint();
        add(&mut transaction, b"key", Kind::SortedSet, [number], 0).unwrap();
        transaction.keep(savepoint);
    }
    assert!(transaction.nodes().drafts.held_bytes() < 2 * MIB);
    block_on(transaction.rewind(outer));
    assert_eq!(
        transaction
            .collection(b"key", Kind::SortedSet)
            .unwrap()
            .len(),
        3000
    );
}

#[test]
fn two_writers_of_one_tree_conflict() {
    let fixture = Fixture::new(64 * MIB, 1);
    fixture
        .run(|it| add(it, b"key", Kind::Set, 0..3000, 0))
        .unwrap();
    let mut late = fixture.begin(Mode::ReadWrite);
    add(&mut late, b"key", Kind::Set, [3001], 0).unwrap();
    fixture
        .run(|it| add(it, b"key", Kind::Set, [3002], 0))
        .unwrap();
    assert_eq!(block_on(late.commit()), Err(Error::Conflict));
    drop(late);
    assert_eq!(length(&fixture, b"key", Kind::Set), 3001);
    fixture.tidy();
}

#[test]
fn members_with_one_hash_are_found_in_neighbouring_leaves() {
    let fixture = Fixture::new(64 * MIB, 1);
    let mut transaction = fixture.begin(Mode::ReadWrite);
    let mut seen = std::collections::HashMap::new();
    let members = (0u32..).map(u32::to_le_bytes);
    let twins: Vec<_> = members
        .filter_map(|it| Some([seen.insert(transaction.nodes().hash(&it), it)?, it]))
        .take(3)
        .flatten()
        .collect();
    // Each large value has a leaf to itself.
    let put_all = |it: &mut Transaction, hash: &mut crate::Collection| {
        for member in &twins {
            let bytes = member.repeat(5000);
            let value = block_on(it.value(&bytes))?;
            assert!(hash.put(it, member, value)? && !hash.put(it, member, value)?);
        }
        Ok(())
    };
    change(&mut transaction, b"key", Kind::Hash, put_all).unwrap();
    block_on(transaction.commit()).unwrap();
    let mut hash = transaction.collection(b"key", Kind::Hash).unwrap();
    let (mut cursor, mut scanned) = (0, Vec::new());
    while cursor != 0 || scanned.is_empty() {
        let mut items;
        (items, cursor) = hash.scan(&transaction, cursor);
        scanned.extend(
            std::iter::from_fn(|| items.next(&transaction))
                .map(|it| it.member(&transaction).to_vec()),
        );
    }
    for member in &twins {
        assert!(scanned.contains(&member.to_vec()));
        assert!(
            hash.find(&transaction, member).unwrap().value(&transaction) == member.repeat(5000)
        );
        assert!(hash.remove(&mut transaction, member).unwrap());
    }
    assert_eq!(pairs(&transaction, &hash), []);
    drop(transaction);
    fixture.tidy();
}

#[test]
fn slabs_that_deleted_trees_left_sparse_are_emptied() {
    let fixture = Fixture::new(64 * MIB, 1);
    // Lists that grow in turn have their leaves side by side.
    for (batch, key) in (0..100).flat_map(|batch| (0..10u8).map(move |key| (batch, key))) {
        fixture
            .run(|it| add(it, &[key], Kind::List, batch * 100..(batch + 1) * 100, 90))
            .unwrap();
    }
    let contents = || {
        let mut transaction = fixture.begin(Mode::ReadOnly);
        let list = transaction.collection(&[0], Kind::List).unwrap();
        pairs(&transaction, &list)
    };
    let (before, full_bytes) = (contents(), fixture.store.usage().used_bytes);
    (1..10u8).for_each(|key| fixture.delete([key]));
    fixture.tidy();
    let left_bytes = fixture.store.usage().used_bytes;
    assert!(left_bytes < full_bytes / 6, "{left_bytes} of {full_bytes}");
    assert!(contents() == before);
}
