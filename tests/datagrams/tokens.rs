//! Who gets a token, from where it works, and when it ends.

use std::{
    net::{Shutdown, UdpSocket},
    time::Duration,
};

use hither_datagram::Token;

use super::fixtures::{Manual, assert_silent, await_count, encoded, server};
use crate::{
    server::fixtures::{
        MIB, SECRET, assert_starts, error_text, for_each, info, number, pattern, raw_login,
        refused, resident, run, tenant, usage,
    },
    support::{Client, Raw, Server, eventually},
};

#[test]
fn a_wrong_token_or_another_address_gets_no_answer_and_changes_nothing() {
    let server = server(&[]);
    let mut manual = Manual::operator(&server);
    let elsewhere = UdpSocket::bind("127.0.0.2:0").unwrap();
    elsewhere
        .connect(manual.socket.peer_addr().unwrap())
        .unwrap();
    elsewhere
        .send(&manual.packet(0, &encoded("INCR n")))
        .unwrap();
    let own = manual.grant.token;
    for wrong in [0, own.0 ^ 1, own.0 ^ (1 << 127)] {
        manual.grant.token = Token(wrong);
        manual.send(0, "INCR n");
    }
    await_count(&server, "unauthorized", 4);
    manual.grant.token = own;
    assert_eq!(manual.call(0, "INCR n"), ":1");
    assert_silent(&elsewhere);
    await_count(&server, "sent", 1);
}

#[test]
fn a_token_ends_with_its_connection_or_its_login() {
    let server = server(&[]);
    let mut operator = server.client();
    type End = fn(&mut Client, &mut Manual);
    let ends: [End; 7] = [
        |_, manual| _ = manual.raw.call(&["QUIT"]),
        |_, manual| _ = manual.raw.call(&["RESET"]),
        |_, manual| _ = manual.raw.call(&["AUTH", "shop", SECRET]),
        |_, manual| _ = manual.raw.call(&["AUTH", "default", Server::PASSWORD]),
        |_, manual| {
            let mut killer = Raw::connect(manual.raw.stream().peer_addr().unwrap());
            killer.call(&["AUTH", "shop", SECRET]);
            killer.call(&["CLIENT", "KILL", "USER", "shop/web"]);
        },
        |operator, _| _ = run(operator, "TENANT LOGIN-DROP shop web"),
        |operator, _| _ = run(operator, "TENANT DROP shop"),
    ];
    drop(tenant(&server, "shop", ""));
    for (earlier, end) in ends.into_iter().enumerate() {
        run(
            &mut operator,
            &format!("TENANT LOGIN-SET shop web ROLE full PASSWORD {SECRET}"),
        );
        let mut manual = Manual::on(raw_login(&server, "shop/web"));
        assert_eq!(manual.call(0, "PING"), "+PONG");
        end(&mut operator, &mut manual);
        eventually("the token ended", || {
            info(&mut operator, "datagram_tokens") == 0
        });
        manual.send(1, "PING");
        await_count(&server, "unauthorized", earlier + 1);
        assert_silent(&manual.socket);
    }
}

#[test]
fn a_token_ends_with_its_connection_though_its_packets_never_pause() {
    let server = server(&[]);
    server
        .client()
        .function_load(hither_libraries::BASICS)
        .unwrap();
    let manual = Manual::operator(&server);
    // Each is answered by itself, while the next ones wait.
    let send = |sequence| manual.send(sequence, "FCALL_PLACED c get1 1 k; FCALL burn 0 3000000");
    (0..32).rev().for_each(send);
    manual.receive();
    manual.raw.stream().shutdown(Shutdown::Both).unwrap();
    manual
        .socket
        .set_read_timeout(Some(Duration::from_secs(1)))
        .unwrap();
    for sequence in 32.. {
        assert!(sequence < 200, "its packets still run");
        send(sequence);
        if manual.socket.recv(&mut [0; 2048]).is_err() {
            break;
        }
    }
    eventually("the token ended", || {
        info(&mut server.client(), "datagram_tokens") == 0
    });
}

#[test]
fn an_idle_token_does_not_keep_the_arena_that_its_tenant_has_left() {
    let server = server(&[]);
    let (mut shop, value) = (tenant(&server, "shop", "MEMORY 128mb"), pattern(MIB));
    (0..48).for_each(|key| _ = shop.command(("SET", key, &value)).unwrap());
    let manual = Manual::on(raw_login(&server, "shop"));
    assert_eq!(manual.call(0, "DBSIZE"), ":48");
    let before = resident(&server);
    run(&mut server.client(), "TENANT RESET shop");
    eventually("the old arena was freed", || {
        resident(&server) < before - 32 * MIB
    });
    assert_eq!(manual.call(1, "DBSIZE"), ":0");
}

#[test]
fn a_full_cache_evicts_to_make_room_for_windows() {
    let server = server(&[]);
    let mut cache = tenant(&server, "cache", "MEMORY 4mb EVICTION allkeys-lru");
    let mut connections = Vec::from_iter((0..32).map(|_| raw_login(&server, "cache")));
    let value = pattern(1000);
    for_each(&mut cache, 0..8000, |key| ("SET", key, &value));
    for raw in &mut connections {
        let reply = raw.call(&["DATAGRAM"]);
        assert!(reply.field("token").is_some(), "{reply:?}");
    }
    assert!(number(&mut cache, "DBSIZE") > 1000);
}

#[test]
fn a_token_outlives_a_change_of_password_as_its_connection_does_but_not_its_successor() {
    let server = server(&[]);
    drop(tenant(&server, "shop", ""));
    let first = Manual::on(raw_login(&server, "shop"));
    run(&mut server.client(), "TENANT SET shop PASSWORD another");
    assert_eq!(first.call(0, "INCR n"), ":1");
    let stale = first.packet(1, &encoded("INCR n"));
    let second = Manual::on(first.raw);
    second.socket.send(&stale).unwrap();
    await_count(&server, "unauthorized", 1);
    assert_eq!(second.call(0, "INCR n"), ":2");
}

#[test]
fn a_restarted_server_knows_no_earlier_token() {
    let first = server(&[]);
    let packet = Manual::operator(&first).packet(0, &encoded("INCR n"));
    drop(first);
    let second = server(&[]);
    Manual::operator(&second).socket.send(&packet).unwrap();
    await_count(&second, "unauthorized", 1);
    assert_eq!(number(&mut second.client(), "EXISTS n"), 0);
}

#[test]
fn tenants_are_steered_to_the_ports_of_their_workers_and_any_port_serves_them() {
    let server = server(&[]);
    let ports = ["one", "two"].map(|name| {
        drop(tenant(&server, name, ""));
        let [first, second] = [(); 2].map(|()| Manual::on(raw_login(&server, name)));
        assert_eq!(first.grant.port, second.grant.port);
        first.grant.port
    });
    assert_eq!(ports[0].abs_diff(ports[1]), 1);
    let manual = Manual::on(raw_login(&server, "one"));
    manual
        .socket
        .connect((server.address().ip(), ports[1]))
        .unwrap();
    assert_eq!(manual.call(0, "PING"), "+PONG");
}

#[test]
fn a_tenant_pays_for_each_window_and_gets_none_beyond_its_quota() {
    let server = server(&[]);
    drop(tenant(&server, "shop", "MEMORY 512kb"));
    let used = || usage(&mut server.client(), "shop", "memory_bytes");
    let (before, mut holders) = (used(), Vec::new());
    let refusal = loop {
        let mut raw = raw_login(&server, "shop");
        match raw.call(&["DATAGRAM"]) {
            reply if reply.field("token").is_some() => holders.push(raw),
            reply => break error_text(reply),
        }
        assert!(holders.len() < 14, "512 KiB hold no more");
    };
    assert_starts(refusal, "OOM the tenant has no memory for a window");
    assert!(!holders.is_empty() && used() > before + holders.len() * 32 * 1024);
    drop(holders);
    eventually("the windows were freed", || used() < before + 32 * 1024);
}

#[test]
fn only_a_plain_tcp_login_on_a_server_with_a_port_gets_a_token() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("socket");
    let server = server(&["--socket", path.to_str().unwrap()]);
    assert_starts(error_text(server.raw().call(&["DATAGRAM"])), "NOAUTH");
    let url = format!("unix://:{}@{}", Server::PASSWORD, path.display());
    assert!(refused(&mut Client::connect(&url).unwrap(), "DATAGRAM").contains("plain TCP"));
    assert!(refused(&mut Server::hither(&[]).client(), "DATAGRAM").contains("--udp-port"));
}
