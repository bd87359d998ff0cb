//! Timeouts, lost connections and servers that come back.

use std::time::Duration;

use hither_client::{AsyncClient, Error};
use tokio::task::JoinSet;

use super::{BRIEFLY, both_servers, connect, defaults, until};
use crate::support::{Pipeline, Protocol, Proxy, Server, bulk};

async fn count(client: &AsyncClient) -> u64 {
    let count: Option<u64> = client.query(("GET", "n")).await.unwrap();
    count.unwrap_or(0)
}

#[tokio::test]
async fn a_write_whose_reply_is_lost_is_not_repeated_and_one_never_sent_is_sent() {
    for server in both_servers() {
        let (proxy, direct) = (Proxy::to(server.address()), connect(&server).await);
        let options = proxy.options().queue_length(1);
        let client = options.connect_async().await.unwrap();
        proxy.hold_replies(true);
        let (sent, queued, ()) = tokio::join!(
            biased;
            client.command(("INCR", "n")),
            client.query::<u64>(("INCRBY", "n", 10)),
            async {
                until("the first has run", async || count(&direct).await == 1).await;
                proxy.cut();
                proxy.hold_replies(false);
            }
        );
        let error = sent.unwrap_err();
        assert!(matches!(error, Error::Lost(_)) && error.outcome_is_unknown());
        assert_eq!(queued.unwrap(), 11);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn under_random_cuts_each_write_happens_as_often_as_its_outcome_says() {
    let server = Server::hither(&[]);
    let proxy = Proxy::to(server.address());
    let client = proxy.options().connect_async().await.unwrap();
    let mut tasks = JoinSet::new();
    for task in 0..20 {
        let client =
            client.with_request_timeout((task % 2 == 0).then_some(Duration::from_millis(2)));
        tasks.spawn(async move {
            let mut outcomes = Vec::new();
            for round in 0..300 {
                let amount = task * 1000 + round + 1;
                outcomes.push((
                    amount,
                    client.query::<u64>(("INCRBY", amount, amount)).await,
                ));
            }
            outcomes
        });
    }
    let mut outcomes = Vec::new();
    while !tasks.is_empty() {
        let seen = proxy.requests_and_reads().0 + fastrand::usize(50..200);
        tokio::select! {
            Some(done) = tasks.join_next() => outcomes.extend(done.unwrap()),
            () = until("more requests", async || proxy.requests_and_reads().0 > seen) => proxy.cut(),
        }
    }
    assert!(
        outcomes
            .iter()
            .any(|it| matches!(it.1, Err(Error::Lost(_))))
    );
    let direct = connect(&server).await;
    for (amount, outcome) in outcomes {
        let stored: Option<u64> = direct.query(("GET", amount)).await.unwrap();
        match outcome {
            Ok(reply) => assert_eq!((reply, stored), (amount, Some(amount))),
            Err(error) if error.outcome_is_unknown() => {
                assert_eq!(stored.unwrap_or(amount), amount)
            }
            Err(error) => assert_eq!(stored, None, "{error}"),
        }
    }
}

#[tokio::test]
async fn a_request_that_times_out_says_whether_it_went_and_disturbs_no_other() {
    let server = Server::hither(&[]);
    let (proxy, direct) = (Proxy::to(server.address()), connect(&server).await);
    let options = proxy.options().queue_length(1);
    let client = options.connect_async().await.unwrap();
    let hasty = client.with_request_timeout(BRIEFLY * 5);
    proxy.hold_replies(true);
    let sent = hasty.command(("INCR", "n")).await.unwrap_err();
    assert!(matches!(sent, Error::Timeout(_)), "{sent}");
    let queued = hasty.command(("INCRBY", "n", 10)).await.unwrap_err();
    assert!(matches!(queued, Error::Unsent(_)) && !queued.outcome_is_unknown());
    proxy.hold_replies(false);
    assert_eq!(
        client.command(("ECHO", "mine")).await.unwrap(),
        bulk("mine")
    );
    assert_eq!((count(&direct).await, proxy.connections()), (1, 1));
}

#[test]
fn a_silent_server_costs_the_connection() {
    let server = Server::valkey(&[]);
    for reconnects in [true, false] {
        let proxy = Proxy::to(server.address());
        let options = proxy.options().auto_reconnect(reconnects);
        let mut client = options.timeout(BRIEFLY * 10).connect().unwrap();
        proxy.hold_replies(true);
        assert!(matches!(client.command("PING"), Err(Error::Timeout(_))));
        proxy.hold_replies(false);
        if !reconnects {
            assert!(matches!(client.command("PING"), Err(Error::Closed)));
            client.reconnect().unwrap();
        }
        assert_eq!(client.command(("ECHO", "mine")).unwrap(), bulk("mine"));
        assert_eq!(proxy.connections(), 2);
    }
}

#[test]
fn a_new_connection_has_the_login_keyspace_name_and_protocol_of_the_old() {
    let server = Server::with_password(&[]);
    let create = ("TENANT", "CREATE", "shop", "PASSWORD", "secret");
    server.client().command(create).unwrap();
    let proxy = Proxy::to(server.address());
    let options = proxy.options().name("till").database(5);
    let by_options = options.password("shop:secret").protocol(Protocol::Resp2);
    let mut by_commands = proxy
        .options()
        .password(Server::PASSWORD)
        .connect()
        .unwrap();
    let changes = "HELLO 2 AUTH shop secret,CLIENT SETNAME till,MULTI,PING,SELECT 5,EXEC,SELECT 99,MULTI,SELECT 6,DISCARD";
    for command in changes.split(',') {
        let _ = by_commands.command(command.split(' ').collect::<Vec<_>>());
    }
    for mut client in [by_options.connect().unwrap(), by_commands] {
        // Nothing is in flight, so nothing fails.
        proxy.cut();
        let info: String = client.query(["CLIENT", "INFO"]).unwrap();
        for field in ["user=shop", "name=till", "db=5", "resp=2"] {
            assert!(info.split_whitespace().any(|it| it == field), "{info}");
        }
    }
}

#[tokio::test]
async fn requests_wait_for_a_server_that_comes_back_and_attempts_are_spaced() {
    let (old, new) = (Server::hither(&[]), Server::hither(&[]));
    let proxy = Proxy::to(old.address());
    let patient = proxy.options().connect_timeout(Duration::MAX);
    let patient = patient.connect_async().await.unwrap();
    let impatient = proxy.options().connect_timeout(BRIEFLY * 10);
    let impatient = impatient.connect_async().await.unwrap();
    proxy.lead_to(None);
    proxy.cut();
    tokio::time::sleep(BRIEFLY).await;
    let (waited, ()) = tokio::join!(patient.query::<u64>(("INCR", "n")), async {
        let error = impatient.command(("INCR", "n")).await.unwrap_err();
        assert!(matches!(error, Error::Connect { .. }), "{error}");
        assert!(proxy.connections() < 40, "{}", proxy.connections());
        proxy.lead_to(Some(new.address()));
    });
    assert_eq!((waited.unwrap(), count(&impatient).await), (1, 1));
}

#[test]
fn a_refused_login_is_reported_without_waiting() {
    let (open, locked) = (Server::valkey(&[]), Server::with_password(&[]));
    let proxy = Proxy::to(open.address());
    let mut client = proxy
        .options()
        .connect_timeout(Duration::MAX)
        .connect()
        .unwrap();
    proxy.lead_to(Some(locked.address()));
    proxy.cut();
    assert!(matches!(client.command("PING"), Err(Error::Login(_))));
}

#[test]
fn the_rest_of_a_transaction_is_never_sent_without_its_start() {
    let server = Server::hither(&[]);
    let proxy = Proxy::to(server.address());
    let mut client = proxy.options().connect().unwrap();
    let increment: Pipeline = [("INCR", "n")].into_iter().collect();
    for start in [&["MULTI"][..], &["WATCH", "n"]] {
        client.command(start).unwrap();
        proxy.cut();
        assert!(matches!(client.pipeline(&increment), Err(Error::Closed)));
        client.reconnect().unwrap();
    }
    let watch = client.watch("n").unwrap();
    proxy.cut();
    assert!(matches!(watch.commit(&increment), Err(Error::Closed)));
    assert_eq!(client.get("n").unwrap(), None);
}

#[test]
fn a_client_outlives_the_runtime_that_made_it_without_hanging() {
    let server = Server::hither(&[]);
    let runtime = || tokio::runtime::Runtime::new().unwrap();
    let client = runtime().block_on(defaults(&server).connect_async());
    let outcome = runtime().block_on(client.unwrap().command("PING"));
    assert!(matches!(outcome, Err(Error::Closed)));
}
