//! Everything at once against one server, for long enough to show what leaks or goes wrong rarely.

mod bank;
mod data;
mod functions;
mod gauges;
mod operator;
mod run;
mod stage;

use std::{env, time::Duration};

use self::stage::Plan;
use crate::support::BINARY;

/// Too short for memory to level off, so only the invariants are checked.
#[test]
fn a_few_seconds_of_everything_keep_the_invariants() {
    run::soak(Plan {
        binary: BINARY.into(),
        length: Duration::from_secs(3),
        seed: fastrand::u64(..),
    });
}

#[test]
#[ignore = "make soak runs it"]
fn memory_levels_off() {
    let setting = |name| env::var(name).ok().filter(|it| !it.is_empty());
    let minutes = setting("SOAK_MINUTES").map_or(20.0, |it| it.parse().unwrap_or(f64::NAN));
    assert!(
        (1.0..1e6).contains(&minutes),
        "MINUTES must be a number, and at least 1"
    );
    let seed = setting("SOAK_SEED").map(|it| it.parse().expect("SEED must be a whole number"));
    let samples = run::soak(Plan {
        binary: setting("SOAK_SERVER").unwrap_or(BINARY.into()).into(),
        length: Duration::from_secs_f64(minutes * 60.0),
        seed: seed.unwrap_or_else(|| fastrand::u64(..)),
    });
    println!("{}", gauges::summary(&samples));
    let rising = gauges::rising(&samples);
    assert!(rising.is_empty(), "these do not level off: {rising:?}");
}
