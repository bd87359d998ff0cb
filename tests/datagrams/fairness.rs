//! Packets wait for their tenant's turn, and that wait is counted.

use std::{fs, time::Instant};

use hither_datagram::packet;
use rustix::process::{Pid, Signal, kill_process};

use super::fixtures::{Manual, encoded};
use crate::monitoring::fixtures::{
    Client, Server, eventually, hog, raw_login, scrape, serving, start_spinning, tenant,
};

const ONE_WORKER: [&str; 4] = ["--udp-port", "0", "--workers", "1"];

/// Has the tenant, whose `CPU-LIMIT` is short, use more time than any other can have saved up.
fn overspend(mut client: Client) {
    client.function_load(hither_libraries::BASICS).unwrap();
    client.command(("FCALL", "burn", 0, 0)).unwrap_err();
}

/// Runs `work` while the server stands still.
fn while_stopped(server: &Server, work: impl FnOnce()) {
    let pid = Pid::from_raw(server.pid() as i32).unwrap();
    kill_process(pid, Signal::STOP).unwrap();
    eventually("every thread stopped", || {
        let threads = fs::read_dir(format!("/proc/{}/task", server.pid())).unwrap();
        (threads.flatten())
            .filter_map(|it| fs::read_to_string(it.path().join("stat")).ok())
            .all(|it| it.contains(") T "))
    });
    work();
    kill_process(pid, Signal::CONT).unwrap();
}

#[test]
fn a_tenant_does_not_wait_behind_the_packets_of_one_that_has_had_its_turn() {
    let server = Server::with_password(&ONE_WORKER);
    drop(tenant(&server, "quiet", ""));
    let quiet = Manual::on(raw_login(&server, "quiet"));
    let client = tenant(&server, "busy", "CPU-LIMIT 50");
    let busy = [(); 4].map(|()| Manual::on(raw_login(&server, "busy")));
    overspend(client);
    // All are sent from one socket, so that it shows the order of the answers.
    let send = |from: &Manual, sequence| {
        let packet = from.packet(sequence, &encoded("PING"));
        quiet.socket.send(&packet).unwrap();
    };
    while_stopped(&server, || {
        for manual in &busy {
            (0..32).for_each(|sequence| send(manual, sequence));
        }
        send(&quiet, 0);
    });
    let mut tokens = (0..=4 * 32).map(|_| {
        let mut buffer = [0; 64];
        let length = quiet.socket.recv(&mut buffer).unwrap();
        packet::decode(&buffer[..length]).unwrap().0.token
    });
    assert_eq!(tokens.position(|it| it == quiet.grant.token), Some(0));
}

#[test]
fn the_latency_of_a_packet_includes_the_wait_for_its_turn() {
    let (server, http) = serving(&ONE_WORKER);
    let mut spinners = hog(&server, "heavy", "WEIGHT 1000", 1);
    drop(tenant(&server, "light", ""));
    let manual = Manual::on(raw_login(&server, "light"));
    start_spinning(&mut spinners);
    let seconds = || scrape(&http)[r#"hither_command_latency_seconds_sum{tenant="light"}"#];
    // Each packet makes the next one wait for a thousand times its own cost. A wait in this process is
    // not the server's to count, so any one packet may show too little.
    let mut sequences = 0..;
    eventually("a long wait was counted", || {
        let (before, started) = (seconds(), Instant::now());
        assert_eq!(manual.call(sequences.next().unwrap(), "PING"), "+PONG");
        let waited = started.elapsed().as_secs_f64();
        waited > 0.005 && seconds() - before > waited / 2.0
    });
}
