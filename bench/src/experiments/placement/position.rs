//! ASFP's figure 8: the computing comes before, between or after four reads.

use std::time::Duration;

use anyhow::Result;
use hither_client::Placement;
use hither_load::placed::Phase;

use super::{IN_FLIGHT, Rounds, Stage, take_few_turns};
use crate::{Axis, Plot, Table, figures::ratio, rig::Rig};

const READS: u32 = 4;
const COMPUTE_US: [u64; 3] = [2, 20, 100];
/// A name, a placement, and the reads that come before the computing.
const SIDES: [(&str, Placement, u32); 7] = [
    ("Server", Placement::Server, READS),
    ("Client", Placement::Client, READS),
    ("After 0", Placement::Adaptive, 0),
    ("After 1", Placement::Adaptive, 1),
    ("After 2", Placement::Adaptive, 2),
    ("After 3", Placement::Adaptive, 3),
    ("After 4", Placement::Adaptive, 4),
];

pub fn measure(rig: &Rig) -> Result<Table> {
    let stage = Stage::new(rig, rig.settings.keys)?;
    let caption = format!(
        "Calls finished: {READS} dependent reads, and computing. Under adaptive placement it comes after so many of \
         the reads, and under the fixed ones last."
    );
    let mut table = Table::new(
        caption,
        &[&["Computing"], &SIDES.map(|it| it.0)[..]].concat(),
    );
    let (x, y) = (
        Axis::steps("Computing in µs", COMPUTE_US),
        Axis::number("Times client-side"),
    );
    let mut plot = Plot::bars("Throughput by the position of the computing", x, y);
    let mut worst = f64::INFINITY;
    for compute in COMPUTE_US.map(Duration::from_micros) {
        let what = format!("{} µs", compute.as_micros());
        rig.progress(&what);
        let calls = SIDES.map(|(_, placement, position)| {
            (placement, stage.chains.pause(READS, compute, position))
        });
        let all = take_few_turns(rig, calls.each_ref(), |(placement, call), length| {
            Ok((stage.callers).run(*placement, IN_FLIGHT, &[Phase::of(call, length)])?)
        })?;
        for ((name, placement, _), rounds) in SIDES.into_iter().zip(&all) {
            let times = rounds.per_second() / all[1].per_second();
            plot.step(name, times);
            if placement == Placement::Adaptive {
                worst = worst.min(times);
            }
        }
        table.add(&what, all.iter().map(Rounds::rate), None);
    }
    table.plot(plot);
    let theirs = "wherever the computing lies, adaptive is at least 1x client-side, and gains least when it comes first";
    table.paper(
        "ASFP, figure 8",
        theirs,
        format!("at least {}", ratio(worst)),
    );
    Ok(table)
}
