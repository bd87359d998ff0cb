//! Ways in which something that the disk does not have could pass for saved.

use std::{
    fs::File,
    os::unix::fs::FileExt,
    pin::pin,
    sync::Arc,
    task::{Context, Waker},
};

use hither_limits::MIB;
use hither_store::{Mode, Transaction, block_on};

use super::{
    rig::{Rig, read},
    steps::fail_from_now,
    workload::put,
};
use crate::{Library, Policy};

#[test]
fn a_reader_that_steps_back_after_a_fault_still_owes_what_it_has_shown() {
    let mut rig = Rig::new(Policy::Always);
    let store = rig.add("shop", MIB);
    let look = |reader: &mut Transaction| {
        reader.let_go();
        block_on(reader.begin(Mode::ReadOnly));
        reader.get(b"key").map(|it| reader.bytes(it).to_vec())
    };
    put(&store, "key", "saved").unwrap();
    rig.journal.flush().unwrap();
    put(&store, "key", "unsaved").unwrap();
    let (ledger, mut reader) = (&rig.tenants["shop"].ledger, Transaction::new(store));
    assert_eq!(look(&mut reader).unwrap(), b"unsaved");

    fail_from_now(&rig, true);
    rig.journal.flush().unwrap_err();
    assert_eq!(look(&mut reader).unwrap(), b"saved");
    assert!(!ledger.is_synced(reader.seen_version()));
    reader.forget_shown();
    assert!(ledger.is_synced(reader.seen_version()));
}

#[test]
fn a_clock_that_a_client_has_wiped_ends_no_wait_for_the_disk() {
    let mut rig = Rig::new(Policy::Always);
    rig.add("shop", MIB);
    rig.journal.flush().unwrap();
    // Only a store that the rig has loaded keeps its file.
    let rig = Rig::start(rig.disk.clone(), Policy::Always).unwrap();
    let store = rig.tenants["shop"].store.clone();
    put(&store, "key", "copied").unwrap();
    rig.journal.copy().unwrap();
    put(&store, "key", "lost").unwrap();
    let version = store.version();
    let arena = File::from(store.file().unwrap().try_clone_to_owned().unwrap());
    // The header's second line has the clock. Damage to the first would show at once.
    arena.write_all_at(&[0; 64], 64).unwrap();
    assert_eq!((store.version(), store.is_corrupt()), (0, false));

    let mut wait = pin!(rig.tenants["shop"].ledger.sync(version, 0));
    let first_look = wait.as_mut().poll(&mut Context::from_waker(Waker::noop()));
    assert!(first_look.is_pending());
    rig.journal.flush().unwrap();
    block_on(wait).unwrap_err();
}

#[test]
fn a_change_to_a_catalog_that_only_a_snapshot_saw_can_be_taken_back() {
    let mut rig = Rig::new(Policy::EverySecond);
    rig.add("shop", MIB);
    rig.journal.flush().unwrap();
    let shop = &rig.tenants["shop"];
    let original = shop.catalog.0.lock().clone().unwrap();
    let mut changed = original.clone();
    changed.profile.weight += 1;
    let (hash, source) = ([1; 32], Arc::new(b"code"));
    (changed.libraries).insert("brief".into(), Library { hash, source });

    // The owner announces a change after making it, and a snapshot may come in between.
    *shop.catalog.0.lock() = Some(changed);
    rig.journal.make_snapshot(&mut || {}).unwrap();
    *shop.catalog.0.lock() = Some(original.clone());
    shop.ledger.catalog_changed();
    rig.journal.flush().unwrap();
    let (saved, _) = read(&rig.disk).unwrap().remove("shop").unwrap();
    assert_eq!(
        (saved.profile, saved.libraries.len()),
        (original.profile, 0)
    );
}
