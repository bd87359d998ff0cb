//! ASFP's figure 14: half the calls write. One that runs on a client is open to conflict for a round
//! trip or more, and one on the server only if it is interrupted.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hither_client::Client;
use hither_load::placed::{Phase, Tallied};

use super::{IN_FLIGHT, NAMES, PLACEMENTS, Stage, take_few_turns};
use crate::{
    Axis, Plot, Table,
    figures::{count, percent},
    rig::Rig,
};

const COMPUTE_US: [u64; 4] = [0, 10, 50, 200];
const RECORDS: [u32; 4] = [100_000, 1000, 100, 10];
/// Each is held while the other is varied.
const USUAL_COMPUTE_US: u64 = 50;
const USUAL_RECORDS: u32 = 1000;

pub fn measure(rig: &Rig) -> Result<Table> {
    let caption = "Calls finished, and the share of attempts that had to be made again, on either side. Each call \
                   reads 2 records and computes, and every other one then writes. Records are chosen evenly.";
    let mut table = Table::new(
        caption,
        &[&[""], &NAMES[..], &["Of those, on the client"]].concat(),
    );
    let plot = |title: String, x| Plot::lines(title, x, Axis::share("Attempts made again"));
    let title = format!("Aborts by computing, on {} records", count(USUAL_RECORDS));
    let mut by_compute = plot(title, Axis::steps("Computing in µs", COMPUTE_US));
    let title = format!("Aborts by records, at {USUAL_COMPUTE_US} µs");
    let mut by_records = plot(title, Axis::steps("Records", RECORDS.map(count)));
    let mut usual = Vec::new();
    for records in RECORDS {
        let stage = Stage::new(rig, records)?;
        for compute_us in COMPUTE_US {
            let (is_usual_size, is_usual_time) =
                (records == USUAL_RECORDS, compute_us == USUAL_COMPUTE_US);
            if !is_usual_size && !is_usual_time {
                continue;
            }
            let what = format!("{} records, {compute_us} µs", count(records));
            let shares = point(
                rig,
                &stage,
                &mut table,
                &what,
                Duration::from_micros(compute_us),
            )?;
            for (name, share) in NAMES.into_iter().zip(shares) {
                is_usual_size.then(|| by_compute.step(name, share));
                is_usual_time.then(|| by_records.step(name, share));
            }
            usual.extend(is_usual_size.then(|| shares.map(percent).join(", ")));
        }
    }
    table.plot(by_compute);
    table.plot(by_records);
    table.paper(
        "ASFP, figure 14",
        "cheap calls abort less on the server, heavy ones less on clients, and adaptive follows the lower",
        format!(
            "on {} records server, client and adaptive abort {} of the cheapest, and {} of the heaviest",
            count(USUAL_RECORDS),
            usual[0],
            usual[usual.len() - 1]
        ),
    );
    Ok(table)
}

/// Adds a row, and returns each placement's share of attempts that were made again.
fn point(
    rig: &Rig,
    stage: &Stage,
    table: &mut Table,
    what: &str,
    compute: Duration,
) -> Result<[f64; 3]> {
    rig.progress(what);
    let mut operator = stage.server.connect()?;
    let [reads, writes] = [
        stage.chains.chase(2, compute),
        stage.chains.visit(2, compute),
    ]
    .map(Tallied::new);
    let written_before = stage.chains.visits(&mut operator)?;
    let all = take_few_turns(rig, PLACEMENTS, |placement, length| {
        let (mix, before) = (
            vec![(0.5, reads.clone()), (0.5, writes.clone())],
            conflicts(&mut operator)?,
        );
        let mut run = (stage.callers).run(placement, IN_FLIGHT, &[Phase { mix, length }])?;
        run.counts.aborted += conflicts(&mut operator)? - before;
        Ok(run)
    })?;
    let (written, made) = (
        stage.chains.visits(&mut operator)? - written_before,
        writes.finished(),
    );
    ensure!(written == made, "{made} calls left {written} writes");
    let shares = all
        .each_ref()
        .map(|it| it.median(|run| run.counts.abort_share()));
    let cells =
        (all.iter().zip(shares)).map(|(it, share)| format!("{}, {}", it.rate(), percent(share)));
    table.add(what, cells.chain([all[2].on_client()]), None);
    Ok(shares)
}

/// The attempts that the server has run again.
fn conflicts(operator: &mut Client) -> Result<u64> {
    let usage = operator.command(("TENANT", "USAGE", "default"))?;
    let conflicts = usage.field("conflicts").and_then(|it| it.as_integer());
    Ok(conflicts.context("TENANT USAGE gives no conflicts")? as u64)
}
