//! `GET` and `SET`.

use anyhow::Result;
use hither_load::{
    Plan,
    workloads::{Access, Dataset, Records},
};

use crate::{
    Check, Table,
    contest::Duel,
    figures::{count, time},
    rig::Rig,
};

pub fn measure(rig: &Rig) -> Result<Table> {
    let dataset = Dataset::new(rig.settings.keys, 0.0)?;
    let [get, set] = [0, 100].map(|writes| Records::new(dataset.clone(), writes, Access::Plain));
    let mut duel = Duel::new(
        rig,
        &format!("{} keys, chosen evenly", count(rig.settings.keys)),
    )?;
    duel.prepare(&get)?;
    duel.compare("`GET`", &get, 32, Some(3.0))?;
    duel.compare("`SET`", &set, 32, Some(3.5))?;
    duel.compare("`GET`", &get, 1, Some(1.25))?;

    // This client sleeps while it waits, as an application does.
    let lone = Plan {
        connections: 1,
        spin: false,
        ..rig.plan(1)
    };
    let what = "A lone client's median round trip";
    let [hither, valkey] = duel.measure(what, &get, &lone)?.map(|it| it.p50_ns);
    let check = Check::at_least(1.0, "x", valkey / hither);
    duel.table
        .add(what, [hither, valkey].map(time), Some(check));
    Ok(duel.table)
}
