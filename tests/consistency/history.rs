//! Recorded histories of transactions over several keys, judged by Porcupine.

use std::{path::Path, time::Instant};

use hither_client::{Convert, Result};

use super::{
    cast::{
        Actor, Cast, HEAVY_ROUNDS, pause, repeat_until, strip_reads, strip_reads_unless_writing,
    },
    checker::{Transaction, is_strictly_serializable},
};
use crate::support::Pipeline;

const KEYS: usize = 6;
const STEPS: usize = 30;
const LEAST_ROUNDS: usize = 4;

/// Reads all of `keys`, and gives the first of them `values`. An empty value deletes its key.
struct Plan {
    keys: Vec<String>,
    values: Vec<String>,
}

impl Plan {
    /// No two plans write the same value, so each read names the write that it saw.
    fn random(round: usize, actor: usize, step: usize) -> Self {
        let mut keys: Vec<_> = (0..KEYS).map(|key| format!("{round}:{key}")).collect();
        fastrand::shuffle(&mut keys);
        keys.truncate(fastrand::usize(2..=4));
        let value = |_| match fastrand::u8(..5) {
            0 => String::new(),
            _ => format!("{actor}.{step}"),
        };
        let values = (0..fastrand::usize(..=2)).map(value).collect();
        Self { keys, values }
    }

    fn writes(&self) -> impl Iterator<Item = (String, String)> {
        self.keys.iter().cloned().zip(self.values.iter().cloned())
    }

    fn run(&self, actor: &mut Actor) -> Result<Vec<Option<String>>> {
        let rounds = fastrand::u64(..HEAVY_ROUNDS);
        match actor {
            Actor::Caller(caller) => {
                let name = if self.values.is_empty() {
                    "glance"
                } else {
                    "exchange"
                };
                let args = [&[rounds.to_string()][..], &self.values].concat();
                caller.call(name, &self.keys, &args)?.convert()
            }
            Actor::Plain(client) => {
                pause();
                let mut commands = Pipeline::new();
                commands.add(("MGET", &self.keys));
                for (key, value) in self.writes() {
                    match value.is_empty() {
                        true => commands.add(("DEL", key)),
                        false => commands.add(("SET", key, value)),
                    };
                }
                client.transaction(&commands)?.swap_remove(0)?.convert()
            }
            Actor::Attached(store) => {
                pause();
                let read: hither_local::Result<_> = store.transaction(|transaction| {
                    let read = self.keys.iter().map(|key| transaction.get(key));
                    let read = read.collect::<hither_local::Result<Vec<_>>>()?;
                    for (key, value) in self.writes() {
                        match value.is_empty() {
                            true => _ = transaction.delete(key)?,
                            false => transaction.put(key, value)?,
                        }
                    }
                    Ok(read)
                });
                let text = |bytes| String::from_utf8(bytes).unwrap();
                Ok(read.unwrap().into_iter().map(|it| it.map(text)).collect())
            }
        }
    }
}

/// One round's history, on keys of its own. With `cuts`, the callers lose their connections midway.
fn record(cast: &Cast, round: usize, cuts: bool) -> Vec<Transaction> {
    let started = Instant::now();
    let now_ns = || started.elapsed().as_nanos() as u64;
    let parts = cast.play(|client, actor| {
        let mut part = Vec::new();
        for step in 0..STEPS {
            if cuts && client == 0 && step == STEPS / 2 {
                cast.proxy.cut();
            }
            let (plan, start_ns) = (Plan::random(round, client, step), now_ns());
            let (read, end_ns) = match plan.run(actor) {
                Ok(read) => (read, Some(now_ns())),
                // One that wrote nothing cannot matter, and would only lengthen the search.
                Err(error) if cuts && error.outcome_is_unknown() && plan.values.is_empty() => {
                    continue;
                }
                Err(error) if cuts && error.outcome_is_unknown() => (Vec::new(), None),
                Err(error) => panic!("{error}"),
            };
            assert!(end_ns.is_none() || read.len() == plan.keys.len());
            let read = read.into_iter().map(Option::unwrap_or_default);
            part.push(Transaction {
                client,
                start_ns,
                end_ns,
                reads: plan.keys.iter().cloned().zip(read).collect(),
                writes: plan.writes().collect(),
            });
        }
        part
    });
    parts.into_iter().flatten().collect()
}

#[test]
fn histories_are_strictly_serializable_wherever_the_calls_ran() {
    let cast = Cast::new(|_| {});
    let drawing = Path::new(env!("CARGO_TARGET_TMPDIR")).join("history.html");
    repeat_until("calls ran everywhere", |round| {
        let history = record(&cast, round, round % 2 == 1);
        let is_legal = is_strictly_serializable(&history, Some(&drawing));
        assert!(is_legal, "see {}", drawing.display());
        round >= LEAST_ROUNDS && cast.has_travelled()
    });
}

#[test]
fn the_check_fails_if_commits_are_not_validated() {
    let cast = Cast::new(strip_reads);
    repeat_until("an illegal history", |round| {
        !is_strictly_serializable(&record(&cast, round, false), None)
    });
}

#[test]
fn the_check_fails_if_only_reading_calls_are_not_validated() {
    let cast = Cast::new(strip_reads_unless_writing);
    repeat_until("an illegal history", |round| {
        !is_strictly_serializable(&record(&cast, round, false), None)
    });
}
