//! Short calls that share a worker with long ones, or with ones that never end.

pub mod endless;
pub mod long;

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use hither_client::Client;
use hither_load::{
    Plan, Workload,
    workloads::{Access, Call, Dataset, Records},
};

use crate::{
    awake::while_awake,
    contest::{Contender, Sample},
    rig::Rig,
};

const SHORT_CALLS_PER_SECOND: f64 = 10_000.0;

/// Makes calls of `burn` that compute for a given time on one server.
pub struct Burner {
    round_ns: f64,
}

impl Burner {
    /// Loads `basics`, and times its rounds.
    pub fn time(client: &mut Client) -> Result<Self> {
        /// Some milliseconds, which dwarf a round trip.
        const ROUNDS: u32 = 1 << 20;
        Call::noop().prepare(client)?;
        let mut least = Duration::MAX;
        for _ in 0..5 {
            let started = Instant::now();
            client.fcall("burn", (), ROUNDS)?;
            least = least.min(started.elapsed());
        }
        let round_ns = least.as_nanos() as f64 / f64::from(ROUNDS);
        Ok(Self { round_ns })
    }

    pub fn call(&self, compute: Duration) -> Call {
        // No rounds at all would mean for ever.
        Call::burn(((compute.as_nanos() as f64 / self.round_ns) as u64).max(1))
    }
}

/// `get1`, on few enough records that they load in no time.
fn short_calls(rig: &Rig) -> Result<Records> {
    let dataset = Dataset::new(rig.settings.keys.min(10_000), 0.0)?;
    Ok(Records::new(dataset, 0, Access::Get1))
}

/// The two loads share a core, so neither spins.
fn open_loop(per_second: f64) -> Plan {
    Plan {
        connections: 16,
        rate: Some(per_second),
        ..Plan::default()
    }
}

/// Measures the short calls while the others are made too, on connections of their own: a
/// connection's replies keep their order, so a short call behind a long one would have to wait.
fn beside(
    rig: &Rig,
    short: &mut Contender,
    others: Option<&mut Contender>,
    length: Duration,
) -> Result<Sample> {
    let both = || {
        thread::scope(|scope| {
            let others = others.map(|it| scope.spawn(move || it.measure(length)));
            let sample = short.measure(length);
            if let Some(others) = others {
                others.join().map_err(|_| anyhow!("the load panicked"))??;
            }
            sample
        })
    };
    while_awake(rig.cores[0], || while_awake(rig.load_core(), both))
}
