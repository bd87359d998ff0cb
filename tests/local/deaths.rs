//! Clients and servers that die, or stop, at the worst moments.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};

use super::{economy, fixtures::*, wire::audit};

#[test]
fn a_dead_clients_lock_snapshot_views_and_buffers_are_taken_back() {
    let site = Site::new();
    let (store, mut process) = (site.attach(), site.process());
    store.put("viewed", pattern(10 * MIB)).unwrap();
    store.put("small", "").unwrap();
    process.order("view viewed");
    process.order("create unsealed 10000000");
    store.delete("viewed").unwrap();
    process.order("lock");
    process.order("linger small");
    let mut blocked = raw_login(&site.server, SHOP);
    blocked.send(&["SET", "remote", "value"]);

    process.kill();
    store.put("local", "value").unwrap();
    assert_eq!(blocked.receive(), ok());
    eventually("the memory is back", || site.data_bytes() < MIB);
    assert!(!store.contains("unsealed").unwrap());
    audit(&site);
}

#[test]
fn a_thousand_writers_are_killed_at_random_moments() {
    const KILLERS: u64 = 4;
    let site = Site::new();
    let (store, done) = (site.attach(), AtomicBool::new(false));
    economy::open_accounts(&store);
    let watch = |command: &mut dyn FnMut(Vec<String>) -> Value| {
        while !done.load(Relaxed) {
            economy::check(&mut *command);
            thread::sleep(Duration::from_millis(5));
        }
    };
    let kill = |seed| {
        let mut writer = site.process();
        writer.order(&format!("churn {seed}"));
        let life_us = fastrand::Rng::with_seed(seed).u64(..3000);
        thread::sleep(Duration::from_micros(life_us));
        writer.kill();
    };
    thread::scope(|scope| {
        let (mut remote, watch) = (site.remote(), &watch);
        scope.spawn(move || watch(&mut |words| remote.command(words).unwrap()));
        scope.spawn(|| watch(&mut |words| store.command(words).unwrap()));
        let killer =
            |first| scope.spawn(move || (first..1000).step_by(KILLERS as _).for_each(kill));
        let killers = Vec::from_iter((0..KILLERS).map(killer));
        let outcomes = Vec::from_iter(killers.into_iter().map(|killer| killer.join()));
        done.store(true, Relaxed);
        assert!(outcomes.iter().all(Result::is_ok));
    });

    site.await_clients(1);
    economy::check(|words| store.command(words).unwrap());
    assert!(!store.contains("ephemeral").unwrap());
    audit(&site);
    let repairs = site.server.log().matches("died while writing").count();
    println!("{repairs} writers died with the lock");
    assert!(repairs > 0);
    store.command(["FLUSHALL"]).unwrap();
    eventually("the memory is back", || site.data_bytes() < 256 * KIB);
}

#[test]
fn a_client_stopped_with_the_lock_holds_up_only_its_tenants_writes_and_is_named() {
    let site = Site::new();
    let (store, mut process) = (site.attach(), site.process());
    let mut bank = tenant(&site.server, "bank", "ATTACH yes");
    process.order("put key before");
    process.order("lock");
    process.stop();
    // More blocked connections than the server has workers.
    let mut blocked = Vec::from_iter((0..64).map(|_| raw_login(&site.server, SHOP)));
    for raw in &mut blocked {
        raw.send(&["SET", "key", "after"]);
    }

    assert_eq!(read(&store, "key"), "before");
    assert_eq!(text(&mut site.remote(), "GET key"), "before");
    assert_eq!(number(&mut bank, "INCR key"), 1);
    assert_has(site.line_about(process.pid()).unwrap(), "holds_lock=1");
    assert!(matches!(store.put("key", "after"), Err(Error::Busy)));
    for raw in &mut blocked {
        assert_has(error_text(raw.receive()), "INFO attach names it");
    }
    let named = format!("process {} holds the writer lock", process.pid());
    eventually("the log names it", || site.server.log().contains(&named));

    process.kill();
    site.await_clients(1);
    assert_eq!(text(&mut site.remote(), "GETSET key after"), "before");
}

#[test]
fn when_the_server_ends_clients_get_a_clear_error_and_keep_their_views() {
    for signal in [Signal::KILL, Signal::TERM] {
        let site = Site::new();
        let store = site.attach();
        store.put("key", pattern(MIB)).unwrap();
        let view = store.view("key").unwrap().unwrap();
        let ephemeral = store.put_ephemeral("ephemeral", "held").unwrap();
        let buffer = store.create("buffer", 10).unwrap();
        let [mut holder, mut blocked, mut waiter] = [(); 3].map(|()| site.process());
        holder.order("lock");
        blocked.tell("put key blocked");
        waiter.tell("wait never");

        let pid = Pid::from_raw(site.server.pid() as i32).unwrap();
        kill_process(pid, signal).unwrap();
        assert_starts(waiter.answer(), "the server is gone");
        assert_starts(blocked.answer(), "the server is gone");
        let results = [
            store.get("key").map(drop),
            store.put("key", ""),
            store.command(["DBSIZE"]).map(drop),
            store.transaction(|it| it.delete("key")).map(drop),
            buffer.seal().map(drop),
        ];
        for result in results {
            assert!(matches!(result, Err(Error::ServerGone)), "{result:?}");
        }
        assert!(*view == pattern(MIB) && &*ephemeral == b"held");
    }
}
