//! The client over kernel UDP: its callers see what they would see over TCP.

use std::{thread, time::Duration};

use hither_client::{Error, Placement, Transport};
use rustix::process::{Pid, Resource, Rlimit, prlimit};

use super::fixtures::{await_count, count, server};
use crate::{
    server::fixtures::{SECRET, fill, info, number, pattern, refusal, run, tenant},
    support::{
        Client, Options, Pipeline, Protocol, Proxy, Server, Value, bulk, cli, eventually, ok,
    },
};

fn udp(server: &Server) -> Options {
    server.options().transport(Transport::Udp)
}

/// Whether any new packet reaches the server during `work`.
fn uses_packets(server: &Server, work: impl FnOnce()) -> bool {
    let before = count(server, "accepted");
    work();
    count(server, "accepted") > before
}

#[test]
fn small_requests_go_in_packets_and_all_else_over_tcp() {
    let server = server(&[]);
    for protocol in [Protocol::Resp2, Protocol::Resp3] {
        let client = &mut udp(&server)
            .protocol(protocol)
            .database(3)
            .connect()
            .unwrap();
        assert!(uses_packets(&server, || assert_eq!(
            run(client, "SET k v"),
            ok()
        )));
        for bytes in (1140..1210).chain([100_000]) {
            client.command(("SET", "large", pattern(bytes))).unwrap();
            assert_eq!(
                client.command(("GETDEL", "large")).unwrap(),
                bulk(pattern(bytes))
            );
        }
        assert!(!uses_packets(&server, || {
            client.command(("RPUSH", "list", pattern(5000))).unwrap();
            assert!(run(client, "BLPOP list 1").as_slice().is_some());
            client
                .transaction(&Pipeline::from_iter([("GET", "k")]))
                .unwrap();
            for line in [
                "WATCH k",
                "GET k",
                "MULTI",
                "SET k w",
                "EXEC",
                "HELLO",
                "WAITAOF 0 0 0",
            ] {
                run(client, line);
            }
        }));
        assert!(uses_packets(&server, || assert_eq!(
            run(client, "GET k"),
            bulk("w")
        )));
        let mut subscription = client.subscribe(["news"]).unwrap();
        assert!(uses_packets(&server, || assert_eq!(
            number(client, "PUBLISH news hello"),
            1
        )));
        assert_eq!(subscription.receive().unwrap().payload, b"hello");
        drop(subscription);
        eventually("it unsubscribed", || {
            number(client, "PUBLISH news hello") == 0
        });
    }
    assert_eq!(number(&mut server.client(), "EXISTS k"), 0);
}

#[test]
fn concurrent_requests_share_packets_and_keep_their_order_across_both_ways() {
    let server = server(&[]);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    runtime.block_on(async {
        let client = udp(&server).connect_async().await.unwrap();
        client
            .command(("SET", "large", pattern(3000)))
            .await
            .unwrap();
        // Tasks of one thread start in order. Some requests, and some replies, are too long for a packet.
        let tasks: Vec<_> = (0..3000)
            .map(|index| {
                let (client, mut pipeline) = (client.clone(), Pipeline::from_iter([("INCR", "n")]));
                match index % 500 {
                    400 => pipeline.add(("SET", "other", pattern(3000))),
                    100..103 => pipeline.add(("GET", "large")),
                    _ => &mut pipeline,
                };
                tokio::spawn(async move { client.pipeline(&pipeline).await.unwrap() })
            })
            .collect();
        for (number, task) in (1..).zip(tasks) {
            assert_eq!(task.await.unwrap()[0], Ok(Value::Integer(number)));
        }
    });
    assert!((10..1000).contains(&count(&server, "accepted")));
}

#[test]
fn calls_are_handed_back_over_datagrams_which_have_a_read_cost_of_their_own() {
    let server = server(&[]);
    let mut client = udp(&server).placement(Placement::Client).connect().unwrap();
    client.function_load(hither_libraries::BASICS).unwrap();
    run(&mut client, "MSET from 1000 to 0");
    let costs =
        || ["udp", "xdp"].map(|it| info(&mut server.client(), &format!("read_cost_{it}_ns")));
    let (before, accepted) = (costs(), count(&server, "accepted"));
    for _ in 0..200 {
        assert_eq!(
            client.fcall("transfer", ["from", "to"], [1]).unwrap(),
            Value::Integer(1)
        );
    }
    assert_eq!(run(&mut client, "GET to"), bulk("200"));
    assert!(client.placement_counts().on_client > 0);
    assert!(count(&server, "accepted") >= accepted + 300);
    assert!(
        costs()[0] != before[0] && costs()[1] == before[1],
        "{before:?}"
    );
}

#[test]
fn a_new_connection_gets_a_new_token_and_a_new_login_goes_on_over_tcp() {
    let server = server(&[]);
    drop(tenant(&server, "shop", ""));
    let client = &mut udp(&server).auto_reconnect(true).connect().unwrap();
    let id = number(client, "CLIENT ID");
    run(&mut server.client(), &format!("CLIENT KILL ID {id}"));
    eventually("it reconnected", || client.command("PING").is_ok());
    assert!(uses_packets(&server, || assert_eq!(
        number(client, "INCR n"),
        1
    )));
    run(client, &format!("AUTH shop {SECRET}"));
    assert!(!uses_packets(&server, || assert_eq!(
        number(client, "INCR n"),
        1
    )));
}

#[test]
fn a_silent_stream_times_out_although_later_packets_are_answered() {
    let server = server(&[]);
    server.client().set("large", pattern(3000)).unwrap();
    let (proxy, limit) = (Proxy::to(server.address()), Duration::from_secs(3));
    let options = proxy.options().password(Server::PASSWORD).timeout(limit);
    let options = options
        .request_timeout(20 * limit)
        .transport(Transport::Udp);
    let mut first = options.connect().unwrap();
    let mut second = first.clone();
    proxy.hold_replies(true);
    let large = thread::spawn(move || first.command(("GET", "large")));
    await_count(&server, "accepted", 2);
    second.command("PING").unwrap_err();
    let outcome = large.join().unwrap();
    assert!(
        matches!(outcome, Err(Error::Timeout(it)) if it == limit),
        "{outcome:?}"
    );
}

#[test]
fn a_write_that_the_disk_refuses_is_not_confirmed_and_the_cause_is_named() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().to_str().unwrap();
    let server = server(&["--dir", path, "--fsync", "always"]);
    let mut client = udp(&server).connect().unwrap();
    client.set("ballast", pattern(1 << 20)).unwrap();
    let limit = Rlimit {
        current: Some(1 << 19),
        maximum: None,
    };
    prlimit(Pid::from_raw(server.pid() as i32), Resource::Fsize, limit).unwrap();
    assert!(uses_packets(&server, || {
        let error = client.set("key", "in doubt").unwrap_err();
        assert!(error.outcome_is_unknown());
        assert!(error.to_string().contains("MISCONF"), "{error}");
    }));
}

#[test]
fn a_full_tenant_can_still_connect_and_delete() {
    let server = server(&[]);
    fill(&mut tenant(&server, "shop", "MEMORY 256kb"), 100);
    let options = udp(&server).user("shop").password(SECRET);
    let mut clients = [(); 8].map(|()| options.connect().unwrap());
    assert!(info(&mut server.client(), "datagram_tokens") < 8);
    assert_eq!(run(&mut clients[7], "FLUSHALL"), ok());
}

#[test]
fn a_server_that_listens_everywhere_answers_from_the_address_that_was_asked() {
    if !super::fixtures::is_privileged() {
        return;
    }
    let network = hither_launch::Network::pair().unwrap();
    network.server.run(|| {
        for (bind, asked) in [("0.0.0.0", "127.0.0.9"), ("::", "127.0.0.9"), ("::", "::1")] {
            let server = server(&["--bind", bind]);
            let address = (
                asked.parse::<std::net::IpAddr>().unwrap(),
                server.address().port(),
            );
            let mut raw = crate::support::Raw::connect(address.into());
            raw.call(&["AUTH", Server::PASSWORD]);
            // Its socket is connected, and so takes packets from no other address.
            assert_eq!(super::fixtures::Manual::on(raw).call(0, "PING"), "+PONG");
        }
    });
}

#[test]
fn both_ends_may_poll_on_either_transport() {
    let server = Server::hither(&["--udp-port", "0", "--workers", "1", "--busy-poll"]);
    for transport in ["tcp", "udp"] {
        let url = format!("{}?transport={transport}&busy_poll_us=500", server.url());
        let mut client = Client::connect(&url).unwrap();
        assert_eq!(
            uses_packets(&server, || _ = run(&mut client, "INCR n")),
            transport == "udp"
        );
    }
    let before = server.cpu_time().unwrap();
    eventually("the idle worker kept polling", || {
        thread::sleep(Duration::from_millis(20));
        server.cpu_time().unwrap() > before + Duration::from_millis(30)
    });
}

#[test]
fn options_that_rule_datagrams_out_are_refused_with_the_remedy() {
    let plain = Server::hither(&[]);
    let refused = udp(&plain).connect();
    assert!(matches!(refused, Err(Error::Datagrams(_))), "{refused:?}");
    assert!(refusal(refused).contains("--udp-port"));
    let address = plain.address();
    for (url, remedy) in [
        (format!("rediss://{address}?transport=udp"), "not encrypted"),
        ("unix:///nowhere?transport=udp".to_owned(), "redis://"),
        (format!("redis://{address}?transport=xdp"), "interface="),
        (
            format!("redis://{address}?transport=xdp&interface=hither-none"),
            "no such interface",
        ),
    ] {
        let error = refusal(Client::connect(&url));
        assert!(error.contains(remedy), "{error}");
    }
}

#[test]
fn hither_bench_sends_datagrams_whatever_the_sizes() {
    let server = Server::hither(&["--udp-port", "0"]);
    for flags in [
        "",
        "--pipeline 50 --threads 2",
        "--pipeline 4 --value-bytes 3000",
        "--rate 2000 --spin",
    ] {
        let common = "bench --transport udp --workload ycsb-a --keys 200 --seconds 0.1 --connections 4 --json";
        let mut command = cli();
        command.args(common.split(' ').chain(flags.split_whitespace()));
        let before = count(&server, "accepted");
        let output = command.args(["--url", &server.url()]).output().unwrap();
        assert!(output.status.success(), "{flags}: {output:?}");
        assert!(count(&server, "accepted") > before + 4, "{flags}");
    }
}
