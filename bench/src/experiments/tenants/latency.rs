//! Latency against throughput, plain and through functions (Splinter's figure 6, Shredder's 6a).

use anyhow::Result;

use super::{ACCESSES, Population, on_equal_sockets};
use crate::{
    Axis, Plot, Table,
    awake::while_awake,
    contest::{Contender, Sample, take_few_turns},
    figures::{count, rate, ratio, time},
    rig::Rig,
};

/// What is offered, in percent of each side's own peak.
const LOADS: [u32; 5] = [20, 45, 70, 85, 100];

/// A peak throughput, and a sample at each load.
struct Curve {
    peak: f64,
    samples: Vec<Sample>,
}

pub fn measure(rig: &Rig) -> Result<Table> {
    let tenants = rig.settings.tenants;
    let populations = [
        Population::new(rig, rig.hither()?, None)?,
        Population::new(rig, rig.valkey()?, None)?,
        Population::new(rig, rig.hither()?, Some(tenants))?,
    ];
    let many = format!("Hither, {} tenants", count(tenants));
    let names = ["Hither, one tenant", "Valkey", &many];
    let caption = format!(
        "YCSB-B on {} records and {} sockets, unpipelined: throughput, median and p99. Each is offered parts of its \
         own peak, in an open loop.",
        count(rig.settings.keys),
        count(tenants)
    );
    let mut table = Table::new(caption, &[&["Load"], &names[..]].concat());
    let (loads, mut of_many) = (rig.points(&LOADS), Vec::new());
    for (kind, access) in ACCESSES {
        rig.progress(kind);
        let contenders = populations
            .iter()
            .map(|it| it.contender(access, &on_equal_sockets(rig, 1)));
        let mut contenders = contenders.collect::<Result<Vec<_>>>()?;
        let mut curves = while_awake(rig.cores[0], || trace(rig, &mut contenders, &loads))?;
        let peaks = curves.iter().map(|it| rate(it.peak));
        table.add(&format!("{kind}, peak in a closed loop"), peaks, None);
        for (index, load) in loads.iter().enumerate() {
            let samples = curves.iter().map(|it| it.samples[index]);
            let cells =
                samples.map(|it| format!("{}, {}", rate(it.ops_per_second), it.latencies()));
            table.add(&format!("{kind}, {load}%"), cells, None);
        }
        table.plot(plot(kind, "Median", &names, &curves, |it| it.p50_ns));
        table.plot(plot(kind, "p99", &names, &curves, |it| it.p99_ns));
        of_many.extend(curves.pop());
    }
    add_papers(&mut table, &of_many[0], &of_many[1]);
    Ok(table)
}

fn trace(rig: &Rig, contenders: &mut [Contender], loads: &[u32]) -> Result<Vec<Curve>> {
    let compare = |contenders: &mut [Contender]| {
        let rounds = take_few_turns(rig, contenders.len(), |side, length| {
            contenders[side].measure(length)
        })?;
        anyhow::Ok(rounds.into_iter().map(|it| Sample::median(&it)))
    };
    let start = |peak: Sample| Curve {
        peak: peak.ops_per_second,
        samples: Vec::new(),
    };
    let mut curves: Vec<_> = compare(contenders)?.map(start).collect();
    for &load in loads {
        for (contender, curve) in contenders.iter_mut().zip(&curves) {
            contender.set_rate((curve.peak * f64::from(load) / 100.0).max(1.0))?;
        }
        for (curve, sample) in curves.iter_mut().zip(compare(contenders)?) {
            curve.samples.push(sample);
        }
    }
    Ok(curves)
}

fn plot(
    kind: &str,
    what: &str,
    names: &[&str],
    curves: &[Curve],
    latency_ns: fn(&Sample) -> f64,
) -> Plot {
    let title = format!("{what} against throughput: {}", kind.to_lowercase());
    let mut plot = Plot::lines(title, Axis::rate("Operations"), Axis::time_ns(what).log());
    for (name, curve) in names.iter().zip(curves) {
        (curve.samples.iter()).for_each(|it| plot.point(name, it.ops_per_second, latency_ns(it)));
    }
    plot
}

/// Both papers had many tenants.
fn add_papers(table: &mut Table, plain: &Curve, functions: &Curve) {
    let share = ratio(functions.peak / plain.peak);
    table.paper(
        "Splinter, figure 6",
        "with 1,024 tenants functions reach 0.81x of the plain peak, 540 against 660 k/s for each of 8 cores, and \
         both have a median of about 9 µs below it, with DPDK",
        format!(
            "{share}, {} against {}, and medians of {} and {}, with the kernel's TCP",
            rate(functions.peak),
            rate(plain.peak),
            time(functions.samples[0].p50_ns),
            time(plain.samples[0].p50_ns)
        ),
    );
    let theirs = "a get through V8 reaches 0.53x of a plain one, 4 against 7.5 M/s on 16 cores";
    table.paper("Shredder, figure 6a", theirs, share);
}
