//! Attached clients, remote clients and functions work on the same keys.

use std::{thread, time::Duration};

use hither_limits::KEY_BYTES;

use super::{economy, fixtures::*, wire::audit};

#[test]
fn values_of_every_size_pass_both_ways() {
    let site = Site::new();
    let (store, mut remote) = (site.attach(), site.remote());
    remote.function_load(hither_libraries::BASICS).unwrap();
    for size in SIZES {
        let value = pattern(size);
        store.put("out", &value).unwrap();
        assert!(remote.get("out").unwrap().unwrap() == value, "{size}");
        assert!(remote.fcall("get1", "out", ()).unwrap() == bulk(&value));
        remote.set("in", &value).unwrap();
        assert!(store.get("in").unwrap().unwrap() == value, "{size}");
        assert_eq!(store.read("in", |it| it == value).unwrap(), Some(true));
        assert!(store.delete("in").unwrap());
        assert!(!store.delete("in").unwrap());
        assert_eq!(store.get("in").unwrap(), None);
        assert_eq!(store.read("in", <[u8]>::len).unwrap(), None);
        assert_eq!(remote.get("in").unwrap(), None);
    }
    audit(&site);
}

#[test]
fn a_key_is_any_bytes_up_to_the_limit() {
    let site = Site::new();
    let store = site.attach();
    for key in [vec![], vec![0, 255, b'\n'], pattern(KEY_BYTES)] {
        store.put(&key, "value").unwrap();
        assert_eq!(site.remote().get(&key).unwrap().unwrap(), b"value");
    }
    let long = pattern(KEY_BYTES + 1);
    assert_has(failure(store.put(&long, "")), "key is longer");
    assert_has(failure(store.create(&long, 1)), "key is longer");
    assert!(!store.contains(&long).unwrap());
}

#[test]
fn a_handle_works_in_one_keyspace() {
    let site = Site::new();
    let third = site.options(SHOP).keyspace(3).attach().unwrap();
    third.put("key", "third").unwrap();
    assert_eq!(site.attach().get("key").unwrap(), None);
    let mut remote = site.remote();
    run(&mut remote, "SELECT 3");
    assert_eq!(text(&mut remote, "GET key"), "third");
    assert_has(failure(site.options(SHOP).keyspace(16).attach()), "0 to 15");
}

#[test]
fn keys_expire_for_everyone() {
    let site = Site::new();
    let (store, mut remote) = (site.attach(), site.remote());
    let (hour, moment) = (Duration::from_secs(3600), Duration::from_millis(1));
    store.put_expiring("long", "", hour).unwrap();
    let buffer = store.create("sealed", 10).unwrap();
    buffer.seal_expiring(hour).unwrap();
    store.put_expiring("endless", "", Duration::MAX).unwrap();
    for key in ["long", "sealed"] {
        assert!((3000..=3600).contains(&number(&mut remote, &format!("TTL {key}"))));
    }
    store.put_expiring("local", "", moment).unwrap();
    eventually("the server removes it unasked", || {
        usage(&mut remote, SHOP, "expired_keys") == 1
    });
    run(&mut remote, "SET remote value PX 1");
    eventually("it expires", || !store.contains("remote").unwrap());
    assert!(store.contains("endless").unwrap());
}

#[test]
fn data_commands_run_in_process() {
    let site = Site::new();
    let (store, mut remote) = (site.attach(), site.remote());
    let command = |line| store.command(words(line));
    let before = usage(&mut remote, SHOP, "writes");
    assert_eq!(command("MSET a 1 b text").unwrap(), ok());
    assert_eq!(command("incrby a 41").unwrap(), Value::Integer(42));
    let both = Value::Array(vec![bulk("42"), bulk("text")]);
    assert_eq!(command("MGET a b").unwrap(), both);
    assert_eq!(command("DBSIZE").unwrap(), Value::Integer(2));
    store.put("large", pattern(MIB)).unwrap();
    assert!(command("GET large").unwrap() == bulk(pattern(MIB)));
    assert_eq!(usage(&mut remote, SHOP, "writes"), before);

    for line in ["INCR b", "GET", "NONSENSE"] {
        assert_eq!(failure(command(line)), refused(&mut remote, line));
    }
    assert_has(failure(command("")), "at least its name");
    assert_has(failure(command("SELECT 1")), "Options::keyspace");
    assert_has(failure(command("TENANT LIST")), "not a data command");
    assert_eq!(command("FLUSHALL").unwrap(), ok());
    assert_eq!(number(&mut remote, "DBSIZE"), 0);
}

#[test]
fn more_threads_than_lanes_share_one_handle() {
    let site = Site::new();
    let store = site.attach();
    thread::scope(|scope| {
        for thread in 0..40 {
            let (store, key) = (store.clone(), format!("thread:{thread}"));
            scope.spawn(move || {
                for round in 0..100 {
                    store.command(["INCR", "count"]).unwrap();
                    store.put(&key, round.to_string()).unwrap();
                    assert_eq!(read(&store, &key), round.to_string());
                }
            });
        }
    });
    assert_eq!(read(&store, "count"), "4000");
    site.await_clients(1);
}

#[test]
fn money_is_conserved_among_attached_remote_and_sandboxed_transfers() {
    let site = Site::new();
    let store = site.attach();
    economy::open_accounts(&store);
    let mut remote = site.remote();
    remote.function_load(hither_libraries::BASICS).unwrap();
    let mut writers = [site.process(), site.process()];
    writers[0].order("churn 1");
    writers[1].order("churn 2");
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..200 {
        let (from, to, amount) = economy::deal(&mut random);
        let mut pipeline = Pipeline::new();
        pipeline.add("MULTI").add(("DECRBY", &from, amount));
        pipeline.add(("INCRBY", &to, amount)).add("EXEC");
        let replies = remote.pipeline(&pipeline).unwrap();
        assert_eq!(replies[3].as_ref().unwrap().as_slice().unwrap().len(), 2);
        remote.fcall("transfer", (&to, &from), amount).unwrap();
        economy::transfer(&store, &mut random);
        economy::check(|words| remote.command(words).unwrap());
        economy::check(|words| store.command(words).unwrap());
    }
    writers.iter_mut().for_each(Process::kill);
}

#[test]
fn a_local_write_breaks_a_remote_watch() {
    let site = Site::new();
    let (store, mut remote) = (site.attach(), site.remote());
    // The key is absent the first time, and then has the same value.
    for _ in 0..2 {
        run(&mut remote, "WATCH key");
        store.put("key", "local").unwrap();
        run(&mut remote, "MULTI");
        run(&mut remote, "SET key remote");
        assert_eq!(run(&mut remote, "EXEC"), Value::Null);
    }
}
