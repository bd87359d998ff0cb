//! What Hither adds to Redis's channels: tenants, logins, transactions and bounds.

use std::thread;

use hither_limits::waits::CHANNEL_BYTES;

use super::fixtures::*;

fn listener(server: &Server, user: &str, line: &str) -> Raw {
    subscribed(raw_login(server, user), line)
}

#[test]
fn channels_belong_to_one_tenant() {
    let server = Server::with_password(&[]);
    let (mut first, mut second) = (tenant(&server, "first", ""), tenant(&server, "second", ""));
    let mut listeners = ["SUBSCRIBE news", "PSUBSCRIBE *", "SSUBSCRIBE news"]
        .map(|it| listener(&server, "first", it));
    for stranger in [&mut second, &mut server.client()] {
        assert_eq!(
            number(stranger, "PUBLISH news x") + number(stranger, "SPUBLISH news x"),
            0
        );
        assert_eq!(flattened(&run(stranger, "PUBSUB CHANNELS")), "[]");
        assert_eq!(
            number(stranger, "PUBSUB NUMPAT") + info(stranger, "pubsub_clients"),
            0
        );
    }
    listeners.iter_mut().for_each(assert_silent);
    let figures = [
        "pubsub_clients",
        "pubsub_channels",
        "pubsub_patterns",
        "pubsubshard_channels",
    ];
    assert_eq!(figures.map(|name| info(&mut first, name)), [3, 1, 1, 1]);
    assert_has(
        text(&mut first, "CLIENT LIST TYPE pubsub"),
        "flags=P db=0 sub=0 psub=1 ssub=0",
    );
    assert_eq!(
        text(&mut first, "CLIENT LIST TYPE normal").lines().count(),
        1
    );

    let mut turncoat = raw_login(&server, "first");
    turncoat.call(&["HELLO", "3"]);
    let mut turncoat = subscribed(turncoat, "SUBSCRIBE secret");
    assert_eq!(turncoat.call(&["AUTH", "second", SECRET]), ok());
    assert_eq!(
        number(&mut first, "PUBLISH secret x"),
        1,
        "only the pattern is left"
    );
    assert_eq!(turncoat.call(&["PING"]), pong());
    drop(listeners);
    eventually("they are gone", || {
        figures.map(|name| info(&mut first, name)) == [0; 4]
    });
}

#[test]
fn listening_is_reading_and_publishing_is_writing() {
    let server = Server::with_password(&[]);
    let mut owner = tenant(&server, "shop", "");
    owner.function_load(runner()).unwrap();
    for role in ["read-only", "call-only"] {
        run(
            &mut server.client(),
            &format!("TENANT LOGIN-SET shop {role} ROLE {role} PASSWORD {SECRET}"),
        );
        assert_starts(
            refused(
                &mut server.login(&format!("shop/{role}"), SECRET),
                "PUBLISH news x",
            ),
            "NOPERM",
        );
    }
    let mut reader = listener(&server, "shop/read-only", "SUBSCRIBE news");
    let mut caller = raw_login(&server, "shop/call-only");
    for line in [
        "SUBSCRIBE news",
        "PSUBSCRIBE *",
        "SSUBSCRIBE news",
        "PUBSUB CHANNELS",
        "CLIENT UNBLOCK 1",
    ] {
        assert_starts(error_text(caller.call(&words(line))), "NOPERM");
    }
    let mut demoted = raw_login(&server, "shop");
    demoted.call(&["HELLO", "3"]);
    let mut demoted = subscribed(demoted, "SUBSCRIBE news");
    assert_eq!(demoted.call(&["AUTH", "shop/call-only", SECRET]), ok());
    caller.call(&words("FCALL run 0 PUBLISH news through"));
    assert_eq!(next(&mut reader), "[message news through]");
    assert_eq!(demoted.call(&["PING"]), pong());
}

#[test]
fn a_function_publishes_when_it_commits() {
    let server = Server::hither(&[]);
    let (mut client, mut listener) = (server.client(), subscribed(server.raw(), "SUBSCRIBE news"));
    client.function_load(runner()).unwrap();
    refused(&mut client, "FCALL run_then_trap 0 PUBLISH news trapped");
    refused(&mut client, "FCALL run_read_only 0 PUBLISH news promised");
    for line in [
        "MULTI",
        "PUBLISH news 1",
        "FCALL run_then_trap 0 PUBLISH news trapped",
        "FCALL run 0 PUBLISH news 2",
        "EXEC",
    ] {
        run(&mut client, line);
    }
    run(&mut client, "FCALL announce 0 PUBLISH news PUBLISH news 3");
    run(&mut client, "FCALL repeat 0 PUBLISH news 4");
    for payload in ["1", "2", "3", ":1\r\n"].into_iter().chain(["4"; 1000]) {
        assert_eq!(next(&mut listener), format!("[message news {payload}]"));
    }
    assert_silent(&mut listener);
}

/// Conflicting calls run again, and those that only read take part too.
#[test]
fn messages_come_once_and_in_commit_order() {
    const CALLS: usize = 400;
    for listeners in [1, 40] {
        let server = Server::hither(&["--workers", "4"]);
        server.client().function_load(runner()).unwrap();
        server.client().set("count", "0").unwrap();
        let listeners =
            Vec::from_iter((0..listeners).map(|_| subscribed(server.raw(), "PSUBSCRIBE *")));
        thread::scope(|scope| {
            for line in [
                "raised INCR count",
                "raised INCR count",
                "raised INCR count",
                "seen GET count",
            ] {
                let (mut client, line) =
                    (server.client(), format!("FCALL announce 0 PUBLISH {line}"));
                scope.spawn(move || for_each(&mut client, 0..CALLS, |_| words(&line)));
            }
        });
        for mut listener in listeners {
            let mut count = 0;
            for _ in 0..4 * CALLS {
                let message = next(&mut listener);
                count += usize::from(message.contains("raised"));
                let said = message.trim_end_matches("\r\n]").rsplit([':', '\n']).next();
                assert_eq!(said, Some(count.to_string().as_str()), "{message}");
            }
            assert_silent(&mut listener);
        }
    }
}

#[test]
fn whoever_subscribes_before_a_commit_gets_its_messages() {
    let server = Server::with_password(&[]);
    let mut client = tenant(&server, "shop", "CPU-LIMIT 60000");
    client.function_load(runner()).unwrap();
    let mut publisher = raw_login(&server, "shop");
    let mut is_in_time = false;
    while !is_in_time {
        run(&mut client, "DEL done");
        for line in ["MULTI", "PUBLISH news late", "FCALL dawdle 0", "SET done 1"] {
            publisher.call(&words(line));
        }
        let before = usage(&mut client, "shop", "cpu_us");
        publisher.send(&["EXEC"]);
        eventually("it runs", || {
            usage(&mut client, "shop", "cpu_us") > before + 20_000
        });
        let mut listeners =
            ["SUBSCRIBE news", "PSUBSCRIBE n*"].map(|it| listener(&server, "shop", it));
        is_in_time = number(&mut client, "EXISTS done") == 0;
        publisher.receive();
        if is_in_time {
            assert_eq!(
                listeners.each_mut().map(next),
                ["[message news late]", "[pmessage n* news late]"]
            );
        }
    }
}

#[test]
fn a_wide_fan_out_arrives_whole_and_before_later_replies() {
    let server = Server::hither(&[]);
    let mut listeners =
        Vec::from_iter((0..300).map(|_| subscribed(server.raw(), "SUBSCRIBE news")));
    let (mut client, large) = (server.client(), pattern(100_000));
    for_each(&mut client, 0..50, |number| ("PUBLISH", "news", number));
    assert_eq!(
        client.command(("PUBLISH", "news", &large)).unwrap(),
        Value::Integer(300)
    );
    listeners
        .iter_mut()
        .for_each(|it| it.send(&["UNSUBSCRIBE"]));
    for listener in &mut listeners {
        (0..50).for_each(|number| assert_eq!(next(listener), format!("[message news {number}]")));
        assert!(listener.receive().as_slice().unwrap()[2] == bulk(&large));
        assert_eq!(next(listener), "[unsubscribe news Integer(0)]");
    }
}

#[test]
fn a_subscriber_that_stops_reading_is_closed_and_its_messages_are_freed() {
    let server = Server::with_password(&[]);
    let mut client = tenant(&server, "shop", "MEMORY 16mb");
    let [mut stuck, mut keen] = [(); 2].map(|()| listener(&server, "shop", "SUBSCRIBE news"));
    let (idle_bytes, payload, mut most_bytes) =
        (info(&mut client, "used_memory"), pattern(64 * KIB), 0);
    for _ in 0..2000 {
        let receivers = client.command(("PUBLISH", "news", &payload)).unwrap();
        assert!(keen.receive().as_slice().unwrap()[2] == bulk(&payload));
        most_bytes = most_bytes.max(info(&mut client, "used_memory") - idle_bytes);
        if receivers == Value::Integer(1) {
            break;
        }
    }
    assert!(
        (MIB..3 * MIB).contains(&most_bytes),
        "an eighth of the quota is charged: {most_bytes}"
    );
    assert_eq!(
        info(&mut client, "client_output_buffer_limit_disconnections"),
        1
    );
    stuck.receive_until_closed();
    eventually("the memory is back", || {
        info(&mut client, "used_memory") < idle_bytes + MIB / 2
    });
}

#[test]
fn subscriptions_are_charged_and_bounded() {
    let server = Server::with_password(&[]);
    let mut client = tenant(&server, "shop", "MEMORY 4mb");
    let (idle_bytes, mut raw) = (info(&mut client, "used_memory"), raw_login(&server, "shop"));
    let long = "x".repeat(CHANNEL_BYTES + 1);
    assert_has(
        error_text(raw.call(&["SUBSCRIBE", "fine", &long])),
        "longer than",
    );
    assert_has(
        refusal(client.command(("PUBLISH", &long, "x"))),
        "longer than",
    );
    assert_eq!(raw.call(&["PING"]), pong());

    let mut count = 0;
    let refusal = loop {
        let names = (count..count + 100).map(|number| format!("channel:{number}"));
        raw.send(&Vec::from_iter(
            ["SUBSCRIBE".to_owned()].into_iter().chain(names),
        ));
        if let Value::Error(text) = raw.receive() {
            break text;
        }
        (1..100).for_each(|_| drop(raw.receive()));
        count += 100;
        assert!(count < 100_000);
    };
    assert_starts(refusal, "OOM");
    assert_eq!(info(&mut client, "pubsub_channels"), count);
    raw.send(&["UNSUBSCRIBE"]);
    (0..count)
        .rev()
        .for_each(|left| assert_has(next(&mut raw), &format!("Integer({left})]")));
    eventually("the memory is back", || {
        info(&mut client, "used_memory") < idle_bytes + MIB / 2
    });
}

#[test]
fn a_costly_pattern_holds_up_only_its_own_publisher() {
    let server = Server::with_password(&["--workers", "1"]);
    let (mut owner, mut neighbour) = (tenant(&server, "shop", ""), tenant(&server, "next", ""));
    let (mut listener, mut publisher) = (raw_login(&server, "shop"), raw_login(&server, "shop"));
    // Each takes some 60 million steps to fail on the channel below.
    for number in 0..2000 {
        listener.call(&[
            "PSUBSCRIBE",
            &format!("*{}b{number}", "a".repeat(CHANNEL_BYTES / 2)),
        ]);
    }
    publisher.send(&["PUBLISH", &"a".repeat(CHANNEL_BYTES), "x"]);
    eventually("it is matching", || {
        text(&mut owner, "CLIENT LIST").contains("cmd=publish")
    });
    for client in [&mut owner, &mut neighbour] {
        assert_eq!(for_each(client, 0..1000, |number| ("SET", number, 1)), 1000);
        assert_eq!(number(client, "PUBLISH b x"), 0);
    }
    publisher.stream().set_nonblocking(true).unwrap();
    assert!(
        publisher.stream().peek(&mut [0]).is_err(),
        "it is still matching"
    );
}
