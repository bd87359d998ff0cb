//! What single steps of the journal cost, hold back and show.

use std::{sync::Arc, thread, time::Duration};

use hither_limits::{KIB, MIB, journal::COPY_LAG_MS};
use hither_store::{Error, Eviction, Kind, Mode, Piece, Transaction, Value, block_on};

use super::{
    rig::{Rig, read},
    workload::{digest, get, put, run},
};
use crate::{BackupWriter, Disk, Policy, Saved};

pub fn fail_from_now(rig: &Rig, is_only_full: bool) {
    let state = &mut *rig.disk.state();
    (state.failing, state.is_only_full) = (state.operations..usize::MAX, is_only_full);
}

#[test]
fn a_thousand_tenants_share_each_sync() {
    let mut rig = Rig::new(Policy::Always);
    let stores: Vec<_> = (0..1000).map(|it| rig.add(&it.to_string(), MIB)).collect();
    stores
        .iter()
        .for_each(|store| put(store, "key", "value").unwrap());
    let syncs = || rig.disk.state().syncs;
    let before = syncs();
    rig.journal.flush().unwrap();
    assert_eq!(syncs(), before + 1);
    assert!(
        rig.tenants
            .values()
            .all(|it| it.ledger.is_synced(it.store.version()))
    );
    rig.journal.make_snapshot(&mut || {}).unwrap();
    assert!(syncs() <= before + 5);
    assert_eq!(Saved::in_directory(&rig.disk).unwrap().tenants.len(), 1000);
}

#[test]
fn a_small_change_to_a_large_value_is_logged_small() {
    let mut rig = Rig::new(Policy::EverySecond);
    let store = rig.add("shop", 64 * MIB);
    let push = |transaction: &mut Transaction, count| {
        let mut list = transaction.collection(b"list", Kind::List).unwrap();
        (0..count)
            .try_for_each(|_| list.insert(transaction, 0, Value::small(b"element").unwrap()))?;
        transaction.save(b"list", list)
    };
    let append = |transaction: &mut Transaction| {
        let entry = transaction.get(b"string").unwrap();
        block_on(transaction.put_pieces(
            b"string",
            &[Piece::Stored(entry, 0..entry.len()), Piece::Zeros(9)],
            None,
        ))
    };
    put(&store, "string", vec![1; MIB]).unwrap();
    run(&store, |it| push(it, 10_000).and_then(|()| append(it))).unwrap();
    rig.journal.flush().unwrap();
    let before = rig.journal.status().log_bytes;
    run(&store, |it| push(it, 1).and_then(|()| append(it))).unwrap();
    for key in [&b"list"[..], b"string"] {
        run(&store, |it| {
            it.get(key)
                .map_or(Ok(()), |entry| it.put_entry(key, entry, Some(1 << 60)))
        })
        .unwrap();
    }
    rig.journal.flush().unwrap();
    assert!(rig.journal.status().log_bytes < before + 200);
    assert_eq!(
        digest(read(&rig.disk).unwrap()["shop"].1.loading.store()),
        digest(&store)
    );
}

#[test]
fn copies_of_a_large_value_share_its_memory_again() {
    let mut rig = Rig::new(Policy::EverySecond);
    let store = rig.add("shop", 2 * MIB);
    put(&store, "first", vec![1; MIB]).unwrap();
    for key in 0..20 {
        run(&store, |it| {
            it.get(b"first")
                .map_or(Ok(()), |entry| it.put_entry(&[key], entry, None))
        })
        .unwrap();
    }
    rig.journal.flush().unwrap();
    let loaded = read(&rig.disk).unwrap().remove("shop").unwrap().1.loading;
    block_on(Transaction::new(loaded.store().clone()).tidy(false)).unwrap();
    assert!(loaded.store().usage().used_bytes < 2 * MIB);
    assert_eq!(digest(loaded.store()), digest(&store));
}

#[test]
fn a_full_disk_refuses_writes_and_hides_the_unsaved_until_there_is_room() {
    let mut rig = Rig::new(Policy::Always);
    let store = rig.add("shop", MIB);
    put(&store, "key", "saved").unwrap();
    rig.journal.flush().unwrap();
    put(&store, "key", "unsaved").unwrap();
    let (ledger, version) = (&rig.tenants["shop"].ledger, store.version());
    fail_from_now(&rig, true);
    rig.journal.flush().unwrap_err();
    block_on(ledger.sync(version, 0)).unwrap_err();
    assert_eq!(put(&store, "other", "refused"), Err(Error::Unsaved));
    block_on(Transaction::new(store.clone()).tidy(true)).unwrap();
    assert_eq!(get(&store, "key").unwrap(), b"saved");

    rig.disk.state().failing = 0..0;
    rig.journal.flush().unwrap();
    assert!(ledger.is_synced(version) && rig.journal.fault().is_none());
    assert_eq!(
        (get(&store, "key").unwrap(), get(&store, "other")),
        (b"unsaved".to_vec(), None)
    );
    put(&store, "other", "taken").unwrap();
}

#[test]
fn a_failed_sync_is_never_tried_again() {
    let mut rig = Rig::new(Policy::EverySecond);
    let store = rig.add("shop", MIB);
    put(&store, "key", "value").unwrap();
    rig.journal.copy().unwrap();
    fail_from_now(&rig, false);
    rig.journal.sync().unwrap_err();
    rig.disk.state().failing = 0..0;
    assert!(rig.journal.flush().is_err() && rig.journal.make_snapshot(&mut || {}).is_err());
    assert!(!rig.tenants["shop"].ledger.is_synced(store.version()));
    assert_eq!(put(&store, "other", "refused"), Err(Error::Unsaved));
    assert_eq!(get(&store, "key").unwrap(), b"value");
}

#[test]
fn a_journal_that_falls_behind_delays_that_tenant_alone() {
    let mut rig = Rig::new(Policy::Never);
    let [slow, other] = ["slow", "other"].map(|name| rig.add(name, MIB));
    (0..2).for_each(|_| assert!(!rig.journal.copy().unwrap()));
    put(&slow, "key", "first").unwrap();
    thread::sleep(Duration::from_millis(2 * COPY_LAG_MS));
    rig.journal.regulate();
    thread::scope(|scope| {
        let writer = scope.spawn(|| put(&slow, "key", "second"));
        put(&other, "key", "value").unwrap();
        thread::sleep(Duration::from_millis(50));
        assert_eq!(get(&slow, "key").unwrap(), b"first");
        while !writer.is_finished() {
            rig.journal.copy().unwrap();
            rig.journal.regulate();
        }
        writer.join().unwrap().unwrap();
    });
}

#[test]
fn what_the_journal_holds_back_is_neither_a_shortage_nor_a_reason_to_evict() {
    for eviction in [Eviction::Never, Eviction::AllKeys] {
        let mut rig = Rig::new(Policy::Always);
        let store = rig.add("shop", 2 * MIB);
        store.set_eviction(eviction);
        put(&store, "bystander", "value").unwrap();
        let overwrite =
            |key: &str| (0..300).try_for_each(|round| put(&store, key, [round as u8; 30 * KIB]));
        thread::scope(|scope| {
            let writers = ["a", "b", "c"].map(|key| scope.spawn(move || overwrite(key)));
            while !writers.iter().all(|it| it.is_finished()) {
                thread::sleep(Duration::from_millis(20));
                rig.journal.flush().unwrap();
            }
            writers
                .into_iter()
                .for_each(|it| it.join().unwrap().unwrap());
        });
        assert_eq!(store.removed_keys(), (0, 0));
    }
}

#[test]
fn evicted_keys_stay_evicted() {
    let mut rig = Rig::new(Policy::Never);
    let store = rig.add("cache", MIB);
    store.set_eviction(Eviction::AllKeys);
    rig.journal.start().unwrap();
    (0..3000).for_each(|key| put(&store, &key.to_string(), [1; KIB]).unwrap());
    rig.journal.flush().unwrap();
    assert!(store.removed_keys().1 > 1000);
    assert_eq!(
        digest(read(&rig.disk).unwrap()["cache"].1.loading.store()),
        digest(&store)
    );
}

#[test]
fn a_backup_shows_one_commit_however_much_is_written_meanwhile() {
    let mut rig = Rig::new(Policy::Never);
    let store = rig.add("shop", 64 * MIB);
    let set_all = |round: u32| {
        run(&store, |it| {
            (0..3000u32)
                .try_for_each(|key| it.put_buffered(&key.to_le_bytes(), &round.to_le_bytes(), None))
        })
    };
    set_all(0).unwrap();
    rig.journal.start().unwrap();
    thread::scope(|scope| {
        let writer = scope.spawn(|| (1..60).try_for_each(set_all));
        while !writer.is_finished() {
            let file = rig.disk.create("backup").unwrap();
            let mut backup = BackupWriter::new(Arc::clone(&file), "backup".to_owned()).unwrap();
            assert_eq!(backup.add(&Default::default(), &store).unwrap(), 3000);
            backup.finish().unwrap();
            let saved = Saved::in_backup(file, "backup".to_owned()).unwrap();
            let loaded = saved.load(&saved.tenants[0], &super::rig::room()).unwrap();
            let mut reader = Transaction::new(loaded.loading.store().clone());
            block_on(reader.begin(Mode::ReadOnly));
            let mut value = |key: u32| {
                reader
                    .get(&key.to_le_bytes())
                    .map(|it| reader.bytes(it).to_vec())
            };
            let first = value(0).unwrap();
            assert!((1..3000).all(|key| value(key).unwrap() == first));
        }
    });
}
