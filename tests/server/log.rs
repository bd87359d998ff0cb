//! The server's own log.

use std::{
    io::{BufRead, BufReader, Read},
    os::unix::net::UnixDatagram,
    process::{Child, Stdio},
};

use hither_limits::operations::{LOG_BURST_LINES, LOG_QUEUE_LINES};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value as Json, json};

use super::fixtures::*;

/// Every line must be JSON.
fn lines(log: &str, message: &str) -> Vec<Json> {
    let all = log.lines().map(|line| line.parse::<Json>().expect(line));
    all.filter(|line| line["message"] == message).collect()
}

#[test]
fn each_line_is_json_with_fields_and_the_level_changes_live() {
    let launch = Launch::hither(BINARY).args(["--log-format", "json"]);
    let launch = launch.env("HITHER_PASWORD", "hunter2");
    let mut server = Server::start(launch.password(Server::PASSWORD));
    let client = &mut server.client();
    for line in [
        "TENANT CREATE \"a\\\u{202e}",
        "CONFIG SET log-level warn",
        "TENANT CREATE unseen",
    ] {
        run(client, line);
    }
    error_text(server.raw().call(&["AUTH", "hunter2", "hunter2"]));
    server.stop().unwrap();

    let log = server.log();
    assert!(!log.contains("hunter2") && !log.contains("unseen"), "{log}");
    let created = &lines(&log, "created a tenant")[0];
    assert_eq!(
        [&created["level"], &created["tenant"]],
        ["info", "\"a\\\u{202e}"]
    );
    assert_eq!(lines(&log, "refused a login")[0]["level"], "warn");
    let ignored = &lines(&log, "ignored a variable that is no setting")[0];
    assert_eq!(ignored["nearest"], "HITHER_PASSWORD");
    let ready: Json = server.ready_line().parse().unwrap();
    assert_eq!(ready["address"], json!(server.address().to_string()));
}

#[test]
fn a_client_cannot_flood_it_or_hide_other_lines() {
    const ATTEMPTS: u64 = 5 * LOG_BURST_LINES as u64;
    let mut server = Server::with_password(&["--log-format", "json", "--log-level", "debug"]);
    for _ in 0..ATTEMPTS {
        let mut raw = server.raw();
        raw.send_bytes("*x\r\n");
        assert_starts(raw.receive_until_closed(), "-ERR Protocol error");
    }
    error_text(server.raw().call(&["AUTH", "wrong"]));
    server.stop().unwrap();

    let log = server.log();
    let written = lines(&log, "closed a connection for a malformed request").len() as u64;
    let counts = lines(&log, "left out lines that came too fast");
    let left_out: u64 = counts.iter().map(|it| it["count"].as_u64().unwrap()).sum();
    assert!(written < ATTEMPTS / 2, "{written}");
    assert_eq!(written + left_out, ATTEMPTS);
    assert_eq!(lines(&log, "refused a login").len(), 1);
}

#[test]
fn neither_a_tenant_nor_a_change_of_level_hides_the_operators_changes() {
    let mut server = Server::with_password(&["--log-format", "json"]);
    let change = |_| ("CONFIG", "SET", "maxmemory-policy", "noeviction");
    let flood = 0..2 * LOG_BURST_LINES as usize;
    for_each(&mut tenant(&server, "shop", ""), flood, change);
    for line in [
        "CONFIG SET maxclients 50",
        "CONFIG SET log-level off spin-us 1",
        "CONFIG SET spin-us 2",
        "CONFIG SET spin-us 3 log-level info",
    ] {
        run(&mut server.client(), line);
    }
    server.stop().unwrap();

    let log = server.log();
    let quotas = lines(&log, "changed a tenant's quotas");
    assert_eq!(quotas.last().unwrap()["tenant"], "default");
    let settings = lines(&log, "changed a setting");
    let values = Vec::from_iter(settings.iter().map(|it| it["value"].as_str().unwrap()));
    assert_eq!(values, ["off", "1", "3", "info"]);
}

/// A server whose standard error is a pipe that only the test reads.
struct Piped(Child);

impl Piped {
    fn start() -> (Self, Client) {
        let mut command = cli();
        command.args([
            "serve",
            "--port",
            "0",
            "--workers",
            "1",
            "--log-format",
            "json",
        ]);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut server = Self(command.spawn().unwrap());
        let ready = BufReader::new(server.0.stdout.as_mut().unwrap())
            .lines()
            .next();
        let ready: Json = ready.unwrap().unwrap().parse().unwrap();
        let url = format!("redis://{}", ready["address"].as_str().unwrap());
        (server, Client::connect(&url).unwrap())
    }
}

impl Drop for Piped {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn a_reader_that_stalls_holds_up_no_command_and_learns_what_it_missed() {
    // The writer's hands, the queue and the pipe together hold fewer.
    const CHANGES: usize = 4 * LOG_QUEUE_LINES;
    let (mut server, mut client) = Piped::start();
    let change = |_| ("CONFIG", "SET", "spin-us", 0);
    assert_eq!(for_each(&mut client, 0..CHANGES, change), CHANGES);

    let mut pipe = BufReader::new(server.0.stderr.take().unwrap());
    let mut log = String::new();
    while !log.contains("while the log was not read") {
        assert_ne!(pipe.read_line(&mut log).unwrap(), 0);
    }
    kill_process(Pid::from_child(&server.0), Signal::TERM).unwrap();
    pipe.read_to_string(&mut log).unwrap();
    let counts = lines(&log, "left out lines while the log was not read");
    let left_out: u64 = counts.iter().map(|it| it["count"].as_u64().unwrap()).sum();
    assert_eq!(
        lines(&log, "changed a setting").len() + left_out as usize,
        CHANGES
    );
}

#[test]
fn a_reader_that_never_comes_back_does_not_keep_the_server_from_stopping() {
    let (mut server, mut client) = Piped::start();
    for_each(&mut client, 0..2 * LOG_QUEUE_LINES, |_| {
        ("CONFIG", "SET", "spin-us", 0)
    });
    kill_process(Pid::from_child(&server.0), Signal::TERM).unwrap();
    eventually("the server stops", || {
        server.0.try_wait().unwrap().is_some()
    });
    assert!(server.0.wait().unwrap().success());
}

#[test]
fn a_supervisor_is_told_of_the_start_and_the_stop_and_a_hang_up_changes_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("notify");
    let supervisor = UnixDatagram::bind(&path).unwrap();
    supervisor.set_nonblocking(true).unwrap();
    let next = || {
        let mut bytes = [0; 64];
        let length = supervisor.recv(&mut bytes).unwrap();
        String::from_utf8_lossy(&bytes[..length]).into_owned()
    };
    let mut server = Server::start(Launch::hither(BINARY).env("NOTIFY_SOCKET", &path));
    assert_eq!(next(), "READY=1");
    kill_process(Pid::from_raw(server.pid() as i32).unwrap(), Signal::HUP).unwrap();
    assert_eq!(run(&mut server.client(), "PING"), pong());
    assert!(server.stop().unwrap().success());
    assert_eq!(next(), "STOPPING=1");
}
