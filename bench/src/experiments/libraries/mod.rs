//! The papers' applications, each as a function and client-side, on the same server and data.

pub mod curves;
pub mod hops;
pub mod inference;
pub mod tao;

use anyhow::Result;
use hither_applications::{Application, Driver, Way};
use hither_launch::Server;
use hither_load::Plan;

use crate::{
    contest::{Sample, take_few_turns, take_turns},
    rig::Rig,
};

/// Requests that a connection sends at once: each by itself as in the papers, and then batches.
const PIPELINES: [usize; 2] = [1, 32];
const COSTS: &str = "Server CPU time per operation, and throughput";

/// One application, one way to run it, and the shape of the load.
pub(super) type Side<'a, App> = (&'a App, Way, Plan);

/// Has the sides take turns, for more rounds if a target rests on them, and returns their medians.
/// Each figure is for one unit of the application's work.
pub(super) fn compare<App: Application, const N: usize>(
    rig: &Rig,
    server: &Server,
    has_target: bool,
    sides: [Side<App>; N],
) -> Result<[Sample; N]> {
    let mut drivers = Vec::new();
    for (application, way, plan) in &sides {
        drivers.push(Driver::connect(
            &server.options(),
            *application,
            *way,
            plan,
        )?);
    }
    let measure = |side: usize, length| {
        let before = server.cpu_time()?;
        let report = drivers[side].run(length)?;
        let cpu = server.cpu_time()?.saturating_sub(before);
        Ok(Sample {
            cpu_ns: cpu.as_nanos() as f64 / report.units as f64,
            ops_per_second: report.units as f64 / report.elapsed.as_secs_f64(),
            p50_ns: report.latency(50.0).as_nanos() as f64,
            p99_ns: report.latency(99.0).as_nanos() as f64,
        })
    };
    let rounds = match has_target {
        true => take_turns(rig, N, measure)?,
        false => take_few_turns(rig, N, measure)?,
    };
    Ok(std::array::from_fn(|side| Sample::median(&rounds[side])))
}

/// A server that holds an application's data.
fn serving(rig: &Rig, application: &impl Application) -> Result<Server> {
    rig.progress("loading data");
    let server = rig.hither()?;
    application.prepare(&mut server.connect()?)?;
    Ok(server)
}

/// The usual load, with only this many connections.
fn few(rig: &Rig, connections: usize) -> Plan {
    Plan {
        connections,
        ..rig.plan(1)
    }
}

/// The work that one core of the server would do in a second.
fn per_core(sample: Sample) -> f64 {
    1e9 / sample.cpu_ns
}

/// How many times as much a server core does in the second way as in the first.
fn gain(first: Sample, second: Sample) -> f64 {
    first.cpu_ns / second.cpu_ns
}
