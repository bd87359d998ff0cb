//! Function against client-side as one quantity grows: Splinter's Figures 12 to 14 and its tree, and
//! Shredder's Figure 8.

use anyhow::Result;
use hither_applications::{
    Application, Way,
    graph::{Aggregation, List, Projection, Tree},
};
use hither_launch::Server;

use super::{COSTS, PIPELINES, compare, few, gain, per_core, serving};
use crate::{
    Axis, Check, Plot, Table,
    contest::Sample,
    figures::{count, ratio, time},
    rig::Rig,
};

const SIDES: [(&str, Way); 2] = [("Client-side", Way::Client), ("Function", Way::Function)];
/// The values of one size in `projection` take at most this much in all.
const PROJECTED_BYTES: u32 = 128 << 20;

/// A table and a plot for each pipeline, filled a point at a time.
struct Curve<'a> {
    rig: &'a Rig<'a>,
    table: Table,
    plots: [Plot; 2],
}

impl<'a> Curve<'a> {
    fn new(rig: &'a Rig<'a>, setting: &str, quantity: &str, points: &[u32]) -> Self {
        let caption =
            format!("{COSTS}: {setting}. The gain is the client-side time over the function's.");
        let plots = PIPELINES.map(|pipeline| {
            let title = format!("For each server core, pipeline {pipeline}");
            let y = Axis::rate("Operations").log();
            Plot::lines(title, Axis::steps(quantity, points), y)
        });
        let table = Table::new(
            caption,
            &[quantity, "Pipeline", "Client-side", "Function", "Gain"],
        );
        Self { rig, table, plots }
    }

    /// Measures a point, and returns its unpipelined samples, whose gain may have a target.
    fn point(
        &mut self,
        server: &Server,
        point: u32,
        application: &impl Application,
        least_gain: Option<f64>,
    ) -> Result<[Sample; 2]> {
        self.rig.progress(&count(point));
        let mut all = Vec::new();
        for (pipeline, plot) in PIPELINES.into_iter().zip(&mut self.plots) {
            let least_gain = least_gain.filter(|_| pipeline == 1);
            let sides = SIDES.map(|(_, way)| (application, way, self.rig.plan(pipeline)));
            let samples @ [client, function] =
                compare(self.rig, server, least_gain.is_some(), sides)?;
            for ((name, _), sample) in SIDES.into_iter().zip(samples) {
                plot.step(name, per_core(sample));
            }
            let gain = gain(client, function);
            let cells = [
                pipeline.to_string(),
                client.cost(),
                function.cost(),
                ratio(gain),
            ];
            let check = least_gain.map(|least| Check::at_least(least, "x", gain));
            self.table.add(&count(point), cells, check);
            all.push(samples);
        }
        Ok(all[0])
    }

    fn finish(mut self) -> Result<Table> {
        self.plots
            .into_iter()
            .for_each(|plot| self.table.plot(plot));
        Ok(self.table)
    }
}

/// The median latencies of one operation at a time, client-side and as a function.
fn alone(rig: &Rig, server: &Server, application: &impl Application) -> Result<String> {
    let sides = SIDES.map(|(_, way)| (application, way, few(rig, 1)));
    let [client, function] = compare(rig, server, false, sides)?.map(|it| time(it.p50_ns));
    Ok(format!(
        "{client} client-side, and {function} as a function"
    ))
}

pub fn aggregation(rig: &Rig) -> Result<Table> {
    let (records, lengths) = (rig.settings.keys, rig.points(&[2, 3, 4, 8, 16]));
    let server = serving(rig, &Aggregation::new(records, 16, 1)?)?;
    let setting = format!(
        "sums over lists of {} records of 100 B in all",
        count(records)
    );
    let mut curve = Curve::new(rig, &setting, "Records in a list", &lengths);
    for length in lengths {
        let sums = Aggregation::new(records, length, 1)?;
        sums.store_lists(&mut server.connect()?)?;
        let [client, function] =
            curve.point(&server, length, &sums, (length == 4).then_some(1.5))?;
        let (table, ours) = (&mut curve.table, ratio(gain(client, function)));
        if length == 2 {
            table.paper(
                "Splinter, figure 13",
                "with 2 records the function gains 1.6x",
                ours,
            );
        } else if length == 4 {
            table.paper("Splinter, figure 12", "with 4 records it gains 1.33x", ours);
            let theirs = "at low load the median is 16 µs client-side, and 10 µs as a function";
            table.paper("Splinter, figure 12", theirs, alone(rig, &server, &sums)?);
        }
    }
    curve.finish()
}

pub fn aggregation_compute(rig: &Rig) -> Result<Table> {
    let (records, powers) = (
        rig.settings.keys,
        rig.points(&[1, 2000, 5000, 10_000, 20_000]),
    );
    let server = serving(rig, &Aggregation::new(records, 2, 1)?)?;
    let setting = "a sum of 2 records, raised to a power by one multiplication after another";
    let mut curve = Curve::new(rig, setting, "Multiplications", &powers);
    for power in powers {
        let sums = Aggregation::new(records, 2, power)?;
        let [client, function] = curve.point(&server, power, &sums, None)?;
        if power == 5000 {
            let theirs =
                "with 5,000 multiplications the function has 0.5x the client-side throughput";
            (curve.table).paper("Splinter, figure 14", theirs, ratio(gain(client, function)));
        }
    }
    curve.finish()
}

pub fn projection(rig: &Rig) -> Result<Table> {
    let sizes = rig.points(&[16, 128, 1024, 4096, 16_384]);
    let values = (rig.settings.keys).min(PROJECTED_BYTES / sizes[sizes.len() - 1]);
    let setting = format!("the first number of one of {} values", count(values));
    let mut curve = Curve::new(rig, &setting, "Bytes in a value", &sizes);
    let mut gains = Vec::new();
    for size in sizes {
        let value_bytes = size as usize;
        let projection = Projection {
            values,
            value_bytes,
        };
        let [client, function] =
            curve.point(&serving(rig, &projection)?, size, &projection, None)?;
        gains.push((size, gain(client, function)));
    }
    let theirs = "the function is ahead from 128 B, where plain reads fill the network";
    let ours = ahead_from(&gains, "B") + ", on loopback";
    curve.table.paper("Shredder, figure 8a", theirs, ours);
    curve.finish()
}

pub fn list_traversal(rig: &Rig) -> Result<Table> {
    let (nodes, depths) = (rig.settings.keys, rig.points(&[1, 4, 16, 64]));
    let server = serving(rig, &List::new(nodes, 1)?)?;
    let setting = format!("a stretch of a list of {} nodes of 100 B", count(nodes));
    // The paper's result is about two nodes, so every run has that point.
    let depths = [&depths[..1], &[2], &depths[1..]].concat();
    let mut curve = Curve::new(rig, &setting, "Nodes read", &depths);
    let mut gains = Vec::new();
    for depth in depths {
        let [client, function] = curve.point(&server, depth, &List::new(nodes, depth)?, None)?;
        gains.push((depth, gain(client, function)));
    }
    let theirs = "the function is ahead from 2 nodes";
    (curve.table).paper("Shredder, figure 8b", theirs, ahead_from(&gains, "nodes"));
    curve.finish()
}

pub fn tree_traversal(rig: &Rig) -> Result<Table> {
    let levels = (rig.settings.keys + 1).ilog2();
    let mut depths = rig.points(&[1, 2, 4, 8, levels]);
    depths.retain(|&depth| depth < levels);
    depths.push(levels);
    let whole = Tree::new(levels, levels);
    let server = serving(rig, &whole)?;
    let setting =
        format!("a search to a leaf, in a binary tree of {levels} levels and nodes of 100 B");
    let mut curve = Curve::new(rig, &setting, "Nodes read", &depths);
    for depth in depths {
        curve.point(&server, depth, &Tree::new(levels, depth), None)?;
    }
    let theirs = "a client pays one round trip for each level; it gives no measurement";
    let ours = format!("{levels} levels take {}", alone(rig, &server, &whole)?);
    curve.table.paper("Splinter, figure 1", theirs, ours);
    curve.finish()
}

/// The point from which on the function always gains.
fn ahead_from(gains: &[(u32, f64)], unit: &str) -> String {
    match gains
        .iter()
        .rev()
        .take_while(|(_, gain)| *gain > 1.0)
        .last()
    {
        Some(&(1, _)) => "ahead at every point".to_owned(),
        Some(&(point, _)) => format!("ahead from {} {unit}", count(point)),
        None => "behind at the last point".to_owned(),
    }
}
