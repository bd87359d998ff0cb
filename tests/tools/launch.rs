//! Private servers: they live exactly as long as they should, and their memory is counted.

use std::path::Path;

use crate::support::{BINARY, Launch, Server, Value};

#[test]
fn a_server_outlives_the_thread_that_started_it_but_not_its_handle() {
    let server = std::thread::spawn(|| Server::hither(&[])).join().unwrap();
    assert_eq!(
        server.client().command("PING").unwrap(),
        Value::Simple("PONG".into())
    );
    let process = format!("/proc/{}", server.pid());
    drop(server);
    assert!(!Path::new(&process).exists());
}

#[test]
fn a_server_that_cannot_start_is_reported_in_its_own_words() {
    let error = Launch::hither(BINARY)
        .args(["--no-such-flag"])
        .start()
        .unwrap_err();
    assert!(error.to_string().contains("--no-such-flag"), "{error}");
}

#[test]
fn resident_memory_includes_what_lies_in_the_arena() {
    let server = Server::hither(&[]);
    let (mut client, before) = (server.client(), server.resident_bytes().unwrap());
    (0..256).for_each(|key| client.set(key.to_string(), vec![1; 128 << 10]).unwrap());
    let grown_mib = (server.resident_bytes().unwrap() - before) >> 20;
    assert!((30..60).contains(&grown_mib), "{grown_mib}");
}
