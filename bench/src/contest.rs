//! Measurements that take turns, so that a slow minute of the machine falls on all of them alike.

use std::time::Duration;

use anyhow::Result;
use hither_client::Options;
use hither_launch::Server;
use hither_load::{Generator, Plan, Until, Workload};

use crate::{
    Check, Table,
    figures::{median, rate, time},
    rig::Rig,
};

/// A server under one kind of load.
pub struct Contender<'a> {
    server: &'a Server,
    workload: &'a dyn Workload,
    generator: Generator,
}

/// One measurement, or the median of several in each figure.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// The server's CPU time for each operation.
    pub cpu_ns: f64,
    pub ops_per_second: f64,
    pub p50_ns: f64,
    pub p99_ns: f64,
}

impl<'a> Contender<'a> {
    /// Load as the operator.
    pub fn new(server: &'a Server, workload: &'a dyn Workload, plan: &Plan) -> Result<Self> {
        Self::with_logins(server, &[server.options()], workload, plan)
    }

    /// Load that is spread over tenants.
    pub fn with_logins(
        server: &'a Server,
        logins: &[Options],
        workload: &'a dyn Workload,
        plan: &Plan,
    ) -> Result<Self> {
        Ok(Self {
            server,
            workload,
            generator: Generator::connect(logins, plan)?,
        })
    }

    /// Makes later measurements an open loop of so many operations a second.
    pub fn set_rate(&mut self, rate: f64) -> Result<()> {
        Ok(self.generator.set_rate(rate)?)
    }

    pub fn measure(&mut self, length: Duration) -> Result<Sample> {
        let before = self.server.cpu_time()?;
        let report = self.generator.run(self.workload, Until::Elapsed(length))?;
        let cpu = self.server.cpu_time()?.saturating_sub(before);
        Ok(Sample {
            cpu_ns: cpu.as_nanos() as f64 / report.operations().max(1) as f64,
            ops_per_second: report.ops_per_second(),
            p50_ns: report.latency(50.0).as_nanos() as f64,
            p99_ns: report.latency(99.0).as_nanos() as f64,
        })
    }
}

impl Sample {
    pub fn median(samples: &[Self]) -> Self {
        let of = |figure: fn(&Self) -> f64| median(samples.iter().map(figure));
        Self {
            cpu_ns: of(|it| it.cpu_ns),
            ops_per_second: of(|it| it.ops_per_second),
            p50_ns: of(|it| it.p50_ns),
            p99_ns: of(|it| it.p99_ns),
        }
    }

    /// The median latency, and p99.
    pub fn latencies(self) -> String {
        format!("{}, {}", time(self.p50_ns), time(self.p99_ns))
    }

    /// The CPU time for each operation, and the throughput.
    pub fn cost(self) -> String {
        format!("{} at {}", time(self.cpu_ns), rate(self.ops_per_second))
    }
}

/// Warms each of `sides` up, measures them in turn for some rounds, and returns each one's rounds.
pub fn take_turns<T>(
    rig: &Rig,
    sides: usize,
    measure: impl FnMut(usize, Duration) -> Result<T>,
) -> Result<Vec<Vec<T>>> {
    turns(rig, rig.settings.rounds, sides, measure)
}

/// The same in [fewer rounds](crate::Settings::few_rounds).
pub fn take_few_turns<T>(
    rig: &Rig,
    sides: usize,
    measure: impl FnMut(usize, Duration) -> Result<T>,
) -> Result<Vec<Vec<T>>> {
    turns(rig, rig.settings.few_rounds(), sides, measure)
}

/// The same in `count` rounds.
pub fn turns<T>(
    rig: &Rig,
    count: u32,
    sides: usize,
    mut measure: impl FnMut(usize, Duration) -> Result<T>,
) -> Result<Vec<Vec<T>>> {
    let mut rounds = Vec::new();
    for side in 0..sides {
        measure(side, rig.settings.seconds / 2)?;
        rounds.push(Vec::new());
    }
    for _ in 0..count {
        for (side, rounds) in rounds.iter_mut().enumerate() {
            rounds.push(measure(side, rig.settings.seconds)?);
        }
    }
    Ok(rounds)
}

/// Has the contenders take turns, and returns each one's medians.
pub fn interleave<const N: usize>(
    rig: &Rig,
    contenders: [Result<Contender>; N],
) -> Result<[Sample; N]> {
    medians(rig, rig.settings.rounds, contenders)
}

/// The same in [fewer rounds](crate::Settings::few_rounds).
pub fn interleave_briefly<const N: usize>(
    rig: &Rig,
    contenders: [Result<Contender>; N],
) -> Result<[Sample; N]> {
    medians(rig, rig.settings.few_rounds(), contenders)
}

fn medians<const N: usize>(
    rig: &Rig,
    count: u32,
    contenders: [Result<Contender>; N],
) -> Result<[Sample; N]> {
    let mut contenders = contenders.into_iter().collect::<Result<Vec<_>>>()?;
    let rounds = turns(rig, count, N, |side, length| {
        contenders[side].measure(length)
    })?;
    Ok(std::array::from_fn(|side| Sample::median(&rounds[side])))
}

/// Hither and Valkey under the same loads, and the table of what each load costs them.
pub struct Duel<'a> {
    rig: &'a Rig<'a>,
    servers: [Server; 2],
    pub table: Table,
}

impl<'a> Duel<'a> {
    pub fn new(rig: &'a Rig<'a>, setting: &str) -> Result<Self> {
        let caption = format!(
            "Server CPU time per operation, and throughput: {setting}. The result is Valkey's time over Hither's."
        );
        Ok(Self {
            rig,
            servers: rig.both()?,
            table: Table::new(caption, &["", "Hither", "Valkey"]),
        })
    }

    /// Gives both servers this workload's data in place of what they had.
    pub fn prepare(&self, workload: &dyn Workload) -> Result<()> {
        self.rig.progress("loading data");
        for server in &self.servers {
            let mut client = server.connect()?;
            client.command("FLUSHALL")?;
            workload.prepare(&mut client)?;
        }
        Ok(())
    }

    pub fn measure(&self, what: &str, workload: &dyn Workload, plan: &Plan) -> Result<[Sample; 2]> {
        self.rig.progress(what);
        let contenders = self
            .servers
            .each_ref()
            .map(|it| Contender::new(it, workload, plan));
        interleave(self.rig, contenders)
    }

    /// Measures these workloads in turn, on Hither alone.
    pub fn measure_hither<const N: usize>(
        &self,
        workloads: [&dyn Workload; N],
        plan: &Plan,
    ) -> Result<[Sample; N]> {
        let contenders = workloads.map(|it| Contender::new(&self.servers[0], it, plan));
        interleave(self.rig, contenders)
    }

    /// Adds a row whose target is that Valkey needs `times` the CPU time that Hither does.
    pub fn compare(
        &mut self,
        what: &str,
        workload: &dyn Workload,
        pipeline: usize,
        times: Option<f64>,
    ) -> Result<()> {
        let what = format!("{what}, pipeline {pipeline}");
        let [hither, valkey] = self.measure(&what, workload, &self.rig.plan(pipeline))?;
        let check = times.map(|times| Check::at_least(times, "x", valkey.cpu_ns / hither.cpu_ns));
        self.table.add(&what, [hither.cost(), valkey.cost()], check);
        Ok(())
    }
}
