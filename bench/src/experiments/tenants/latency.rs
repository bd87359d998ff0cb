//! Latency against throughput, plain and through functions (Splinter's figure 6, Shredder's 6a).

use anyhow::Result;
use hither_load::{Plan, workloads::Access};

use super::{Population, on_equal_sockets};
use crate::{
    Axis, Plot, Table,
    awake::while_awake,
    contest::{Contender, Sample, interleave_briefly},
    figures::{count, percent, rate, ratio, time},
    rig::Rig,
};

/// What is offered, as parts of each side's own peak.
const LOADS: [f64; 6] = [0.2, 0.4, 0.6, 0.75, 0.9, 1.0];
const NAMES: [&str; 4] = ["Hither", "Valkey", "Hither, functions", "Valkey, Lua"];

pub fn measure(rig: &Rig) -> Result<Table> {
    let hither = Population::new(rig, rig.hither()?, Some(rig.settings.tenants))?;
    let valkey = Population::new(rig, rig.valkey()?, None)?;
    let sides = [
        (&hither, Access::Plain),
        (&valkey, Access::Plain),
        (&hither, Access::Functions),
        (&valkey, Access::Functions),
    ];
    let compare = |rates: [Option<f64>; 4]| {
        let contenders: [Result<Contender>; 4] = std::array::from_fn(|side| {
            let plan = Plan {
                rate: rates[side],
                ..on_equal_sockets(rig, 1)
            };
            sides[side].0.contender(sides[side].1, &plan)
        });
        while_awake(rig.cores[0], || interleave_briefly(rig, contenders))
    };
    rig.progress("peak throughput");
    let peaks = compare([None; 4])?.map(|it| it.ops_per_second);

    let caption = format!(
        "YCSB-B on {} records and {} sockets, unpipelined: throughput, median and p99. Hither has a tenant \
         for each socket, and Valkey none. Each is offered parts of its own peak, in an open loop.",
        count(rig.settings.keys),
        count(rig.settings.tenants)
    );
    let mut table = Table::new(caption, &[&["Load"], &NAMES[..]].concat());
    table.add("Peak, in a closed loop", peaks.map(rate), None);
    let mut plots = ["Median", "p99"].map(|name| {
        let title = format!("{name} latency against throughput");
        Plot::lines(title, Axis::rate("Operations"), Axis::time_ns(name).log())
    });
    let mut rows = Vec::new();
    for load in rig.points(&LOADS) {
        rig.progress(&format!("{} of the peak", percent(load)));
        let samples = compare(peaks.map(|peak| Some((peak * load).max(1.0))))?;
        for (name, it) in NAMES.into_iter().zip(samples) {
            plots[0].point(name, it.ops_per_second, it.p50_ns);
            plots[1].point(name, it.ops_per_second, it.p99_ns);
        }
        let cell = |it: Sample| format!("{}, {}", rate(it.ops_per_second), it.latencies());
        table.add(&format!("{:.0}%", load * 100.0), samples.map(cell), None);
        rows.push(samples);
    }
    plots.into_iter().for_each(|plot| table.plot(plot));
    add_papers(&mut table, peaks, rows[0]);
    Ok(table)
}

fn add_papers(table: &mut Table, [plain, _, functions, _]: [f64; 4], lightest: [Sample; 4]) {
    let share = ratio(functions / plain);
    table.paper(
        "Splinter, figure 6",
        "functions reach 0.81x of the plain peak, 540 against 660 k/s for each of 8 cores, and both have a \
         median of about 9 µs below it, with DPDK",
        format!(
            "{share}, {} against {}, and medians of {} and {}, with the kernel's TCP",
            rate(functions),
            rate(plain),
            time(lightest[2].p50_ns),
            time(lightest[0].p50_ns)
        ),
    );
    let theirs = "a get through V8 reaches 0.53x of a plain one, 4 against 7.5 M/s on 16 cores";
    table.paper("Shredder, figure 6a", theirs, share);
}
