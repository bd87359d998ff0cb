//! Small functions, against the same in Valkey's Lua.

use anyhow::Result;
use hither_load::workloads::{Access, Aggregate, Call, Dataset, Records};

use crate::{
    Check, Table,
    contest::Duel,
    figures::{count, time},
    rig::Rig,
};

pub fn measure(rig: &Rig) -> Result<Table> {
    let dataset = Dataset::new(rig.settings.keys, 0.0)?;
    let mut duel = Duel::new(
        rig,
        &format!("{} records, chosen evenly", count(rig.settings.keys)),
    )?;

    let get1 = Records::new(dataset.clone(), 0, Access::Get1);
    duel.prepare(&get1)?;
    duel.compare("`FCALL noop`", &Call::noop(), 32, None)?;
    duel.compare("`FCALL get1`", &get1, 32, Some(4.5))?;

    let get = Records::new(dataset.clone(), 0, Access::Plain);
    let [called, plain] = duel.measure_hither([&get1, &get], &rig.plan(32))?;
    let check = Check::at_most(150.0, " ns", called.cpu_ns - plain.cpu_ns);
    let cells = [
        format!("{} against {}", time(called.cpu_ns), time(plain.cpu_ns)),
        String::new(),
    ];
    duel.table
        .add("What `get1` adds to a `GET`", cells, Some(check));

    let aggregate = Aggregate::new(dataset, 4)?;
    duel.prepare(&aggregate)?;
    duel.compare("`FCALL aggregate` of 4", &aggregate, 32, Some(8.0))?;
    Ok(duel.table)
}
