//! Pipelined calls of one function, which the server runs without leaving the sandbox in between.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Instant,
};

use super::fixtures::*;
use crate::{
    server::fixtures::{text, usage},
    support::*,
};

const LIBRARY: &str = r#"#!js name=steps
export function step([key], [what]) {
  const count = db.command("INCR", key);
  if (what === "throw") throw new Error("THROWN");
  if (what === "spin") for (;;);
  if (what === "two") db.put("second", String(count));
  if (what === "select") db.command("SELECT", 3);
  if (what === "long") return "x".repeat(40000);
  return what === "random" ? String(Math.random()) : count;
}
"#;

fn steps(server: &Server) -> Raw {
    let mut client = tenant(server, "shop", "CPU-LIMIT 300");
    client.function_load(LIBRARY).unwrap();
    raw_login(server, "shop")
}

#[test]
fn each_call_ends_as_it_would_alone() {
    let server = Server::with_password(&[]);
    let mut raw = steps(&server);
    let mut random = fastrand::Rng::with_seed(1);
    let mut tails: Vec<_> = (0..600)
        .map(|_| match random.u8(..24) {
            0 => "1 KEY throw",
            1 => "1 KEY two",
            2 => "1 KEY select",
            3 => "1 KEY long",
            4 => "9 KEY",
            5 => "x KEY",
            _ => "1 KEY",
        })
        .collect();
    tails[300] = "1 KEY spin";
    let lines = |key| -> Vec<_> {
        let line = |tail: &&str| format!("FCALL step {}", tail.replace("KEY", key));
        tails
            .iter()
            .map(line)
            .chain([format!("GET {key}")])
            .collect()
    };
    let together = pipeline(&mut raw, &lines("together"));
    let alone = lines("alone")
        .into_iter()
        .flat_map(|line| pipeline(&mut raw, &[line]));
    assert!(together == alone.collect::<Vec<_>>());
}

#[test]
fn each_call_has_its_own_seed_and_is_counted_once() {
    let server = Server::with_password(&[]);
    let mut raw = steps(&server);
    let replies = pipeline(&mut raw, &vec!["FCALL step 1 key random".to_owned(); 500]);
    let numbers: std::collections::HashSet<_> = replies.iter().map(Value::as_bytes).collect();
    assert_eq!(numbers.len(), 500);
    let mut shop = server.login("shop", SECRET);
    eventually("each call is counted once", || {
        usage(&mut shop, "shop", "calls") == 500
            && text(&mut shop, "INFO commandstats").contains("cmdstat_fcall:calls=500,")
    });
}

#[test]
fn calls_that_conflict_are_made_again_and_no_others() {
    const CALLS: usize = 3000;
    let server = Server::with_password(&["--workers", "2"]);
    steps(&server);
    let mut counts: Vec<_> = thread::scope(|scope| {
        let count = || {
            let mut raw = raw_login(&server, "shop");
            pipeline(&mut raw, &vec!["FCALL step 1 shared".to_owned(); CALLS])
        };
        let threads = [(); 3].map(|()| scope.spawn(count));
        let replies = threads.into_iter().flat_map(|it| it.join().unwrap());
        replies.map(|reply| integer(Ok(reply))).collect()
    });
    counts.sort_unstable();
    assert!(counts.into_iter().eq(1..=3 * CALLS as i64));
}

#[test]
fn every_attempt_at_a_call_draws_the_same_numbers() {
    const DRAWING: &str = r"#!js name=drawing
        const draws = new Map();
        export function draw([key], [call]) {
          draws.set(call, [...(draws.get(call) ?? []), String(Math.random())]);
          db.get(key);
          for (let round = 0; round < 20000; round++);
          db.put(key, call);
          return draws.get(call);
        }";
    let server = Server::with_password(&[]);
    let mut writer = tenant(&server, "shop", "");
    writer.function_load(DRAWING).unwrap();
    let (mut raw, mut calls) = (raw_login(&server, "shop"), 0..);
    let is_over = AtomicBool::new(false);
    let mut repeated = Vec::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            let started = Instant::now();
            while !is_over.load(Relaxed) && started.elapsed().as_secs() < 60 {
                writer.set("key", "other").unwrap();
            }
        });
        eventually("some calls are made again", || {
            let lines = calls.by_ref().take(4);
            let lines = Vec::from_iter(lines.map(|call| format!("FCALL draw 1 key {call}")));
            for reply in pipeline(&mut raw, &lines) {
                let Value::Array(draws) = reply else {
                    panic!("{reply:?} is no array");
                };
                repeated.extend(Some(draws).filter(|it| it.len() > 1));
            }
            repeated.len() >= 8
        });
        is_over.store(true, Relaxed);
    });
    for draws in repeated {
        assert!(draws.iter().all(|it| *it == draws[0]), "{draws:?}");
    }
}
