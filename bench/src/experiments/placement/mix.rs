//! A cheap function and a heavy one at once.

use anyhow::{Context, Result};
use hither_client::{Client, Placement};
use hither_load::placed::Phase;

use super::{HEAVY, IN_FLIGHT, PLACEMENTS, Stage, percent, take_turns};
use crate::{Check, Table, rig::Rig};

const CHEAP_SHARE: f64 = 0.95;

pub fn measure(rig: &Rig) -> Result<Table> {
    let stage = Stage::new(rig, rig.settings.keys)?;
    let (cheap, heavy) = (stage.chains.walk(4), stage.chains.chase(2, HEAVY));
    let mut operator = stage.server.connect()?;
    let mut adaptive_calls = [[0; 2]; 2];
    let [server, client, adaptive] = take_turns(rig, PLACEMENTS, |placement, length| {
        let mix = vec![
            (CHEAP_SHARE, cheap.clone()),
            (1.0 - CHEAP_SHARE, heavy.clone()),
        ];
        let mut places = || {
            anyhow::Ok([
                places(&mut operator, "walk")?,
                places(&mut operator, "chase")?,
            ])
        };
        let before = places()?;
        let run = (stage.callers).run(placement, IN_FLIGHT, &[Phase { mix, length }])?;
        if placement == Placement::Adaptive {
            let totals = adaptive_calls.as_flattened_mut().iter_mut();
            for ((total, before), after) in totals.zip(before.concat()).zip(places()?.concat()) {
                *total += after - before;
            }
        }
        Ok(run)
    })?;

    let caption = format!(
        "Calls finished: {} of 4 reads, and the rest of 2 reads and {} µs of computing. The first two \
         results are adaptive placement over that one.",
        percent(CHEAP_SHARE).replace(".0", ""),
        HEAVY.as_micros()
    );
    let mut table = Table::new(caption, &["", "Measured"]);
    for (what, fixed) in [("Server", server), ("Client", client)] {
        let check = Check::at_least(1.0, "x", adaptive.per_second() / fixed.per_second());
        table.add(what, [fixed.rate()], Some(check));
    }
    table.add("Adaptive", [adaptive.rate()], None);
    let [cheap, heavy] =
        adaptive_calls.map(|[server, client]| server as f64 / (server + client).max(1) as f64);
    let check = Check::at_least(99.0, "%", cheap * 100.0);
    table.add(
        "Its cheap calls that stay on the server",
        [percent(cheap)],
        Some(check),
    );
    table.add(
        "Its heavy calls that stay on the server",
        [percent(heavy)],
        None,
    );
    Ok(table)
}

/// How many calls of a function have finished on the server, and how many on clients.
fn places(operator: &mut Client, function: &str) -> Result<[i64; 2]> {
    let stats = operator.command(["PLACEMENT", "STATS"])?;
    let functions = stats.field("functions").context("no counts of functions")?;
    let Some(counts) = functions.field(function) else {
        return Ok([0; 2]);
    };
    let count = |name| {
        counts
            .field(name)
            .and_then(|it| it.as_integer())
            .context(name)
    };
    Ok([count("on_server")?, count("on_client")?])
}
