//! Shredder's Figure 9: the k-hop query by k, and among plain reads.

use anyhow::Result;
use hither_applications::{Way, graph::Hops};
use hither_launch::Server;
use hither_load::{Plan, graph::Graph};

use super::{COSTS, compare, few, gain, per_core, serving};
use crate::{
    Axis, Check, Plot, Table,
    contest::Sample,
    figures::{count, rate, ratio, time},
    rig::Rig,
};

const HOPS: [u32; 4] = [0, 1, 2, 3];

/// The graph, how a caption names it, and a server that holds it.
fn stage(rig: &Rig) -> Result<(Graph, String, Server)> {
    let path = rig.settings.graph.as_deref();
    let graph = Graph::read_or_generate(path)?;
    let name = match path.and_then(|path| path.file_name()) {
        Some(name) => format!("`GRAPH={}`, with {graph}", name.display()),
        None => format!("a generated graph, with {graph}"),
    };
    let server = serving(rig, &Hops::new(&graph, 0))?;
    Ok((graph, name, server))
}

pub fn by_k(rig: &Rig) -> Result<Table> {
    let (graph, name, server) = stage(rig)?;
    let caption = format!(
        "What one core of the server does in a second, on {name}. Calls of up to k = 2 have a \
         pipeline of 32. The result for a client is the function's records over its own."
    );
    let header = [
        "",
        "Records in a query",
        "Queries",
        "Records",
        "CPU per record",
    ];
    let mut table = Table::new(caption, &header);
    let y = Axis::rate("Records").log();
    let mut plot = Plot::lines(
        "Records read by each server core",
        Axis::steps("k", HOPS),
        y,
    );
    for k in HOPS {
        rig.progress(&format!("k = {k}"));
        let hops = Hops::new(&graph, k);
        // Long calls keep the server busy by themselves, and a run ends only when they all have.
        let plan = match k {
            0 | 1 => rig.plan(32),
            _ => Plan {
                pipeline: if k == 2 { 32 } else { 1 },
                spin: false,
                ..few(rig, 2)
            },
        };
        let samples = compare(
            rig,
            &server,
            k == 2,
            [
                (&hops, Way::Function, plan),
                (&hops, Way::SingleGets, rig.plan(1)),
                (&hops, Way::SingleGets, rig.plan(32)),
                (&hops, Way::Client, rig.plan(1)),
            ],
        )?;
        let names = ["Function", "GET", "GET, pipeline 32", "MGET"];
        for (name, sample) in names.into_iter().zip(samples) {
            plot.step(name, per_core(sample));
        }
        let [function, single, pipelined, batched] = samples;
        let checks = [
            Some(Check::at_least(60.0, " M/s", per_core(function) / 1e6)),
            Some(Check::at_least(60.0, "x", gain(single, function))),
            None,
            None,
        ];
        for ((name, sample), check) in names.into_iter().zip(samples).zip(checks) {
            let check = check.filter(|_| k == 2);
            table.add(&format!("k = {k}: {name}"), cells(&hops, sample), check);
        }
        if k == 2 {
            let (source, ours) = ("Shredder, figure 9b", rate(per_core(function)));
            table.paper(
                source,
                "at best 46 M records a second for each core",
                ours + " at k = 2",
            );
            let [single, pipelined, batched] =
                [single, pipelined, batched].map(|it| ratio(gain(it, function)));
            let ours =
                format!("{single}; {pipelined} at pipeline 32, and {batched} against `MGET`");
            table.paper(source, "that is 61x remote gets", ours);
        }
    }
    table.plot(plot);
    Ok(table)
}

fn cells(hops: &Hops, sample: Sample) -> [String; 4] {
    let (reads, records) = (hops.mean_reads(), per_core(sample));
    let queries = match records / reads {
        ..10.0 => format!("{:.1}/s", records / reads),
        queries => rate(queries),
    };
    [count(reads), queries, rate(records), time(sample.cpu_ns)]
}

pub fn among_gets(rig: &Rig) -> Result<Table> {
    let (graph, name, server) = stage(rig)?;
    let percentages = rig.points(&[0, 50, 90, 99, 100]);
    let caption = format!(
        "{COSTS}: reads of one list among queries with k = 1, at pipeline 32, on {name}. Combined, \
         those reads are `GET`s."
    );
    let mut table = Table::new(
        caption,
        &["Reads of one list", "Functions only", "Combined", "Gain"],
    );
    let x = Axis::steps("Reads of one list, %", &percentages);
    let mut plot = Plot::lines("For each server core", x, Axis::rate("Operations"));
    let mut gains = Vec::new();
    for percentage in percentages {
        let what = format!("{percentage}%");
        rig.progress(&what);
        let hops = Hops::new(&graph, 1).among_lookups(f64::from(percentage) / 100.0);

        let sides = [Way::Function, Way::Combined].map(|way| (&hops, way, rig.plan(32)));
        let [function, combined] = compare(rig, &server, false, sides)?;
        plot.step("Functions only", per_core(function));
        plot.step("Combined", per_core(combined));
        let gain = ratio(gain(function, combined));
        gains.push(format!("{gain} at {what}"));
        table.add(&what, [function.cost(), combined.cost(), gain], None);
    }
    let theirs = "combined gains the more, the more plain reads there are";
    table.paper("Shredder, figure 9c", theirs, gains[1..].join(", "));
    table.plot(plot);
    Ok(table)
}
