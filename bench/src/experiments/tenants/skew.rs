//! A few very busy tenants among many, with and without work stealing (Splinter's figure 9).

use anyhow::Result;
use hither_load::{Plan, workloads::Access};

use super::Population;
use crate::{
    Axis, Plot, Table,
    contest::{Sample, interleave_briefly},
    figures::{count, rate, time},
    rig::Rig,
};

const SKEWS: [f64; 4] = [0.1, 0.5, 0.9, 0.99];
/// The part of the slower server's peak throughput that both are offered.
const LOAD: f64 = 0.7;
const NAMES: [&str; 2] = ["With stealing", "Without"];

pub fn measure(rig: &Rig) -> Result<Table> {
    let population = |steal| {
        let launch = rig
            .on_two_cores(rig.launch_hither())
            .args(["--steal", steal]);
        Population::new(rig, launch.start()?, Some(rig.settings.tenants))
    };
    let populations = [population("yes")?, population("no")?];
    let plan = rig.plan_beside_two_workers(1)?;
    let compare = |tenant_skew, rate| {
        let plan = Plan {
            tenant_skew,
            rate,
            ..plan.clone()
        };
        let contenders = populations
            .each_ref()
            .map(|it| it.contender(Access::Functions, &plan));
        interleave_briefly(rig, contenders)
    };
    rig.progress("peak throughput");
    let peaks = compare(SKEWS[3], None)?.map(|it| it.ops_per_second);
    let offered = (peaks[0].min(peaks[1]) * LOAD).max(1.0);

    let caption = format!(
        "YCSB-B through functions, {} tenants, two workers: median and p99 in an open loop at {}. {}",
        count(rig.settings.tenants),
        rate(offered),
        rig.where_load_runs()
    );
    let mut table = Table::new(caption, &["", NAMES[0], NAMES[1]]);
    table.add(
        &format!("Peak throughput, skew {}", SKEWS[3]),
        peaks.map(rate),
        None,
    );
    let skews = rig.points(&SKEWS);
    let mut plots = ["Median", "p99"].map(|name| {
        let x = Axis::steps("Zipfian skew among tenants", &skews);
        Plot::bars(
            format!("{name} latency by tenant skew"),
            x,
            Axis::time_ns(name),
        )
    });
    let mut p99s = Default::default();
    for skew in skews {
        let what = format!("Skew {skew}");
        rig.progress(&what);
        let samples = compare(skew, Some(offered))?;
        for (name, it) in NAMES.into_iter().zip(samples) {
            plots[0].step(name, it.p50_ns);
            plots[1].step(name, it.p99_ns);
        }
        table.add(&what, samples.map(Sample::latencies), None);
        p99s = samples.map(|it| time(it.p99_ns));
    }
    plots.into_iter().for_each(|plot| table.plot(plot));
    let [with, without]: [String; 2] = p99s;
    let theirs = "under high skew, p99 is 138 µs with stealing and 330 µs without";
    table.paper(
        "Splinter, figure 9",
        theirs,
        format!("{with} and {without}"),
    );
    Ok(table)
}
