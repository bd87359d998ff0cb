//! Where calls run. One client on the load's core finishes the calls that the server hands back.

pub mod aborts;
pub mod adapting;
pub mod bcrypt;
pub mod classifiers;
pub mod mix;
pub mod position;
pub mod shipping;
pub mod sweep;
pub mod varied;

use std::time::Duration;

use anyhow::Result;
use hither_client::Placement;
use hither_launch::Server;
use hither_load::placed::{Callers, Chains, Run};

use crate::{
    contest,
    figures::{median, percent, rate},
    rig::Rig,
};

/// Calls that the client keeps under way.
const IN_FLIGHT: usize = 64;
/// The computing of a heavy call. It is about what ASFP's authentication function takes.
const HEAVY: Duration = Duration::from_micros(200);
const PLACEMENTS: [Placement; 3] = [Placement::Server, Placement::Client, Placement::Adaptive];
const NAMES: [&str; 3] = ["Server", "Client", "Adaptive"];

/// A server with the `chains` library and its records, and a client.
struct Stage {
    server: Server,
    chains: Chains,
    callers: Callers,
}

impl Stage {
    fn new(rig: &Rig, records: u32) -> Result<Self> {
        let server = rig.hither()?;
        let chains = Chains::prepare(&mut server.connect()?, records)?;
        let callers = Callers::connect(&server.options(), &chains.walk(1))?;
        Ok(Self {
            server,
            chains,
            callers,
        })
    }
}

/// One contender's runs.
struct Rounds(Vec<Run>);

/// Warms each contender up, and then lets them take turns.
fn take_turns<Contender: Copy, const N: usize>(
    rig: &Rig,
    contenders: [Contender; N],
    run: impl FnMut(Contender, Duration) -> Result<Run>,
) -> Result<[Rounds; N]> {
    turns(rig, rig.settings.rounds, contenders, run)
}

/// The same in [fewer rounds](crate::Settings::few_rounds).
fn take_few_turns<Contender: Copy, const N: usize>(
    rig: &Rig,
    contenders: [Contender; N],
    run: impl FnMut(Contender, Duration) -> Result<Run>,
) -> Result<[Rounds; N]> {
    turns(rig, rig.settings.few_rounds(), contenders, run)
}

fn turns<Contender: Copy, const N: usize>(
    rig: &Rig,
    count: u32,
    contenders: [Contender; N],
    mut run: impl FnMut(Contender, Duration) -> Result<Run>,
) -> Result<[Rounds; N]> {
    let mut all = contest::turns(rig, count, N, |side, length| run(contenders[side], length))?;
    Ok(std::array::from_fn(|side| {
        Rounds(std::mem::take(&mut all[side]))
    }))
}

impl Rounds {
    fn median(&self, figure: impl Fn(&Run) -> f64) -> f64 {
        median(self.0.iter().map(figure))
    }

    fn per_second(&self) -> f64 {
        self.median(Run::per_second)
    }

    fn median_latency_ns(&self) -> f64 {
        self.median(|run| run.latency(50.0).as_nanos() as f64)
    }

    fn rate(&self) -> String {
        rate(self.per_second())
    }

    fn on_client(&self) -> String {
        percent(self.median(|run| run.counts.client_share()))
    }
}
