//! Requests that are malformed, absurd or never finished.

use hither_limits::connections::{LOGIN_MS, WRONG_PASSWORD_DELAY_MS};

use super::fixtures::*;

#[test]
fn a_malformed_frame_is_named_and_closes_only_its_own_connection() {
    let server = Server::hither(&["--workers", "1"]);
    let mut neighbour = server.client();
    let frames = [
        ("*99999999999999999999\r\n", "invalid multibulk length"),
        ("*4194305\r\n", "invalid multibulk length"),
        ("*1\r\n$536870913\r\n", "invalid bulk length"),
        ("*1\r\n$-5\r\n", "invalid bulk length"),
        ("*1\r\n+PING\r\n", "expected '$', got '+'"),
        ("GET \"k\r\n", "unbalanced quotes in request"),
        (&"x".repeat(70_000), "too big inline request"),
    ];
    for (frame, cause) in frames {
        let mut raw = server.raw();
        raw.send_bytes(format!("PING\r\n{frame}"));
        let expected = format!("+PONG\r\n-ERR Protocol error: {cause}\r\n");
        assert_eq!(raw.receive_until_closed(), expected);
        assert_eq!(run(&mut neighbour, "PING"), pong());
    }
}

#[test]
fn an_announced_length_reserves_nothing() {
    let server = Server::with_password(&["--workers", "1"]);
    let mut client = tenant(&server, "ann", "MEMORY 8mb");
    let before_bytes = resident(&server);
    let mut waiting: Vec<_> = (0..100).map(|_| raw_login(&server, "ann")).collect();
    for raw in &mut waiting {
        raw.send_bytes("*4000000\r\n$3\r\nSET\r\n$536870912\r\nonly this");
    }
    eventually("the reading of all those requests", || {
        text(&mut client, "CLIENT LIST")
            .matches(" qbuf=40 ")
            .count()
            == 100
    });
    assert!(usage(&mut client, "ann", "memory_bytes") < 2 * MIB);
    assert!(resident(&server) < before_bytes + 8 * MIB);
    client.set("k", pattern(MIB)).unwrap();
}

#[test]
fn a_request_that_the_tenant_has_no_room_for_is_dropped_as_it_arrives() {
    let server = Server::with_password(&[]);
    let mut client = tenant(&server, "ann", "MEMORY 4mb");
    let before_bytes = resident(&server);
    let mut raw = raw_login(&server, "ann");
    raw.send_bytes(format!("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n${}\r\n", 40 * MIB));
    raw.send_bytes(pattern(39 * MIB));
    eventually("the refund", || {
        usage(&mut client, "ann", "bytes_in") > 39 * MIB
            && usage(&mut client, "ann", "memory_bytes") < MIB
    });
    assert!(resident(&server) < before_bytes + 16 * MIB);
    raw.send_bytes([&pattern(MIB)[..], b"\r\nPING\r\n"].concat());
    assert_starts(error_text(raw.receive()), "OOM");
    assert_eq!(raw.receive(), pong());
}

#[test]
fn random_bytes_never_stop_a_worker() {
    let server = Server::hither(&["--workers", "1"]);
    let mut random = fastrand::Rng::with_seed(1);
    let pieces = [
        "*", "$", "\r\n", "\r\n", "\n", "1", "2", "3", "-", " ", "\"", "\0", "GET", "MULTI",
        "EXEC", "HELLO", "RESET",
    ];
    for _ in 0..300 {
        let mut raw = server.raw();
        raw.send_bytes(String::from_iter(
            (0..60).map(|_| random.choice(pieces).unwrap()),
        ));
        raw.stream().shutdown(std::net::Shutdown::Write).unwrap();
        raw.receive_until_closed();
    }
    assert_eq!(run(&mut server.client(), "PING"), pong());
    assert!(!server.log().contains("panicked"));
}

#[test]
fn before_login_a_connection_holds_little_and_not_for_long() {
    let server = Server::with_password(&["--workers", "1"]);
    let mut member = tenant(&server, "ann", "");
    let mut greedy = server.raw();
    greedy.send_bytes("*2\r\n$4\r\nAUTH\r\n$3000\r\n");
    assert_starts(
        greedy.receive_until_closed(),
        "-ERR Protocol error: unauthenticated",
    );

    let (started, before_bytes) = (std::time::Instant::now(), resident(&server));
    let mut idle: Vec<_> = (0..500).map(|_| server.raw()).collect();
    for raw in &mut idle {
        raw.send_bytes(format!(
            "PING\r\n*2\r\n$4\r\nAUTH\r\n$2000\r\n{}",
            "x".repeat(1900)
        ));
        assert_starts(error_text(raw.receive()), "NOAUTH");
    }
    assert!(resident(&server) < before_bytes + idle.len() * 12 * KIB);
    let mut logged_out = raw_login(&server, "ann");
    assert_eq!(logged_out.call(&["RESET"]), Value::Simple("RESET".into()));
    idle.push(logged_out);
    for raw in &mut idle {
        assert_starts(
            raw.receive_until_closed(),
            "-ERR closing a connection that has not logged in",
        );
    }
    assert!(started.elapsed().as_millis() >= LOGIN_MS.into());
    assert_eq!(run(&mut member, "PING"), pong());
}

#[test]
fn wrong_passwords_in_a_loop_are_slow_and_lock_nobody_out() {
    let server = Server::with_password(&["--workers", "1"]);
    tenant(&server, "ann", "");
    let started = std::time::Instant::now();
    let mut guessers: Vec<_> = (0..100).map(|_| server.raw()).collect();
    for raw in &mut guessers {
        raw.send_bytes("AUTH ann wrong\r\nAUTH nobody wrong\r\nAUTH ann:wrong\r\n");
    }
    assert_eq!(run(&mut server.login("ann", SECRET), "PING"), pong());
    for raw in &mut guessers {
        for _ in 0..3 {
            let text = "WRONGPASS invalid username-password pair or user is disabled.";
            assert_eq!(error_text(raw.receive()), text);
        }
    }
    assert!(started.elapsed().as_millis() >= (3 * WRONG_PASSWORD_DELAY_MS).into());
}
