//! Clients that do not read their replies, and buffers that must not escape the tenant's quota.

use std::{
    io::{Read, Write},
    os::unix::net::UnixStream,
    time::Duration,
};

use hither_limits::connections::{OVERDRAFT_BYTES, READ_AHEAD_BYTES};

use super::fixtures::*;

#[test]
fn a_client_that_stops_reading_is_throttled_and_then_misses_no_reply() {
    let server = Server::with_password(&["--workers", "1"]);
    let mut client = tenant(&server, "ann", "MEMORY 4mb");
    let mut neighbour = tenant(&server, "bob", "");
    let (mut raw, before_bytes) = (raw_login(&server, "ann"), resident(&server));
    let request = format!("ECHO {}\r\n", "x".repeat(1000));
    let count = send_until_stuck(&raw, &request, 100 * MIB) / request.len();

    eventually("a stuck connection", || {
        text(&mut client, "CLIENT LIST").contains("events=w")
    });
    assert!(usage(&mut client, "ann", "memory_bytes") < 3 * MIB);
    assert!(resident(&server) < before_bytes + 8 * MIB);
    assert_eq!(
        [run(&mut neighbour, "SET k v"), run(&mut client, "SET k v")],
        [ok(), ok()]
    );
    let reply = format!("$1000\r\n{}\r\n", "x".repeat(1000));
    assert!(raw.receive_bytes(count * reply.len()) == reply.repeat(count).as_bytes());
}

#[test]
fn even_a_large_quota_bounds_what_is_read_ahead() {
    let server = Server::with_password(&[]);
    let mut client = tenant(&server, "ann", "MEMORY 2gb");
    client.set("large", pattern(MIB)).unwrap();
    let raw = raw_login(&server, "ann");
    send_until_stuck(&raw, "GET large\r\n", 3 * READ_AHEAD_BYTES);
    assert!(usage(&mut client, "ann", "memory_bytes") < READ_AHEAD_BYTES + 4 * MIB);
    drop(raw);
    eventually("the refund", || {
        usage(&mut client, "ann", "memory_bytes") < 2 * MIB
    });
}

/// Most stock clients work like this, and a Unix socket holds only a few thousand replies for them.
#[test]
fn a_client_may_send_a_long_pipeline_before_it_reads_any_reply() {
    const COUNT: usize = 200_000;
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("hither.sock");
    let _server = Server::hither(&["--socket", path.to_str().unwrap()]);
    let mut stream = UnixStream::connect(path).unwrap();
    stream
        .set_write_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    let requests = "INCR a-counter-with-a-long-name\r\n".repeat(COUNT) + "QUIT\r\n";
    stream.write_all(requests.as_bytes()).unwrap();
    let mut replies = String::new();
    stream.read_to_string(&mut replies).unwrap();
    let expected = (1..=COUNT).map(|count| format!(":{count}"));
    assert!(replies.lines().eq(expected.chain(["+OK".into()])));
}

#[test]
fn more_connections_buy_no_more_memory() {
    let server = Server::with_password(&["--workers", "1"]);
    let mut client = tenant(&server, "ann", "MEMORY 2mb");
    let (mut operator, before_bytes) = (server.client(), resident(&server));
    let mut connections: Vec<_> = (0..100).map(|_| raw_login(&server, "ann")).collect();
    let framed = format!("*2\r\n$4\r\nECHO\r\n$61000\r\n{}", "x".repeat(60_000));
    for (index, raw) in connections.iter_mut().enumerate() {
        raw.send_bytes(if index % 2 == 0 {
            &framed
        } else {
            &framed[22..]
        });
    }
    eventually("the end of the flood", || {
        let before = usage(&mut operator, "ann", "bytes_in");
        std::thread::sleep(Duration::from_millis(100));
        before > 2 * MIB && before == usage(&mut operator, "ann", "bytes_in")
    });
    let most_bytes = 2 * MIB + OVERDRAFT_BYTES + 512 * KIB;
    assert!(usage(&mut operator, "ann", "memory_bytes") < most_bytes);
    assert!(resident(&server) < before_bytes + 2 * most_bytes);
    assert_eq!(run(&mut client, "GET k"), Value::Null);

    let login = || {
        let mut raw = server.raw();
        let reply = raw.call(&["AUTH", "ann", SECRET]);
        connections.push(raw);
        reply
    };
    let reply = std::iter::repeat_with(login)
        .take(300)
        .find(|reply| *reply != ok());
    assert_eq!(
        error_text(reply.unwrap()),
        "OOM tenant 'ann' has no memory for another connection"
    );
    drop(connections);
    eventually("room for a write", || {
        client.set("k", pattern(500_000)).is_ok()
    });
}

#[test]
fn unread_replies_beyond_every_limit_close_their_connections() {
    let server = Server::with_password(&["--workers", "1"]);
    let mut client = tenant(&server, "ann", "MEMORY 1mb");
    client.set("k", pattern(10_000)).unwrap();
    let mut operator = server.client();
    let mut connections: Vec<_> = (0..20).map(|_| raw_login(&server, "ann")).collect();
    let request = format!("MGET{}\r\n", " k".repeat(24));
    for raw in &mut connections {
        raw.send_bytes(request.repeat(60));
    }
    eventually("the closing of some", || {
        usage(&mut operator, "ann", "connections") < 15
            && usage(&mut operator, "ann", "memory_bytes") < MIB + OVERDRAFT_BYTES + 256 * KIB
    });
    assert_eq!(number(&mut client, "STRLEN k"), 10_000);
}

#[test]
fn memory_that_a_failed_reply_or_a_logout_leaves_behind_is_freed() {
    let server = Server::with_password(&["--workers", "1"]);
    let mut client = tenant(&server, "ann", "MEMORY 16mb");
    client.set("k", pattern(10_000)).unwrap();
    let before_bytes = resident(&server);
    let mut connections = Vec::new();
    for _ in 0..10 {
        let mut raw = raw_login(&server, "ann");
        assert_starts(
            error_text(raw.call(&[&["MGET"], &["k"; 2000][..]].concat())),
            "OOM",
        );
        connections.push(raw);
    }
    run(&mut server.client(), "TENANT SET ann MEMORY 256mb");
    let request = [
        &b"*2\r\n$6\r\nEXISTS\r\n$10000000\r\n"[..],
        &pattern(10_000_000),
        b"\r\nRESET\r\n",
    ]
    .concat();
    for _ in 0..10 {
        let mut raw = raw_login(&server, "ann");
        raw.send_bytes(&request);
        assert_eq!(raw.receive_bytes(12), b":0\r\n+RESET\r\n");
        connections.push(raw);
    }
    eventually("the freeing", || {
        resident(&server) < before_bytes + 16 * MIB
    });
    // It was not the deadline for logging in that freed them.
    assert_eq!(connections[19].call(&["AUTH", "ann", SECRET]), ok());
}

#[test]
fn buffers_that_are_no_longer_needed_are_refunded() {
    let server = Server::with_password(&[]);
    let mut client = tenant(&server, "ann", "");
    let mut pool: Vec<_> = (0..20).map(|_| server.login("ann", SECRET)).collect();
    for member in pool.iter_mut().chain([&mut client]) {
        member.command(("ECHO", pattern(150_000))).unwrap();
    }
    // One connection goes on with small requests, and the others fall silent.
    eventually("the refund", || {
        let list = text(&mut client, "CLIENT LIST");
        let sizes = list
            .split(' ')
            .filter_map(|field| field.strip_prefix("tot-mem=")?.parse().ok());
        sizes.filter(|&bytes: &usize| bytes <= 32 * KIB).count() == 21
    });
}

#[test]
fn a_large_request_or_reply_causes_no_oom_for_the_next() {
    let server = Server::with_password(&[]);
    let mut client = tenant(&server, "ann", "MEMORY 16mb");
    client.set("k", pattern(10_000)).unwrap();
    let (value, mut pipeline) = (pattern(6 * MIB), Pipeline::new());
    for _ in 0..3 {
        pipeline
            .add(("MGET", ["k"; 1400]))
            .add(("SETRANGE", "wide", 8 * MIB, "x"))
            .add(("DEL", "wide"));
        pipeline.add(("SET", "large", &value)).add(("DEL", "large"));
    }
    for reply in client.pipeline(&pipeline).unwrap() {
        reply.unwrap();
    }
    for _ in 0..5 {
        run(&mut client, "MULTI");
        client.command(("EXISTS", &value)).unwrap();
        run(&mut client, "DISCARD");
        assert_eq!(number(&mut client, "SETRANGE wide 12000000 x"), 12_000_001);
        run(&mut client, "DEL wide");
    }
}
