//! Running out of file descriptors.

use rustix::process::{Pid, Resource, Rlimit, prlimit};

use super::fixtures::*;

fn server_with_files(files: usize) -> Server {
    let script = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../tests/server/few_files.sh"
    );
    let launch = Launch::hither(script)
        .env("BINARY", BINARY)
        .env("FILES", files.to_string());
    Server::start(launch.args(["--workers", "2"]).password(Server::PASSWORD))
}

#[test]
fn connections_that_never_log_in_give_way() {
    let server = server_with_files(80);
    let mut client = tenant(&server, "ann", "");
    let mut silent: Vec<_> = (0..300).map(|_| server.raw()).collect();
    assert_eq!(silent[0].receive_until_closed(), "");
    assert_eq!(run(&mut tenant(&server, "bob", ""), "SET k v"), ok());
    assert_eq!(client.function_load(spinner(0)).unwrap(), "spinner");
}

#[test]
fn tenants_leave_room_for_the_operator_and_for_the_servers_own_work() {
    let server = server_with_files(80);
    let mut client = tenant(&server, "ann", "");
    let mut held = Vec::new();
    let refusal = loop {
        let mut raw = server.raw();
        match raw.call(&["AUTH", "ann", SECRET]) {
            Value::Error(text) => break text,
            _ => held.push(raw),
        }
    };
    assert_eq!(
        refusal,
        "ERR max number of clients reached: the server has no file descriptor to spare"
    );
    assert!((25..60).contains(&held.len()));
    assert_eq!(client.function_load(spinner(0)).unwrap(), "spinner");

    let mut operators: Vec<_> = std::iter::from_fn(|| server.connect().ok())
        .take(80)
        .collect();
    assert!(operators.len() >= 8);
    assert_eq!(
        server.raw().receive_until_closed(),
        "-ERR max number of clients reached\r\n"
    );
    assert_eq!(run(&mut operators[0], "TENANT CREATE bob PASSWORD p"), ok());
    assert_eq!(run(&mut operators[0], "TENANT DROP ann"), ok());
    eventually("a login", || {
        server.options().user("bob").password("p").connect().is_ok()
    });
}

#[test]
fn a_limit_that_is_lowered_under_the_server_only_delays_new_connections() {
    let server = server_with_files(200);
    let mut client = server.client();
    let set_limit = |files| {
        let limit = Rlimit {
            current: Some(files),
            maximum: Some(200),
        };
        prlimit(Pid::from_raw(server.pid() as i32), Resource::Nofile, limit).unwrap();
    };
    set_limit(5);
    let mut waiting = server.raw();
    eventually("the warning", || {
        server.log().contains("cannot accept a connection")
    });
    assert_eq!(run(&mut client, "SET k v"), ok());
    assert!(refused(&mut client, "TENANT CREATE ann").contains("Too many open files"));
    set_limit(200);
    assert_eq!(waiting.call(&["AUTH", Server::PASSWORD]), ok());
    assert_eq!(server.log().matches("cannot accept").count(), 1);
}
