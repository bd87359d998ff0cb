//! Messages and blocking pops to and from attached clients.

use std::{thread, time::Instant};

use super::fixtures::*;

fn local(store: &Store, line: &str) -> String {
    flattened(&store.command(words(line)).unwrap())
}

#[test]
fn an_attached_client_publishes_through_the_server() {
    let site = Site::new();
    let (store, mut listener) = (
        site.attach(),
        subscribed(raw_login(&site.server, SHOP), "SUBSCRIBE news"),
    );
    assert_eq!(local(&store, "PUBLISH news alone"), "Integer(1)");
    assert_eq!(number(&mut site.remote(), "CLIENT KILL TYPE normal"), 1);
    let failed = store.transaction(|it| {
        it.command(["PUBLISH", "news", "failed"])
            .and(it.command(["nosuch"]))
    });
    assert_has(failure(failed), "unknown command");
    let mut attempts = 0;
    let reply = store.transaction(|transaction| {
        transaction.get("key")?;
        transaction.put("key", "own")?;
        attempts += 1;
        if attempts == 1 {
            site.remote().set("key", "conflicting").unwrap();
        }
        transaction.command(["PUBLISH", "news", &format!("attempt{attempts}")])
    });
    assert_eq!(flattened(&reply.unwrap()), "QUEUED");
    assert_eq!(
        [next(&mut listener), next(&mut listener)],
        ["[message news alone]", "[message news attempt2]"]
    );
    assert_silent(&mut listener);
}

#[test]
fn an_attached_writer_wakes_remote_waiters_in_order() {
    let site = Site::new();
    let (store, mut client) = (site.attach(), site.remote());
    let mut waiters =
        [(); 3].map(|()| blocked(raw_login(&site.server, SHOP), &mut client, "BLPOP jobs 0"));
    local(&store, "RPUSH jobs 0");
    assert_eq!(next(&mut waiters[0]), "[jobs 0]");
    store
        .transaction(|it| it.command(["RPUSH", "jobs", "1", "2"]))
        .unwrap();
    assert_eq!(
        [next(&mut waiters[1]), next(&mut waiters[2])],
        ["[jobs 1]", "[jobs 2]"]
    );
}

#[test]
fn an_attached_client_blocks_until_anybody_writes() {
    let site = Site::new();
    let (store, mut client, started) = (site.attach(), site.remote(), Instant::now());
    assert_eq!(local(&store, "BZPOPMIN scores 0.05"), "Null");
    assert!(started.elapsed().as_millis() >= 50);
    assert_has(failure(store.command(["BLPOP", "jobs", "-1"])), "negative");
    assert_eq!(
        store
            .transaction(|it| it.command(["BLPOP", "jobs", "0"]))
            .unwrap(),
        Value::Null
    );
    thread::scope(|scope| {
        let echo = scope
            .spawn(|| (0..200).for_each(|_| drop(local(&store, "BLMOVE ping pong LEFT RIGHT 0"))));
        for number in 0..200 {
            if number == 100 {
                site.manage("TENANT SET shop MEMORY 128mb");
            }
            client.command(("RPUSH", "ping", number)).unwrap();
            assert_eq!(
                flattened(&run(&mut client, "BLPOP pong 0")),
                format!("[pong {number}]")
            );
        }
        echo.join().unwrap();
    });
}
