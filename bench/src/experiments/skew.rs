//! A few very busy tenants among many, with and without work stealing (figure 9 of the Splinter paper).

use anyhow::Result;
use hither_load::{Plan, workloads::Access};

use super::ycsb::Population;
use crate::{
    Table,
    contest::interleave,
    figures::{count, rate, time},
    rig::{Rig, pin},
};

const TENANT_SKEW: f64 = 0.99;
/// The part of the slower server's peak throughput that both are offered.
const LOAD: f64 = 0.7;

pub fn measure(rig: &Rig) -> Result<Table> {
    pin(&rig.cores)?;
    let population = |steal| {
        let launch = rig
            .launch_hither()
            .args(["--workers", "2", "--pin", "--steal", steal]);
        Population::new(
            rig,
            launch.cores(&rig.cores).start()?,
            Some(rig.settings.tenants),
        )
    };
    let populations = [population("yes")?, population("no")?];
    let compare = |what: &str, rate| {
        rig.progress(what);
        let plan = Plan {
            tenant_skew: TENANT_SKEW,
            rate,
            spin: false,
            ..rig.plan(1)
        };
        interleave(
            rig,
            populations
                .each_ref()
                .map(|it| it.contender(Access::Functions, &plan)),
        )
    };
    let peaks = compare("peak throughput", None)?.map(|it| it.ops_per_second);
    let offered = (peaks[0].min(peaks[1]) * LOAD).max(1.0);
    let samples = compare("open loop", Some(offered))?;

    let caption = format!(
        "YCSB-B through functions, {} tenants with skew {TENANT_SKEW}, two workers. The generator shares \
         the workers' cores, so these latencies include its own waits for them.",
        count(rig.settings.tenants)
    );
    let mut table = Table::new(caption, &["", "With stealing", "Without"]);
    table.add("Peak throughput", peaks.map(rate), None);
    table.add(
        &format!("p50 at {}", rate(offered)),
        samples.map(|it| time(it.p50_ns)),
        None,
    );
    table.add(
        &format!("p99 at {}", rate(offered)),
        samples.map(|it| time(it.p99_ns)),
        None,
    );
    Ok(table)
}
