//! The commands that set up a connection.

use hither_resp::{Protocol, Value};

use super::{
    pair::{PROTOCOLS, Servers},
    wire::{Request, words},
};
use crate::support::Server;

#[test]
fn unknown_commands_are_quoted_alike() {
    let servers = Servers::start();
    let mut pair = servers.connect(Protocol::Resp2);
    let (long, many) = ("x".repeat(200), "word ".repeat(40));
    pair.script(&format!(
        r#"NOSUCH; nosuch a ""; ""; {long} {long} b; nosuch {many}; GETT a; GE a; get|x; client|id
           CLIENT; client nosuch; CLIENT {long}; CONFIG; CONFIG GET; FUNCTION; COMMAND get; LIST
           EXPIRE a 1 nosuch"#
    ));
    let odd: [&[u8]; 3] = [b"a\r\nb", b"c\0d", b"\xff'"];
    pair.pipeline(&[odd.map(Vec::from).into(), vec![b"FCALL\x7fRO".into()]]);
}

#[test]
fn client_names_and_library_details() {
    let servers = Servers::start();
    for protocol in PROTOCOLS {
        let mut pair = servers.connect(protocol);
        pair.script(
            r#"CLIENT GETNAME; CLIENT SETNAME first; client getname; CLIENT SETNAME é; CLIENT GETNAME
               CLIENT SETNAME ""; CLIENT GETNAME; CLIENT SETNAME; CLIENT ID 1
               CLIENT SETINFO LIB-NAME mine; CLIENT SETINFO lib-ver 1.0; CLIENT SETINFO nosuch x
               CLIENT SETINFO LIB-NAME é; CLIENT SETINFO LIB-NAME
               CLIENT KILL ID 999999; CLIENT KILL 127.0.0.1:1; CLIENT KILL ID 0; CLIENT KILL ID x
               CLIENT KILL nosuch x; CLIENT KILL SKIPME maybe; CLIENT KILL TYPE nosuch
               CLIENT LIST ID 999999; CLIENT LIST TYPE pubsub; CLIENT LIST TYPE nosuch; CLIENT LIST x
               CONFIG GET nosuch; CONFIG GET databases; CONFIG GET appendonly; INFO nosuch
               CLIENT SETNAME second; SELECT 2; SET a 1; RESET; CLIENT GETNAME; GET a"#,
        );
        let spaced: Request = [words("CLIENT SETNAME"), vec!["a b".into()]].concat();
        pair.pipeline(&[spaced]);
    }
}

/// The names in a map of either protocol.
fn field_names(map: &Value) -> Vec<&Value> {
    match map {
        Value::Map(pairs) => pairs.iter().map(|pair| &pair.0).collect(),
        other => other.as_slice().unwrap().iter().step_by(2).collect(),
    }
}

#[test]
fn hello_switches_the_protocol_and_has_every_field() {
    let servers = Servers::start();
    let mut pair = servers.connect(Protocol::Resp2);
    for line in [
        "HELLO",
        "HELLO 3",
        "HELLO",
        "HELLO 2 SETNAME named",
        "HELLO 3 AUTH default any",
    ] {
        let [ours, theirs] = pair.each(line);
        assert_eq!(
            std::mem::discriminant(&ours),
            std::mem::discriminant(&theirs)
        );
        assert_eq!(field_names(&ours), field_names(&theirs));
        for name in ["proto", "mode", "role"] {
            assert_eq!(ours.field(name), theirs.field(name), "{name} of {line}");
        }
        pair.script(
            "GET missing; CLIENT GETNAME; HELLO 1; HELLO 4; HELLO x; HELLO 3 nosuch; HELLO 2 AUTH a
             HELLO 3 SETNAME; HELLO 3 SETNAME é; HELLO 3 AUTH nobody x; GET missing",
        );
    }
}

#[test]
fn logging_in_without_a_password_set() {
    let servers = Servers::start();
    servers
        .connect(Protocol::Resp2)
        .script("AUTH; AUTH x; AUTH default x; AUTH nobody x; AUTH a b c; PING");
}

#[test]
fn logging_in_with_a_password_set() {
    let (servers, password) = (Servers::with_password(), Server::PASSWORD);
    let mut pair = servers.connect(Protocol::Resp2);
    let reply = pair.script(&format!(
        "PING; GET a; GET; NOSUCH; MULTI; HELLO 3; AUTH wrong; HELLO 3 AUTH default wrong; GET a
         AUTH; CLIENT nosuch; EXEC; EXEC x; RESET x
         AUTH {password}; GET a; AUTH nobody {password}; GET a; RESET; GET a
         AUTH default {password}; PING"
    ));
    assert_eq!(reply.as_str(), Some("PONG"));
}

#[test]
fn time_is_seconds_and_microseconds() {
    let servers = Servers::start();
    let [ours, theirs] = servers.connect(Protocol::Resp3).each("TIME").map(|reply| {
        let parts = reply.as_slice().unwrap().iter();
        parts
            .map(|part| part.as_str().unwrap().parse().unwrap())
            .collect::<Vec<i64>>()
    });
    assert!(matches!(ours[..], [_, 0..1_000_000]), "{ours:?}");
    assert!((ours[0] - theirs[0]).abs() <= super::likeness::CLOCK_SLACK_SECONDS);
}
