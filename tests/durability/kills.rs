//! `kill -9` under load, 200 times, with one snapshot after another being written.
//!
//! Each writer numbers its transactions, and each transaction leaves its number in several keys and
//! adds one to a total that all share. So a part of a transaction, a lost one and a wrong order all show.

use std::{
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    thread,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};

use super::fixtures::*;

const KILLS: usize = 50;
/// Enough to make the collections trees, whose changes are logged as edits.
const KEPT: usize = 300;
const WRITERS: [&str; 2] = ["remote", "attached"];

fn commands(writer: &str, number: usize) -> [String; 8] {
    [
        format!("SET {writer} {number}"),
        format!("RPUSH {writer}-list {number}"),
        format!("LTRIM {writer}-list -{KEPT} -1"),
        format!("HINCRBY {writer}-hash {} 1", number % KEPT),
        format!("ZADD {writer}-zset {number} {number}"),
        format!("ZREMRANGEBYRANK {writer}-zset 0 -{}", KEPT + 1),
        format!("APPEND {writer}-string x"),
        "INCR total".to_owned(),
    ]
}

fn transaction(writer: &str, number: usize) -> Pipeline {
    let mut pipeline = Pipeline::new();
    for line in commands(writer, number) {
        pipeline.add(words(&line));
    }
    pipeline
}

fn counter(client: &mut Client, key: &str) -> usize {
    client
        .query::<Option<usize>>(("GET", key))
        .unwrap()
        .unwrap_or(0)
}

/// The number of a writer's last transaction, on which all its keys must agree.
fn last_of(client: &mut Client, writer: &str) -> usize {
    let last = counter(client, writer);
    let mut numbers = |line: String| client.query::<Vec<usize>>(words(&line)).unwrap();
    let recent = Vec::from_iter(last - KEPT + 1..=last);
    assert_eq!(numbers(format!("LRANGE {writer}-list 0 -1")), recent);
    assert_eq!(numbers(format!("ZRANGE {writer}-zset 0 -1")), recent);
    assert_eq!(
        numbers(format!("HVALS {writer}-hash"))
            .iter()
            .sum::<usize>(),
        last
    );
    assert_eq!(
        number(client, &format!("STRLEN {writer}-string")),
        20_000 + last
    );
    last
}

/// Does `step` with rising numbers until it fails, and notes the last that was acknowledged.
fn repeat(last: &AtomicUsize, mut step: impl FnMut(usize) -> bool) {
    while step(last.load(SeqCst) + 1) {
        last.fetch_add(1, SeqCst);
    }
}

/// Returns what each writer was told is on disk, and the highest total that a reader saw.
fn load_and_kill(
    home: &Home,
    server: &Server,
    found: [usize; 3],
    (round, waits): (usize, bool),
) -> [usize; 4] {
    let (lasts, seen) = (found.map(AtomicUsize::new), AtomicUsize::new(0));
    let ([mut remote, mut reader], store) = (
        [(); 2].map(|()| server.login(SHOP, SECRET)),
        home.attach(SHOP),
    );
    let mut caller = server.login("bank", SECRET);
    let is_saved = |client: &mut Client| !waits || client.command(words("WAITAOF 1 0 0")).is_ok();
    thread::scope(|scope| {
        scope.spawn(|| {
            repeat(&lasts[0], |it| {
                remote.transaction(&transaction("remote", it)).is_ok() && is_saved(&mut remote)
            })
        });
        scope.spawn(|| {
            repeat(&lasts[1], |number| {
                let lines = commands("attached", number);
                let result = store.transaction(|it| {
                    lines
                        .iter()
                        .try_for_each(|line| it.command(words(line)).map(drop))
                });
                result.is_ok() && (!waits || store.sync().is_ok())
            });
        });
        scope.spawn(|| {
            repeat(&lasts[2], |it| {
                caller.fcall("pair_store", ("a", "b"), it).is_ok() && is_saved(&mut caller)
            })
        });
        scope.spawn(|| {
            while let (Ok(total), true) = (reader.query(("GET", "total")), is_saved(&mut reader)) {
                seen.store(total, SeqCst);
            }
        });
        let mut operator = server.client();
        scope.spawn(move || while operator.command("SAVE").is_ok() {});
        // A failure here must still end the other threads.
        let _killer = Killer(server);
        eventually("all have written", || {
            (0..3).all(|it| lasts[it].load(SeqCst) > found[it])
        });
        thread::sleep(Duration::from_micros(fastrand::u64(..20_000)));
        let started = std::time::Instant::now();
        while round % 2 == 0 && !is_in_snapshot(home) {
            assert!(started.elapsed() < Duration::from_secs(60));
        }
    });
    let [remote, attached, called] = lasts.map(AtomicUsize::into_inner);
    [remote, attached, called, seen.into_inner()]
}

struct Killer<'a>(&'a Server);

impl Drop for Killer<'_> {
    fn drop(&mut self) {
        kill_process(Pid::from_raw(self.0.pid() as i32).unwrap(), Signal::KILL).unwrap();
    }
}

fn is_in_snapshot(home: &Home) -> bool {
    (home.names().iter()).any(|name| name.starts_with("snapshot") && name.ends_with(".partial"))
}

fn survive(flags: &str) {
    let home = Home::new(flags);
    let mut server = home.start();
    tenant(&server, "bank", "")
        .function_load(library("pair"))
        .unwrap();
    let mut shop = tenant(&server, SHOP, "ATTACH yes");
    for writer in WRITERS {
        shop.set(format!("{writer}-string"), pattern(20_000))
            .unwrap();
        let mut start = Pipeline::new();
        for line in (1..=KEPT).flat_map(|number| commands(writer, number)) {
            start.add(words(&line));
        }
        shop.pipeline(&start).unwrap();
    }
    // A snapshot comes to the tenant's other keys only some time after it has begun.
    server.client().set("ballast", pattern(MIB)).unwrap();
    let (mut found, mut snapshots_cut) = ([KEPT, KEPT, 0], 0);
    server = home.restart(server);
    for round in 0..KILLS {
        let told = load_and_kill(&home, &server, found, (round, !flags.contains("always")));
        drop(server);
        snapshots_cut += usize::from(is_in_snapshot(&home));
        server = home.start();
        let (mut shop, mut bank) = (server.login(SHOP, SECRET), server.login("bank", SECRET));
        let [remote, attached] = WRITERS.map(|writer| last_of(&mut shop, writer));
        found = [remote, attached, counter(&mut bank, "a")];
        assert_eq!(
            (counter(&mut shop, "total"), counter(&mut bank, "b")),
            (remote + attached, found[2])
        );
        assert!(
            (0..3).all(|it| (told[it]..=told[it] + 1).contains(&found[it])),
            "{told:?} {found:?}"
        );
        assert!(
            remote + attached >= told[3],
            "a reader saw a write that was lost"
        );
    }
    assert!(snapshots_cut > 0);
}

#[test]
fn under_always() {
    survive("--fsync always");
}

#[test]
fn under_always_with_one_worker() {
    survive("--fsync always --workers 1");
}

#[test]
fn under_everysec() {
    survive("--fsync everysec");
}

#[test]
fn under_never() {
    survive("--fsync never");
}
