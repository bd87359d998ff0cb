//! How tenants share the workers. The figures are the server's own account of its time, which a busy
//! machine stretches for all tenants alike.

use std::{io::Read, thread};

use super::fixtures::*;

/// The part that the first tenant gets of the next stretch of these tenants' time, in percent.
fn share_of_first(operator: &mut Client, names: &[&str]) -> usize {
    let mut used_after = |from: &[usize], least_us: usize| {
        let mut used = Vec::new();
        eventually("enough work", || {
            let now = names.iter().map(|name| usage(operator, name, "cpu_us"));
            used = now.zip(from).map(|(now, from)| now - from).collect();
            used.iter().sum::<usize>() >= least_us
        });
        Vec::from_iter(used.iter().zip(from).map(|(used, from)| used + from))
    };
    let start = used_after(&vec![0; names.len()], 0);
    let settled = used_after(&start, 200_000);
    let end = used_after(&settled, 1_500_000);
    100 * (end[0] - settled[0]) / (end.iter().sum::<usize>() - settled.iter().sum::<usize>())
}

#[track_caller]
fn assert_near(percent: usize, expected: usize) {
    assert!(
        percent.abs_diff(expected) <= 12,
        "{percent}% is not about {expected}%"
    );
}

#[test]
fn time_follows_weights_as_they_change() {
    let server = Server::with_password(&["--workers", "1"]);
    let mut hogs = [
        hog(&server, "ann", "WEIGHT 1", 1),
        hog(&server, "bob", "WEIGHT 3", 1),
    ];
    let operator = &mut server.client();
    run(operator, "TENANT SET default WEIGHT 1000");
    start_spinning(hogs.iter_mut().flatten());
    assert_near(share_of_first(operator, &["ann", "bob"]), 25);
    run(operator, "TENANT SET ann WEIGHT 900");
    run(operator, "TENANT SET bob WEIGHT 300");
    assert_near(share_of_first(operator, &["ann", "bob"]), 75);
}

#[test]
fn more_connections_buy_no_more_time() {
    let server = Server::with_password(&["--workers", "1"]);
    let mut hogs = [hog(&server, "ann", "", 1), hog(&server, "bob", "", 40)];
    let operator = &mut server.client();
    start_spinning(hogs.iter_mut().flatten());
    assert_near(share_of_first(operator, &["ann", "bob"]), 50);
}

#[test]
fn weights_hold_across_workers() {
    let server = Server::with_password(&["--workers", "2"]);
    let mut hogs = [("ann", "WEIGHT 1"), ("bob", "WEIGHT 4")]
        .map(|(name, weight)| hog(&server, name, weight, 6));
    let operator = &mut server.client();
    start_spinning(hogs.iter_mut().flatten());
    // Each on a worker of its own, they would get the same.
    assert!(share_of_first(operator, &["ann", "bob"]) < 38);
}

#[test]
fn one_tenant_spreads_over_idle_workers_unless_stealing_is_off() {
    for steal in ["yes", "no"] {
        let server = Server::with_password(&["--workers", "2", "--steal", steal]);
        let mut connections = hog(&server, "ann", "", 4);
        let operator = &mut server.client();
        let before_us = usage(operator, "ann", "cpu_us");
        let before = worker_times_ms(&server);
        start_spinning(&mut connections);
        eventually("enough work", || {
            usage(operator, "ann", "cpu_us") > before_us + 500_000
        });
        if steal == "no" {
            assert_eq!(info(operator, "stolen_tasks"), 0);
            continue;
        }
        eventually("work on both", || {
            (worker_times_ms(&server).iter().zip(&before)).all(|(now, before)| now - before > 150)
        });
        assert!(info(operator, "stolen_tasks") > 0);
    }
}

fn worker_times_ms(server: &Server) -> Vec<u64> {
    let threads = std::fs::read_dir(format!("/proc/{}/task", server.pid())).unwrap();
    let times = threads.flatten().filter_map(|thread| {
        let read = |file| std::fs::read_to_string(thread.path().join(file)).ok();
        read("comm").filter(|name| name.starts_with("worker"))?;
        Some(words(&read("schedstat")?)[0].parse::<u64>().unwrap() / 1_000_000)
    });
    let times = Vec::from_iter(times);
    assert_eq!(times.len(), 2);
    times
}

/// Both tenants ask the server for the time, so its clock alone tells what ran in between.
#[test]
fn long_commands_and_huge_replies_take_turns_with_a_neighbour() {
    let server = Server::with_password(&["--workers", "1"]);
    let (mut client, mut neighbour) = (tenant(&server, "ann", ""), tenant(&server, "bob", ""));
    for group in 0..100 {
        let pairs = Vec::from_iter((0..2000).map(|key| (2000 * group + key, "v")));
        client.command(("MSET", pairs)).unwrap();
    }
    client.set("k", pattern(10_000)).unwrap();
    let micros = |time: &Value| {
        let part = |index: usize| {
            time.as_slice().unwrap()[index]
                .as_str()
                .unwrap()
                .parse::<u64>()
        };
        part(0).unwrap() * 1_000_000 + part(1).unwrap()
    };
    let huge_reply = format!("MGET{}", " k".repeat(4000));
    for work in ["KEYS *7*7*7*7*7", &huge_reply, "SETRANGE wide 40000000 x"] {
        eventually("a neighbour's command in the middle of the work", || {
            let (mut pipeline, mut answered) = (Pipeline::new(), Vec::new());
            pipeline
                .add("TIME")
                .add(words(work))
                .add("TIME")
                .add(("DEL", "wide"));
            let replies = thread::scope(|scope| {
                let working = scope.spawn(|| client.pipeline(&pipeline).unwrap());
                while !working.is_finished() {
                    answered.push(micros(&run(&mut neighbour, "TIME")));
                }
                working.join().unwrap()
            });
            let [start, end] = [0, 2].map(|index| micros(replies[index].as_ref().unwrap()));
            assert!(replies[1].is_ok());
            // Each quarter, so that neither the work nor the sending of its reply is one piece.
            let quarter = |time: u64| (4 * time.checked_sub(start + 1)?).checked_div(end - start);
            (0..4).all(|wanted| answered.iter().any(|&time| quarter(time) == Some(wanted)))
        });
    }
}

#[test]
fn a_deep_pipeline_gets_its_share_and_no_more() {
    let server = Server::with_password(&["--workers", "1"]);
    let mut neighbour = hog(&server, "bob", "", 1);
    tenant(&server, "ann", "").set("k", pattern(1000)).unwrap();
    let operator = &mut server.client();
    let raw = raw_login(&server, "ann");
    start_spinning(&mut neighbour);
    thread::scope(|scope| {
        let (mut input, mut output) = (raw.stream(), raw.stream());
        // Each request is much work for a few bytes, so the server always has some waiting.
        let requests = "LCS k k LEN\r\n".repeat(1000);
        scope.spawn(
            move || while std::io::Write::write_all(&mut output, requests.as_bytes()).is_ok() {},
        );
        scope.spawn(move || while input.read(&mut [0; 4096]).is_ok_and(|count| count > 0) {});
        let percent = share_of_first(operator, &["ann", "bob"]);
        raw.stream().shutdown(std::net::Shutdown::Both).unwrap();
        assert_near(percent, 50);
    });
}

#[test]
fn a_flood_of_loads_is_billed_to_its_tenant_and_holds_up_no_other() {
    let server = Server::with_password(&["--workers", "1"]);
    let (mut client, mut neighbour) = (tenant(&server, "ann", ""), tenant(&server, "bob", ""));
    let mut flood: Vec<_> = (0..80).map(|_| raw_login(&server, "ann")).collect();
    for (index, raw) in flood.iter_mut().enumerate() {
        for round in 0..50 {
            raw.send(&[
                &b"FUNCTION"[..],
                b"LOAD",
                b"REPLACE",
                &spinner(1 + 50 * index + round),
            ]);
        }
    }
    eventually("a refusal", || usage(&mut client, "ann", "errors") > 0);
    assert_eq!(neighbour.function_load(spinner(0)).unwrap(), "spinner");
    assert_eq!(run(&mut neighbour, "SET k v"), ok());
    // Most of the flood is still waiting.
    assert!(usage(&mut client, "ann", "commands") - usage(&mut client, "ann", "errors") < 2000);
    let mut replies = flood.iter_mut().rev().map(Raw::receive);
    let refusal = replies.find(|reply| matches!(reply, Value::Error(_)));
    assert_starts(
        error_text(refusal.unwrap()),
        "BUSY 64 of this tenant's libraries",
    );
}
