//! What attached clients meet when the operator changes their tenant.

use std::{
    os::unix::fs::FileExt,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    thread,
};

use super::{
    fixtures::*,
    wire::{Grant, audit},
};

#[test]
fn attach_no_shuts_clients_out_and_keeps_the_data() {
    let site = Site::new();
    let store = site.attach();
    store.put("key", "before").unwrap();
    let (view, grant) = (store.view("key").unwrap().unwrap(), Grant::new(&site, SHOP));

    site.manage("TENANT SET shop ATTACH no");
    assert_has(failure(store.get("key")), "may not attach");
    assert_has(failure(store.put("key", "after")), "may not attach");
    assert_eq!(&*view, b"before");
    // The file that it keeps is no longer the tenant's.
    grant.arena.write_all_at(&vec![0xff; 4 * MIB], 0).unwrap();
    assert_eq!(text(&mut site.remote(), "GET key"), "before");

    site.manage("TENANT SET shop ATTACH yes");
    assert_eq!(read(&store, "key"), "before");
}

#[test]
fn dropping_or_demoting_a_login_shuts_out_only_its_clients() {
    for change in [
        "TENANT LOGIN-DROP shop app",
        "TENANT LOGIN-SET shop app ROLE read-only",
    ] {
        let site = Site::new();
        site.manage(&format!(
            "TENANT LOGIN-SET shop app ROLE full PASSWORD {SECRET}"
        ));
        let (app, other) = (site.options("shop/app").attach().unwrap(), site.attach());
        app.put("key", "before").unwrap();
        site.manage(change);
        assert!(matches!(app.put("key", "after"), Err(Error::Refused(_))));
        assert_eq!(read(&other, "key"), "before");
        other.put("key", "other").unwrap();
        assert_eq!(text(&mut site.remote(), "GET key"), "other");
    }
}

#[test]
fn a_client_that_hung_up_and_kept_the_file_is_shut_out_too() {
    let site = Site::new();
    site.manage(&format!(
        "TENANT LOGIN-SET shop app ROLE full PASSWORD {SECRET}"
    ));
    site.remote().set("key", "before").unwrap();
    let Grant { arena, wire, .. } = Grant::new(&site, "shop/app");
    drop(wire);
    site.await_clients(0);
    site.manage("TENANT LOGIN-DROP shop app");
    arena.write_all_at(&vec![0xff; 4 * MIB], 0).unwrap();
    assert_eq!(text(&mut site.remote(), "GET key"), "before");
}

#[test]
fn a_client_that_is_stopped_with_the_lock_can_be_shut_out() {
    for change in ["TENANT SET shop ATTACH no", "TENANT LOGIN-DROP shop app"] {
        let site = Site::new();
        site.manage(&format!(
            "TENANT LOGIN-SET shop app ROLE full PASSWORD {SECRET}"
        ));
        let mut process = Process::start(&site, "shop/app");
        process.order("put key before");
        process.order("lock");
        process.stop();
        site.manage(change);
        assert_eq!(text(&mut site.remote(), "GETSET key after"), "before");
        process.resume();
        assert_has(process.ask("put key late"), "refused");
        assert_eq!(text(&mut site.remote(), "GET key"), "after");
    }
}

#[test]
fn no_write_is_lost_while_the_quota_changes() {
    let site = Site::new();
    let (store, done, count) = (site.attach(), AtomicBool::new(false), AtomicUsize::new(0));
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    store.command(["INCR", "count"]).unwrap();
                    count.fetch_add(1, Relaxed);
                }
            });
        }
        let changes = scope.spawn(|| {
            for megabytes in [128, 16, 64, 8, 256, 32] {
                let before = count.load(Relaxed);
                eventually("writes go on", || count.load(Relaxed) > before + 100);
                site.manage(&format!("TENANT SET shop MEMORY {megabytes}mb"));
            }
        });
        let outcome = changes.join();
        done.store(true, Relaxed);
        outcome.unwrap();
    });
    assert_eq!(read(&store, "count"), count.into_inner().to_string());
    audit(&site);
}

#[test]
fn views_and_buffers_outlast_a_move_and_ephemeral_keys_do_not() {
    let site = Site::new();
    let store = site.attach();
    store.put("lasting", pattern(MIB)).unwrap();
    let lasting = store.view("lasting").unwrap().unwrap();
    let ephemeral = store.put_ephemeral("ephemeral", "held").unwrap();
    let mut buffer = store.create("buffer", MIB).unwrap();

    site.manage("TENANT SET shop MEMORY 128mb");
    buffer.copy_from_slice(&pattern(MIB));
    assert!(*buffer.seal().unwrap() == pattern(MIB));
    assert!(site.remote().get("buffer").unwrap() == Some(pattern(MIB)));
    assert!(!store.contains("ephemeral").unwrap());
    assert!(*lasting == pattern(MIB) && &*ephemeral == b"held");
    drop((lasting, ephemeral));
    site.await_clients(1);
    audit(&site);
}

#[test]
fn a_dropped_tenants_clients_get_errors_and_keep_their_views() {
    let site = Site::new();
    let (store, mut waiter) = (site.attach(), site.process());
    store.put("key", pattern(MIB)).unwrap();
    let view = store.view("key").unwrap().unwrap();
    waiter.tell("wait never");

    site.manage("TENANT DROP shop");
    assert!(matches!(store.put("key", ""), Err(Error::Refused(_))));
    assert_has(waiter.answer(), "refused");
    assert!(*view == pattern(MIB));
}
