//! Many users of one connection.

use std::{thread, time::Duration};

use hither_client::Error;
use tokio::{task::JoinSet, time::timeout};

use super::{BRIEFLY, both_servers, connect, connections, defaults, until};
use crate::support::{Pipeline, Proxy, Server, Value, bulk, eventually};

#[tokio::test(flavor = "multi_thread", worker_threads = 3)]
async fn each_task_gets_its_own_replies_while_others_are_cancelled() {
    for server in both_servers() {
        let options = defaults(&server).queue_length(8);
        let client = options.connect_async().await.unwrap();
        let mut tasks = JoinSet::new();
        for task in 0..40 {
            let client = client.clone();
            tasks.spawn(async move {
                for round in 0..100 {
                    let word = format!("{task} {round}").repeat(fastrand::usize(1..2000));
                    let echo = client.command(("ECHO", &word));
                    tokio::select! {
                        reply = echo => assert!(reply.unwrap() == bulk(&word)),
                        () = tokio::task::yield_now(), if fastrand::bool() => {}
                    }
                }
            });
        }
        tasks.join_all().await;
        assert_eq!(connections(&client).await.len(), 1);
    }
}

#[tokio::test]
async fn concurrent_requests_share_writes_and_the_queue_bounds_them() {
    let server = Server::hither(&[]);
    let proxy = Proxy::to(server.address());
    let options = proxy.options().queue_length(100);
    let client = options.connect_async().await.unwrap();
    let (greeting, _) = proxy.requests_and_reads();
    proxy.hold_replies(true);
    let increments: JoinSet<_> = (0..1000)
        .map(|_| client.clone())
        .map(|client| async move { client.query::<u64>(("INCR", "n")).await.unwrap() })
        .collect();
    let sent = || proxy.requests_and_reads().0 - greeting;
    until("a full line", async || sent() >= 100).await;
    tokio::time::sleep(BRIEFLY).await;
    assert_eq!(sent(), 100);
    assert!(proxy.requests_and_reads().1 < 10);
    proxy.hold_replies(false);
    let mut counts = increments.join_all().await;
    counts.sort();
    assert!(counts.into_iter().eq(1..=1000));
}

#[test]
fn threads_share_one_connection() {
    for server in both_servers() {
        let mut client = defaults(&server).connect().unwrap();
        let id = client.command(["CLIENT", "ID"]).unwrap();
        thread::scope(|scope| {
            for thread in 0..8 {
                let (mut client, id) = (client.clone(), &id);
                scope.spawn(move || {
                    for count in 1..=200 {
                        assert_eq!(client.query::<u32>(("INCR", thread)).unwrap(), count);
                    }
                    assert_eq!(&client.command(["CLIENT", "ID"]).unwrap(), id);
                });
            }
        });
    }
}

#[tokio::test]
async fn a_blocking_command_holds_up_nobody_and_outlasts_the_timeout() {
    let cases = [("WAITKEY", "SET"), ("blpop", "LPUSH")];
    for (server, (wait, write)) in both_servers().into_iter().zip(cases) {
        let options = defaults(&server).database(3).timeout(BRIEFLY * 10);
        let client = options.connect_async().await.unwrap();
        for (key, pause) in [("a", BRIEFLY * 12), ("b", Duration::ZERO)] {
            let (waited, _) = tokio::join!(client.command((wait, key, 0)), async {
                tokio::time::sleep(pause).await;
                client.command((write, key, 1)).await.unwrap()
            });
            assert_ne!(waited.unwrap(), Value::Null);
            assert_eq!(connections(&client).await.len(), 2, "one is used again");
        }
    }
}

#[tokio::test]
async fn a_cancelled_pop_stops_waiting_on_the_server() {
    let server = Server::valkey(&[]);
    let (shared, watcher) = (connect(&server).await, connect(&server).await);
    let waiters = async || {
        let all = connections(&watcher).await;
        all.iter().filter(|it| it.contains("flags=b")).count()
    };
    for client in [shared.dedicated().await.unwrap(), shared] {
        tokio::select! {
            outcome = client.command(("BLPOP", "jobs", 0)) => panic!("{outcome:?}"),
            () = until("it waits", async || waiters().await == 1) => {}
        }
        until("it has gone", async || waiters().await == 0).await;
        client.command(("LPUSH", "jobs", "job")).await.unwrap();
        assert_eq!(client.command(("LPOP", "jobs")).await.unwrap(), bulk("job"));
    }
}

#[test]
fn a_pop_that_times_out_stops_waiting_even_if_its_client_is_not_used_again() {
    let server = Server::hither(&[]);
    let options = defaults(&server).request_timeout(BRIEFLY * 5);
    let (alone, shared) = (options.connect().unwrap(), options.connect().unwrap());
    let mut watcher = server.client();
    for mut client in [alone, shared.clone()] {
        let outcome = client.command(("BLPOP", "jobs", 0));
        assert!(matches!(outcome, Err(Error::Timeout(_))), "{outcome:?}");
        eventually("it has gone", || {
            let list: String = watcher.query(["CLIENT", "LIST"]).unwrap();
            !list.contains("cmd=blpop")
        });
    }
}

#[tokio::test]
async fn borrowed_connections_are_bounded() {
    let server = Server::hither(&[]);
    let options = defaults(&server).extra_connections(1);
    let client = options.connect_async().await.unwrap();
    let first = client.watch("a").await.unwrap();
    assert!(timeout(BRIEFLY, client.watch("b")).await.is_err());
    let hasty = client.with_request_timeout(BRIEFLY);
    let error = hasty.command(("WAITKEY", "a", 0)).await.unwrap_err();
    assert!(matches!(error, Error::Unsent(_)), "{error}");
    first.cancel().await;
    client.watch("b").await.unwrap().cancel().await;
    assert_eq!(connections(&client).await.len(), 2);
}

#[tokio::test]
async fn nothing_may_change_a_shared_connection_or_put_its_replies_out_of_step() {
    let server = Server::valkey(&[]);
    let client = connect(&server).await;
    let own = client.dedicated().await.unwrap();
    for command in [
        "SELECT 1", "multi", "WATCH a", "AUTH x", "HELLO 2", "RESET", "QUIT",
    ] {
        let outcome = client.command(command.split(' ').collect::<Vec<_>>()).await;
        assert!(matches!(outcome, Err(Error::Misuse(_))), "{command}");
    }
    for command in [
        "SUBSCRIBE a b",
        "punsubscribe",
        "MONITOR",
        "client reply off",
    ] {
        let outcome = own.command(command.split(' ').collect::<Vec<_>>()).await;
        assert!(matches!(outcome, Err(Error::Misuse(_))), "{command}");
    }
    own.command(("SELECT", 1)).await.unwrap();
    own.set("key", "in 1").await.unwrap();
    assert_eq!(client.get("key").await.unwrap(), None);
    let whole: Pipeline = [&["MULTI"][..], &["BLPOP", "a", "0"], &["EXEC"]]
        .into_iter()
        .collect();
    assert_eq!(client.pipeline(&whole).await.unwrap().len(), 3);
    assert_eq!(connections(&client).await.len(), 2);
}

#[test]
fn a_blocking_clone_that_changes_its_connection_leaves_the_others_alone() {
    let server = Server::hither(&[]);
    let mut first = defaults(&server).connect().unwrap();
    let mut second = first.clone();
    second.command(("SELECT", 1)).unwrap();
    second.set("key", "in 1").unwrap();
    assert_eq!(first.get("key").unwrap(), None);

    second.command("MULTI").unwrap();
    assert_eq!(second.clone().get("key").unwrap().unwrap(), b"in 1");
    assert_eq!(second.command("EXEC").unwrap(), Value::Array(vec![]));

    drop(second);
    eventually("only the first is connected", || {
        let list: String = first.query(["CLIENT", "LIST"]).unwrap();
        list.lines().count() == 1
    });
}
