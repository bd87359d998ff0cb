//! ASFP's figures 6 and 9: dependent reads, then more and more computing.

use std::time::Duration;

use anyhow::Result;
use hither_load::placed::Phase;

use super::{HEAVY, IN_FLIGHT, NAMES, PLACEMENTS, Rounds, Stage, take_turns};
use crate::{
    Axis, Check, Plot, Table,
    figures::{count, ratio},
    rig::Rig,
};

const COMPUTE_US: [u64; 6] = [0, 2, 5, 20, 100, 1000];
const READS: [u32; 3] = [2, 3, 4];

pub fn measure(rig: &Rig) -> Result<Table> {
    let stage = Stage::new(rig, rig.settings.keys)?;
    let caption = format!(
        "Calls finished: dependent reads among {} records, then computing. The result is adaptive \
         placement over the better fixed one.",
        count(rig.settings.keys)
    );
    let header = [&[""], &NAMES[..], &["Of those, on the client"]].concat();
    let mut table = Table::new(caption, &header);
    let x = Axis::steps("Computing in µs", COMPUTE_US);
    let y = Axis::time_ns("Median").log();
    let mut latency = Plot::lines("Latency with 2 reads, under full load", x.clone(), y);
    let mut grid = Vec::new();
    for reads in READS {
        let title = format!("Throughput with {reads} reads");
        let (mut plot, mut row) = (
            Plot::lines(title, x.clone(), Axis::rate("Calls").log()),
            Vec::new(),
        );
        for compute in COMPUTE_US.map(Duration::from_micros) {
            let what = format!("{reads} reads, {} µs", compute.as_micros());
            let all = point(rig, &stage, &mut table, &what, (reads, compute), 0.9)?;
            for (name, rounds) in NAMES.into_iter().zip(&all) {
                plot.step(name, rounds.per_second());
                if reads == READS[0] {
                    latency.step(name, rounds.median_latency_ns());
                }
            }
            row.push(all);
        }
        table.plot(plot);
        grid.push(row);
    }
    table.plot(latency);
    let what = format!("Heavy: 1 read, {} µs", HEAVY.as_micros());
    point(rig, &stage, &mut table, &what, (1, HEAVY), 1.7)?;
    add_papers(&mut table, &grid);
    Ok(table)
}

/// Adds the row of one kind of call, whose target is `least` times the better fixed placement.
fn point(
    rig: &Rig,
    stage: &Stage,
    table: &mut Table,
    what: &str,
    (reads, compute): (u32, Duration),
    least: f64,
) -> Result<[Rounds; 3]> {
    rig.progress(what);
    let call = stage.chains.chase(reads, compute);
    let all = take_turns(rig, PLACEMENTS, |placement, length| {
        Ok((stage.callers).run(placement, IN_FLIGHT, &[Phase::of(&call, length)])?)
    })?;
    let [server, client, adaptive] = all.each_ref().map(Rounds::per_second);
    let figures = all.iter().map(Rounds::rate).chain([all[2].on_client()]);
    let check = Check::at_least(least, "x", adaptive / server.max(client));
    table.add(what, figures, Some(check));
    Ok(all)
}

/// `grid` has a row for each number of reads, and a column for each amount of computing.
fn add_papers(table: &mut Table, grid: &[Vec<[Rounds; 3]>]) {
    let over_client =
        |[_, client, adaptive]: &[Rounds; 3]| adaptive.per_second() / client.per_second();
    let cheap: Vec<_> = grid.iter().map(|row| ratio(over_client(&row[0]))).collect();
    let worst = grid
        .iter()
        .flatten()
        .map(over_client)
        .fold(f64::INFINITY, f64::min);
    table.paper(
        "ASFP, figure 6",
        "adaptive over client-side is up to 1.27x, 1.33x and 1.42x for cheap calls of 2, 3 and 4 reads, and 0.85x \
         at worst, with four client machines",
        format!("{}, and {} at worst, with one client core", cheap.join(", "), ratio(worst)),
    );
    let quicker = |[_, client, adaptive]: &[Rounds; 3]| {
        ratio(client.median_latency_ns() / adaptive.median_latency_ns())
    };
    table.paper(
        "ASFP, figure 9",
        "the client-side median is up to 2x the adaptive one for cheap calls, and equals it for the heaviest",
        format!("{} and {}", quicker(&grid[0][0]), quicker(&grid[0][COMPUTE_US.len() - 1])),
    );
}
