//! `SET` with a log, under each policy.

use anyhow::Result;
use hither_load::workloads::{Access, Dataset, Records};

use super::{Homes, Snapshots, settle};
use crate::{
    Check, Table,
    contest::{Contender, Sample, take_few_turns},
    figures::{count, rate, time},
    rig::Rig,
};

pub fn measure(rig: &Rig) -> Result<Table> {
    let set = Records::new(Dataset::new(rig.settings.keys, 0.0)?, 100, Access::Plain);
    let caption = format!(
        "`SET` on {} keys, with snapshots as they fall due: throughput, and p99. The result is Hither's throughput over Valkey's.",
        count(rig.settings.keys)
    );
    let mut table = Table::new(caption, &["", "Hither", "Valkey"]);
    for (policy, times, stretch) in [("everysec", 1.5, 5), ("always", 1.0, 2)] {
        let homes = Homes::new(rig, policy, Snapshots::Automatic)?;
        let servers = homes.start_filled(rig, rig.settings.keys)?;
        for pipeline in [32, 1] {
            let what = format!("`{policy}`, pipeline {pipeline}");
            rig.progress(&what);
            let contenders = servers
                .iter()
                .map(|it| Contender::new(it, &set, &rig.plan(pipeline)));
            let mut contenders = contenders.collect::<Result<Vec<_>>>()?;
            // A turn must be long enough to meet the syncs that it causes.
            let rounds = take_few_turns(rig, 2, |side, length| {
                let sample = contenders[side].measure(stretch * length)?;
                settle(&servers[side]).map(|()| sample)
            })?;
            let [hither, valkey] = [0, 1].map(|side| Sample::median(&rounds[side]));
            let cells = [hither, valkey]
                .map(|it| format!("{}, {}", rate(it.ops_per_second), time(it.p99_ns)));
            let check = Check::at_least(times, "x", hither.ops_per_second / valkey.ops_per_second);
            table.add(&what, cells, Some(check));
        }
    }
    Ok(table)
}
