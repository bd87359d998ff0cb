//! Each call is one strictly serializable transaction, and no client ever sees a conflict.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use hither_libraries::BASICS;

use super::fixtures::*;
use crate::support::*;

fn numbers(reply: Value) -> Vec<i64> {
    let values = reply.as_slice().unwrap().iter();
    values
        .map(|value| value.as_str().unwrap().parse().unwrap())
        .collect()
}

/// Makes random transfers, and returns what those that succeeded did to each balance.
fn transfer_at_random(mut client: Client, accounts: &[String], seed: u64) -> Vec<i64> {
    let (mut random, mut changes) = (fastrand::Rng::with_seed(seed), vec![0; accounts.len()]);
    for _ in 0..300 {
        let mut pick = || {
            (
                random.usize(..accounts.len()),
                random.usize(..accounts.len()),
                random.i64(1..60),
            )
        };
        let (transfers, mut pipeline) = ([(); 8].map(|()| pick()), Pipeline::new());
        for (from, to, amount) in transfers {
            pipeline.add((
                "FCALL",
                "transfer",
                2,
                &accounts[from],
                &accounts[to],
                amount,
            ));
        }
        for (reply, (from, to, amount)) in client
            .pipeline(&pipeline)
            .unwrap()
            .into_iter()
            .zip(transfers)
        {
            let moved = amount * reply.unwrap().as_integer().unwrap();
            changes[from] -= moved;
            changes[to] += moved;
        }
    }
    changes
}

#[test]
fn the_total_of_concurrent_transfers_holds_in_every_snapshot() {
    let (server, mut client) = serving(BASICS, &["--workers", "4"]);
    client.function_load(probe()).unwrap();
    let accounts: Vec<_> = (0..6).map(|index| format!("account:{index}")).collect();
    accounts
        .iter()
        .for_each(|account| client.set(account, "100").unwrap());

    let mut expected = vec![100; accounts.len()];
    thread::scope(|scope| {
        let writers = [1, 2, 3, 4, 5, 6].map(|seed| {
            let (client, accounts) = (server.client(), &accounts);
            scope.spawn(move || transfer_at_random(client, accounts, seed))
        });
        while !writers.iter().all(|writer| writer.is_finished()) {
            for snapshot in [
                client.command(("MGET", &accounts)),
                client.fcall("values", &accounts, ()),
            ] {
                let balances = numbers(snapshot.unwrap());
                assert_eq!(balances.iter().sum::<i64>(), 600);
                assert!(balances.iter().all(|&balance| balance >= 0));
            }
        }
        for changes in writers.map(|writer| writer.join().unwrap()) {
            expected
                .iter_mut()
                .zip(changes)
                .for_each(|(balance, change)| *balance += change);
        }
    });
    assert_eq!(
        numbers(client.command(("MGET", &accounts)).unwrap()),
        expected
    );
}

#[test]
fn a_long_function_commits_against_a_stream_of_writers() {
    let server = Server::with_password(&["--workers", "2"]);
    let mut client = tenant(&server, "ann", "CPU-LIMIT 30000");
    client.function_load(probe()).unwrap();
    let is_done = AtomicBool::new(false);
    let increments: i64 = thread::scope(|scope| {
        let writers = [(); 3].map(|()| {
            let (mut writer, is_done) = (server.login("ann", SECRET), &is_done);
            let increments = std::iter::repeat_with(move || writer.command(("INCR", "n")).unwrap());
            scope
                .spawn(move || 1 + increments.take_while(|_| !is_done.load(Relaxed)).count() as i64)
        });
        eventually("the first write", || client.get("n").unwrap().is_some());
        let replies = [(); 3].map(|()| client.fcall("slow_add", "n", 30_000_000));
        is_done.store(true, Relaxed);
        replies.into_iter().for_each(|reply| _ = integer(reply));
        writers.map(|writer| writer.join().unwrap()).iter().sum()
    });
    assert_eq!(
        client.command(("GET", "n")).unwrap(),
        bulk((3_000_000 + increments).to_string())
    );
}

#[test]
fn calls_in_multi_share_its_transaction_and_fail_alone() {
    let (server, mut client) = serving(BASICS, &[]);
    client.function_load(probe()).unwrap();
    let mut raw = server.raw_operator();
    raw.call(&["MULTI"]);
    for request in [
        "SET a 10",
        "FCALL transfer 2 a b 4",
        "FCALL misbehave 1 b error",
        "FCALL liar 1 b",
        "FCALL nothing 0",
        "FCALL_RO get1 1 b",
        "FCALL run 0 INCR b",
    ] {
        assert_eq!(
            raw.call(&request.split(' ').collect::<Vec<_>>()),
            Value::Simple("QUEUED".into())
        );
    }
    let error = |text: &str| Value::Error(text.into());
    let expected = vec![
        ok(),
        Value::Integer(1),
        error("MINE it went wrong"),
        error("ERR Write commands are not allowed from read-only scripts."),
        error("ERR Function not found"),
        bulk("4"),
        Value::Integer(5),
    ];
    assert_eq!(raw.call(&["EXEC"]), Value::Array(expected));
    assert_eq!(numbers(client.command(("MGET", "a", "b")).unwrap()), [6, 5]);
}

#[test]
fn a_write_by_a_function_breaks_a_watch() {
    let (server, mut client) = serving(BASICS, &[]);
    client.set("a", "1").unwrap();
    client.command(("WATCH", "a")).unwrap();
    server.client().fcall("transfer", ("a", "b"), 1).unwrap();
    client.command("MULTI").unwrap();
    assert_eq!(client.command("EXEC").unwrap(), Value::Null);
}

#[test]
fn calls_beyond_a_tenants_seats_or_memory_wait_their_turn() {
    let server = Server::with_password(&["--workers", "2"]);
    // The smaller quota has room for only a few instances.
    for (name, memory) in [("ann", "256mb"), ("bob", "6mb")] {
        let mut client = tenant(&server, name, &format!("MEMORY {memory} CPU-LIMIT 30000"));
        client.function_load(BASICS).unwrap();
        let expected = client.fcall("burn", (), 2_000_000).unwrap();
        let mut callers: Vec<_> = (0..100).map(|_| raw_login(&server, name)).collect();
        callers
            .iter_mut()
            .for_each(|raw| raw.send(&["FCALL", "burn", "0", "2000000"]));
        callers
            .iter_mut()
            .for_each(|raw| assert_eq!(raw.receive(), expected));
    }
}
