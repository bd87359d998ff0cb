//! Sleeping until a key exists.

use std::{
    net::Shutdown,
    time::{Duration, Instant},
};

use super::fixtures::*;

/// A remote client that is asleep in `WAITKEY`.
fn sleeper(site: &Site, key: &str) -> Raw {
    let (mut raw, mut remote) = (raw_login(&site.server, SHOP), site.remote());
    raw.send(&["WAITKEY", key, "0"]);
    eventually("it sleeps", || {
        text(&mut remote, "CLIENT LIST").contains("cmd=waitkey")
    });
    raw
}

#[test]
fn every_kind_of_writer_wakes_both_kinds_of_waiter() {
    let site = Site::new();
    let (store, mut remote, mut local) = (site.attach(), site.remote(), site.process());
    remote.function_load(hither_libraries::BASICS).unwrap();
    let remotely = |lines: &[&str]| {
        let mut remote = site.remote();
        lines.iter().for_each(|line| drop(run(&mut remote, line)));
    };
    let writers: [&dyn Fn(); 8] = [
        &|| store.put("key", "7").unwrap(),
        &|| drop(store.command(["INCRBY", "key", "7"]).unwrap()),
        &|| store.transaction(|it| it.put("key", "7")).unwrap(),
        &|| {
            let mut buffer = store.create("key", 1).unwrap();
            buffer[0] = b'7';
            buffer.seal().unwrap();
        },
        &|| remotely(&["SET key 7"]),
        &|| remotely(&["MULTI", "SET other 7", "SET key 7", "EXEC"]),
        &|| remotely(&["SET other 7", "RENAME other key"]),
        &|| remotely(&["SET other 7", "FCALL transfer 2 other key 7"]),
    ];
    for write in writers {
        local.tell("wait key");
        let mut raw = sleeper(&site, "key");
        write();
        assert_eq!(local.answer(), "7");
        assert_eq!(raw.receive(), Value::Integer(1));
        run(&mut remote, "DEL key");
        drop(raw);
        eventually("it has left", || {
            !text(&mut remote, "CLIENT LIST").contains("cmd=waitkey")
        });
    }
}

#[test]
fn a_wait_ends_at_its_timeout_and_no_sooner() {
    let site = Site::new();
    let (store, mut remote) = (site.attach(), site.remote());
    let (started, timeout) = (Instant::now(), Duration::from_millis(50));
    for timeout in [Duration::ZERO, timeout] {
        let result = store.wait("key", Some(timeout));
        assert!(matches!(result, Err(Error::TimedOut)));
    }
    assert_eq!(number(&mut remote, "WAITKEY key 0.05"), 0);
    assert!(started.elapsed() >= 2 * timeout);

    store.put("key", "value").unwrap();
    for timeout in [None, Some(Duration::ZERO), Some(Duration::MAX)] {
        assert_eq!(&*store.wait("key", timeout).unwrap(), b"value");
    }
    assert_eq!(number(&mut remote, "WAITKEY key 0"), 1);
}

#[test]
fn waitkey_checks_its_timeout_and_never_sleeps_in_a_transaction() {
    let site = Site::new();
    let mut remote = site.remote();
    assert_has(refused(&mut remote, "WAITKEY key -1"), "negative");
    for timeout in ["soon", "nan", "inf", "1e300"] {
        let line = format!("WAITKEY key {timeout}");
        assert_has(refused(&mut remote, &line), "out of range");
    }
    run(&mut remote, "MULTI");
    run(&mut remote, "WAITKEY key 0");
    let replies = Value::Array(vec![Value::Integer(0)]);
    assert_eq!(run(&mut remote, "EXEC"), replies);
}

#[test]
fn other_keys_do_not_end_a_wait_and_later_requests_keep_their_turn() {
    let site = Site::new();
    let (store, mut raw) = (site.attach(), sleeper(&site, "key"));
    raw.send(&["GET", "key"]);
    for other in 0..500u32 {
        store.put(other.to_le_bytes(), "").unwrap();
    }
    let elsewhere = site.options(SHOP).keyspace(1).attach().unwrap();
    elsewhere.put("key", "elsewhere").unwrap();
    site.server.client().set("key", "the operator's").unwrap();
    store.put("key", "value").unwrap();
    assert_eq!(raw.receive(), Value::Integer(1));
    assert_eq!(raw.receive(), bulk("value"));
}

#[test]
fn waiters_that_leave_are_forgotten() {
    let site = Site::new();
    let (mut local, mut remote) = (site.process(), site.remote());
    local.tell("wait key");
    let raw = sleeper(&site, "key");
    raw.stream().shutdown(Shutdown::Both).unwrap();
    local.kill();
    site.await_clients(0);
    eventually("its connection is closed", || {
        usage(&mut remote, SHOP, "connections") == 1
    });
    remote.set("key", "value").unwrap();
}

#[test]
fn waiters_follow_their_tenant_to_a_new_arena() {
    for change in ["TENANT SET shop MEMORY 128mb", "TENANT RESET shop"] {
        let site = Site::new();
        let mut local = site.process();
        local.tell("wait key");
        let mut raw = sleeper(&site, "key");
        site.manage(change);
        site.attach().put("key", "value").unwrap();
        assert_eq!(local.answer(), "value");
        assert_eq!(raw.receive(), Value::Integer(1));
    }
}
