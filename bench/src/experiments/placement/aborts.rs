//! Calls that write, on fewer and fewer records. One that runs on a client is open to conflict
//! for a round trip or more.

use std::time::Duration;

use anyhow::{Result, ensure};
use hither_load::placed::Phase;

use super::{IN_FLIGHT, PLACEMENTS, Rounds, Stage, percent, take_turns};
use crate::{Table, figures::count, rig::Rig};

const COMPUTE: Duration = Duration::from_micros(50);

pub fn measure(rig: &Rig) -> Result<Table> {
    let caption = format!(
        "Calls finished, and the share of attempts that failed validation: 2 reads, {} µs of \
         computing and a write, on records chosen evenly.",
        COMPUTE.as_micros()
    );
    let header = [
        "Records",
        "Server",
        "Client",
        "Adaptive",
        "Of those, on the client",
    ];
    let mut table = Table::new(caption, &header);
    for records in rig.points(&[rig.settings.keys.min(100_000), 1000, 100, 10]) {
        rig.progress(&format!("{records} records"));
        let stage = Stage::new(rig, records)?;
        let (call, mut finished) = (stage.chains.visit(2, COMPUTE), 0);
        let all = take_turns(rig, PLACEMENTS, |placement, length| {
            let run = (stage.callers).run(placement, IN_FLIGHT, &[Phase::of(&call, length)])?;
            finished += run.counts.finished;
            Ok(run)
        })?;
        let written = stage.chains.visits(&mut stage.server.connect()?)?;
        ensure!(
            written == finished,
            "{finished} calls left {written} writes"
        );
        let cell = |rounds: &Rounds| {
            let aborted = rounds.median(|run| run.counts.abort_share());
            format!("{}, {}", rounds.rate(), percent(aborted))
        };
        let figures = all.iter().map(cell).chain([all[2].on_client()]);
        table.add(&count(records), figures, None);
    }
    Ok(table)
}
