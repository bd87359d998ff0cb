//! Small functions, against the same in Valkey's Lua.

use anyhow::Result;
use hither_load::workloads::{Access, Aggregate, Call, Dataset, Records};

use crate::{Table, contest::Duel, figures::count, rig::Rig};

pub fn measure(rig: &Rig) -> Result<Table> {
    let dataset = Dataset::new(rig.settings.keys, 0.0)?;
    let mut duel = Duel::new(
        rig,
        &format!("{} records, chosen evenly", count(rig.settings.keys)),
    )?;

    let get1 = Records::new(dataset.clone(), 0, Access::Get1);
    duel.prepare(&get1)?;
    duel.compare("`FCALL noop`", &Call::noop(), 32, None)?;
    duel.compare("`FCALL get1`", &get1, 32, Some(3.0))?;

    let aggregate = Aggregate::new(dataset, 4)?;
    duel.prepare(&aggregate)?;
    duel.compare("`FCALL aggregate` of 4", &aggregate, 32, Some(4.5))?;
    Ok(duel.table)
}
