//! Values read and built where they lie.

use std::thread;

use hither_limits::{GIB, PINS};

use super::{fixtures::*, wire::audit};

/// Writes and deletes enough values of every size to reuse whatever memory is free.
fn reuse_memory(store: &Store) {
    for round in 0..8 {
        for size in SIZES {
            store.put([round], vec![0xee; size]).unwrap();
        }
    }
    for round in 0..8 {
        store.delete([round]).unwrap();
    }
}

#[test]
fn a_view_outlasts_whatever_happens_to_its_key() {
    let site = Site::new();
    let (store, mut remote) = (site.attach(), site.remote());
    let mut views = Vec::new();
    for change in ["SET key other", "APPEND key more", "DEL key", "FLUSHALL"] {
        for size in SIZES {
            store.put("key", pattern(size)).unwrap();
            views.push((size, store.view("key").unwrap().unwrap()));
            run(&mut remote, change);
        }
        reuse_memory(&store);
    }
    audit(&site);
    drop(store);
    reuse_memory(&site.attach());
    // Another thread may read and drop them.
    let check = move || views.iter().all(|(size, view)| **view == pattern(*size));
    assert!(thread::spawn(check).join().unwrap());
    site.await_clients(0);
    eventually("the memory is back", || site.data_bytes() < MIB);
    audit(&site);
}

#[test]
fn views_of_one_value_are_the_same_memory() {
    let site = Site::new();
    let store = site.attach();
    for size in [100, MIB] {
        store.put("key", pattern(size)).unwrap();
        let address = store.read("key", <[u8]>::as_ptr).unwrap();
        for _ in 0..2 {
            assert_eq!(store.view("key").unwrap().map(|it| it.as_ptr()), address);
        }
    }
}

#[test]
fn views_of_small_values_outlast_compaction() {
    let site = Site::with("MEMORY 16mb");
    let store = site.attach();
    let (key, value) = (u32::to_le_bytes, |number| key_times(number, 50));
    let stored = |&number: &u32| store.put(key(number), value(number)).is_ok();
    let count = (0..).take_while(stored).count() as u32;
    let view = |number| (number, store.view(key(number)).unwrap().unwrap());
    let views = Vec::from_iter((0..count).step_by(2000).map(view));
    for number in (0..count).filter(|number| number % 10 != 0) {
        store.delete(key(number)).unwrap();
    }
    // Every page still has keys, so this fits only once they have been moved together.
    for number in 0..80 {
        store.put([number], vec![0xee; 100_000]).unwrap();
    }
    assert!(views.iter().all(|(number, it)| **it == value(*number)));
    for number in (0..count).step_by(10) {
        assert_eq!(store.get(key(number)).unwrap(), Some(value(number)));
    }
    audit(&site);
}

fn key_times(number: u32, times: usize) -> Vec<u8> {
    number.to_le_bytes().repeat(times)
}

#[test]
fn the_number_of_views_is_bounded() {
    let site = Site::new();
    let store = site.attach();
    store.put("key", "value").unwrap();
    let mut views = Vec::from_iter((0..PINS).map(|_| store.view("key").unwrap()));
    assert_has(failure(store.view("key")), &format!("{PINS} views"));
    assert_eq!(read(&store, "key"), "value");
    views.swap_remove(7);
    store.view("key").unwrap();
}

#[test]
fn a_buffer_is_invisible_until_it_is_sealed() {
    let site = Site::new();
    let (store, mut remote) = (site.attach(), site.remote());
    for size in SIZES {
        store.put("key", "before").unwrap();
        let mut buffer = store.create("key", size).unwrap();
        assert!(buffer.as_ptr().addr().is_multiple_of(4096));
        buffer.copy_from_slice(&pattern(size));
        assert_eq!(text(&mut remote, "GET key"), "before");
        let view = buffer.seal().unwrap();
        assert!(remote.get("key").unwrap() == Some(pattern(size)), "{size}");
        assert_eq!(number(&mut remote, "APPEND key more"), size + 4);
        assert!(*view == pattern(size));
    }
    audit(&site);
}

#[test]
fn a_buffer_that_is_dropped_is_freed() {
    let site = Site::with("MEMORY 16mb");
    let store = site.attach();
    for _ in 0..10 {
        drop(store.create("key", 10 * MIB).unwrap());
    }
    assert!(!store.contains("key").unwrap());
    eventually("the memory is back", || site.data_bytes() < MIB);
}

#[test]
fn an_object_may_be_several_gibibytes() {
    const SIZE: usize = 5 * GIB;
    let site = Site::with("MEMORY 6gb");
    let store = site.attach();
    let mut buffer = store.create("huge", SIZE).unwrap();
    buffer[..5].copy_from_slice(b"first");
    buffer[SIZE - 4..].copy_from_slice(b"last");
    buffer.seal().unwrap();

    let view = site.attach().view("huge").unwrap().unwrap();
    assert_eq!(view.len(), SIZE);
    assert_eq!(
        (&view[..5], &view[SIZE - 4..]),
        (&b"first"[..], &b"last"[..])
    );
    let mut remote = site.remote();
    assert_eq!(number(&mut remote, "STRLEN huge"), SIZE);
    assert_eq!(text(&mut remote, "GETRANGE huge -4 -1"), "last");
    drop(view);
    assert!(store.delete("huge").unwrap());
    eventually("the memory is back", || site.data_bytes() < MIB);
}
