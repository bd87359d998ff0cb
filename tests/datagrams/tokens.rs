//! Who gets a token, from where it works, and when it ends.

use std::net::UdpSocket;

use hither_datagram::Token;

use super::fixtures::{Manual, assert_silent, await_count, encoded, server};
use crate::{
    server::fixtures::{
        SECRET, assert_starts, error_text, info, number, raw_login, refused, run, tenant, usage,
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
