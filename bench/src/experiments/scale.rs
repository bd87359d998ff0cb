//! Ten times the keys: what an operation then costs, and how long one waits while the index grows.

use anyhow::Result;
use hither_launch::Server;
use hither_load::{
    Generator, Plan, Until,
    workloads::{Access, Dataset, Fill, Records},
};

use crate::{
    Check, Table,
    contest::{Contender, interleave},
    figures::{count, time},
    rig::Rig,
};

/// Moving five million keys at once, at even 10 ns each, would take more than twice this.
const LONGEST_WAIT_MS: f64 = 20.0;

pub fn measure(rig: &Rig) -> Result<Table> {
    let sizes = [rig.settings.keys, rig.settings.keys * 10];
    let (small, large) = (rig.both()?, rig.both()?);
    let mut worst_ns = [0.0; 2];
    for side in 0..2 {
        fill(rig, &small[side], sizes[0])?;
        worst_ns[side] = fill(rig, &large[side], sizes[1])?;
    }

    let [few, many] = sizes.map(count);
    let caption = format!(
        "Server CPU time per operation with {few} keys, then with {many}. The result is Hither's second over its first."
    );
    let mut table = Table::new(caption, &["", "Hither", "Valkey"]);
    for (what, writes) in [("`GET`, pipeline 32", 0), ("`SET`, pipeline 32", 100)] {
        rig.progress(what);
        let records = |keys| {
            anyhow::Ok(Records::new(
                Dataset::new(keys, 0.0)?,
                writes,
                Access::Plain,
            ))
        };
        let (few, many) = (records(sizes[0])?, records(sizes[1])?);
        let pairs = [
            (&small[0], &few),
            (&large[0], &many),
            (&small[1], &few),
            (&large[1], &many),
        ];
        let contenders =
            pairs.map(|(server, records)| Contender::new(server, records, &rig.plan(32)));
        let costs = interleave(rig, contenders)?.map(|it| it.cpu_ns);
        let cells = costs
            .chunks(2)
            .map(|it| format!("{}, then {}", time(it[0]), time(it[1])));
        table.add(
            what,
            cells,
            Some(Check::at_most(1.5, "x", costs[1] / costs[0])),
        );
    }
    let check = Check::at_most(LONGEST_WAIT_MS, " ms", worst_ns[0] / 1e6);
    table.add(
        &format!("The slowest of {many} inserts"),
        worst_ns.map(time),
        Some(check),
    );
    Ok(table)
}

/// Inserts this many keys, and returns the longest that any insert waited.
fn fill(rig: &Rig, server: &Server, keys: u32) -> Result<f64> {
    rig.progress(&format!("inserting {} keys", count(keys)));
    // Few requests are under way, so that a long wait is a pause of the server and not a queue.
    let plan = Plan {
        connections: 4,
        ..rig.plan(32)
    };
    let mut generator = Generator::connect(&[server.options()], &plan)?;
    let report = generator.run(
        &Fill::new(&Dataset::new(keys, 0.0)?),
        Until::Sent(keys.into()),
    )?;
    Ok(report.latency(100.0).as_nanos() as f64)
}
