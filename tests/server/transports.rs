//! The ways in: TCP, IPv6 and Unix sockets, on several workers, and who is let in without a password.

use std::{
    env,
    net::{Shutdown, SocketAddr, TcpListener},
    process::Command,
    thread,
    time::Duration,
};

use super::fixtures::*;

#[test]
fn tcp_and_the_unix_socket_reach_the_same_data_and_the_socket_goes_with_the_server() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("hither.sock");
    let flags = ["--socket", path.to_str().unwrap()];
    let connect = || Client::connect(&format!("unix://{}", path.display())).unwrap();

    // A server that is killed leaves its socket behind, for the next one to replace.
    drop(Server::hither(&flags));
    assert!(path.exists());
    let mut server = Server::hither(&flags);
    server.client().set("k", "over TCP").unwrap();
    assert_eq!(run(&mut connect(), "GET k"), bulk("over TCP"));

    let second = Launch::hither(BINARY).args(flags).start().unwrap_err();
    assert!(second.to_string().contains("another with --socket"));
    assert_eq!(run(&mut connect(), "PING"), pong());
    assert!(server.stop().unwrap().success());
    assert!(!path.exists());
}

#[test]
fn inline_and_framed_requests_mix_in_a_pipeline_however_it_is_cut() {
    let server = Server::hither(&[]);
    let requests =
        "SET k \"a b\"\r\n*2\r\n$3\r\nGET\r\n$1\r\nk\r\n\r\nAPPEND k c\nNOPE\r\nDEL k\r\n";
    let replies = "+OK\r\n$3\r\na b\r\n:4\r\n-ERR unknown command 'NOPE', with args beginning with: \r\n:1\r\n";
    for piece_bytes in [1, 2, 7, requests.len()] {
        let mut raw = server.raw();
        for piece in requests.as_bytes().chunks(piece_bytes) {
            raw.send_bytes(piece);
        }
        // A client that has closed its side still gets every reply.
        raw.stream().shutdown(Shutdown::Write).unwrap();
        assert_eq!(raw.receive_until_closed(), replies);
    }
}

#[test]
fn several_workers_answer_each_connection_in_order_and_lose_no_write() {
    let server = Server::hither(&["--workers", "4", "--pin"]);
    thread::scope(|scope| {
        for own in 0..8 {
            let mut client = server.client();
            scope.spawn(move || {
                let mut pipeline = Pipeline::new();
                for _ in 0..2000 {
                    pipeline.add(("INCR", own)).add(("INCR", "shared"));
                }
                let replies = client.pipeline(&pipeline).unwrap().into_iter();
                let counts = replies.step_by(2).map(|it| it.unwrap().as_integer());
                assert!(counts.eq((1..=2000).map(Some)));
            });
        }
    });
    assert_eq!(run(&mut server.client(), "GET shared"), bulk("16000"));
    assert_eq!(info(&mut server.client(), "workers"), 4);
}

#[test]
fn an_idle_server_uses_no_cpu() {
    let server = Server::with_password(&["--workers", "2"]);
    let mut client = tenant(&server, "ann", "");
    client.function_load(spinner(0)).unwrap();
    for_each(&mut client, 0..5000, |key| ("SET", key, pattern(500)));
    for_each(&mut client, 0..4000, |key| ("DEL", key));
    run(&mut client, "SET late value EX 100000");
    let mut half_sent = raw_login(&server, "ann");
    half_sent.send_bytes([&b"*2\r\n$4\r\nECHO\r\n$900000\r\n"[..], &pattern(300_000)].concat());
    eventually("a second and a half without a wake-up", || {
        let before = server.cpu_time().unwrap();
        thread::sleep(Duration::from_millis(1500));
        server.cpu_time().unwrap() == before
    });
}

#[test]
fn the_unspecified_addresses_take_loopback_connections_of_their_families() {
    let peer_of = |server: &Server, host: &str| {
        let url = format!("redis://{host}:{}", server.address().port());
        text(&mut Client::connect(&url).unwrap(), "CLIENT INFO")
    };
    let server = Server::hither(&["--bind", "0.0.0.0"]);
    assert!(peer_of(&server, "127.0.0.1").contains(" addr=127.0.0.1:"));
    if TcpListener::bind("[::1]:0").is_err() {
        return eprintln!("IPv6 is not tested, since this machine has none");
    }
    let server = Server::hither(&["--bind", "[::]"]);
    assert!(peer_of(&server, "[::1]").contains(" addr=[::1]:"));
    assert!(peer_of(&server, "127.0.0.1").contains(" addr=127.0.0.1:"));
}

/// It runs itself again in a network namespace, where an address that is not loopback leads nowhere else.
#[test]
fn without_a_password_other_machines_are_refused_with_the_reason() {
    const INSIDE: &str = "IN_OWN_NETWORK";
    const ADDRESS: [u8; 4] = [192, 0, 2, 1];
    if env::var_os(INSIDE).is_none() {
        let in_own_network = || {
            let set_up = "PATH=$PATH:/usr/sbin:/sbin; ip link set lo up && \
                ip address add 192.0.2.1/32 dev lo && exec \"$@\"";
            let mut command = Command::new("unshare");
            command.args(["--map-root-user", "--net", "sh", "-c", set_up, "sh"]);
            command
        };
        if !(in_own_network().arg("true").status()).is_ok_and(|status| status.success()) {
            return eprintln!("not tested, since this machine grants no network namespace");
        }
        let mut command = in_own_network();
        command.arg(env::current_exe().unwrap()).env(INSIDE, "yes");
        let output = command.arg("other_machines_are_refused").output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        return assert!(report.contains("ok. 1 passed"), "{output:?}");
    }
    let from_afar =
        |server: &Server| Raw::connect(SocketAddr::from((ADDRESS, server.address().port())));

    let server = Server::hither(&["--bind", "0.0.0.0"]);
    let mut raw = from_afar(&server);
    raw.send_bytes("SET k v\r\n");
    let reason = raw.receive_until_closed();
    assert_starts(&reason, "-DENIED This server has no password");
    assert!(reason.contains("HITHER_PASSWORD") && reason.lines().count() == 1);
    assert_eq!(number(&mut server.client(), "DBSIZE"), 0);

    let server = Server::with_password(&["--bind", "0.0.0.0"]);
    assert_eq!(from_afar(&server).call(&["AUTH", Server::PASSWORD]), ok());
}
