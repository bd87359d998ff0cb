//! ASFP's Figure 6: dependent reads, then more and more computing.

use std::time::Duration;

use anyhow::Result;
use hither_load::placed::Phase;

use super::{HEAVY, IN_FLIGHT, PLACEMENTS, Rounds, Stage, take_turns};
use crate::{Check, Table, figures::count, rig::Rig};

const COMPUTE_US: [u64; 6] = [0, 2, 5, 20, 100, 1000];

pub fn measure(rig: &Rig) -> Result<Table> {
    let stage = Stage::new(rig, rig.settings.keys)?;
    let caption = format!(
        "Calls finished: dependent reads among {} records, then computing. The result is adaptive \
         placement over the better fixed one.",
        count(rig.settings.keys)
    );
    let header = [
        "",
        "Server",
        "Client",
        "Adaptive",
        "Of those, on the client",
    ];
    let mut table = Table::new(caption, &header);
    let mut point = |what: String, reads, compute, least| -> Result<()> {
        rig.progress(&what);
        let call = stage.chains.chase(reads, compute);
        let all = take_turns(rig, PLACEMENTS, |placement, length| {
            Ok((stage.callers).run(placement, IN_FLIGHT, &[Phase::of(&call, length)])?)
        })?;
        let [server, client, adaptive] = all.each_ref().map(Rounds::per_second);
        let figures = all.iter().map(Rounds::rate).chain([all[2].on_client()]);
        let check = Check::at_least(least, "x", adaptive / server.max(client));
        table.add(&what, figures, Some(check));
        Ok(())
    };
    for reads in 2..=4 {
        for compute in COMPUTE_US.map(Duration::from_micros) {
            let what = format!("{reads} reads, {} µs", compute.as_micros());
            point(what, reads, compute, 0.9)?;
        }
    }
    let what = format!("Heavy: 1 read, {} µs", HEAVY.as_micros());
    point(what, 1, HEAVY, 1.7)?;
    Ok(table)
}
