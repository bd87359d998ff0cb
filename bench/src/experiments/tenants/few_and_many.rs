//! What many tenants cost, against few.

use anyhow::Result;
use hither_load::Plan;

use super::{ACCESSES, FEW_TENANTS, Population, TENANT_SKEW};
use crate::{
    Check, Table,
    contest::{Sample, interleave},
    figures::{count, ratio},
    rig::Rig,
};

pub fn measure(rig: &Rig) -> Result<Table> {
    let few = Population::new(rig, rig.hither()?, Some(FEW_TENANTS))?;
    let many = Population::new(rig, rig.hither()?, Some(rig.settings.tenants))?;
    let valkey = Population::new(rig, rig.valkey()?, None)?;
    // Each tenant needs a socket of its own, and many sockets cost the kernel more than few. The second
    // side is the control that tells that cost from the cost of the tenants themselves.
    let sides = [
        (&few, 0),
        (&few, rig.settings.tenants as usize),
        (&many, 0),
        (&valkey, 0),
    ];
    let mut table = empty_table(rig);
    let mut kept = Vec::new();
    for (name, access) in ACCESSES {
        for pipeline in [32, 1] {
            let what = format!("{name}, pipeline {pipeline}");
            rig.progress(&what);
            let plan = |least_sockets| Plan {
                tenant_skew: TENANT_SKEW,
                least_sockets,
                ..rig.plan(pipeline)
            };
            let contenders = sides.map(|(it, sockets)| it.contender(access, &plan(sockets)));
            let samples @ [few, control, many, _] = interleave(rig, contenders)?;
            let against =
                |it: Sample| (many.ops_per_second / it.ops_per_second).min(it.cpu_ns / many.cpu_ns);
            let cells = samples.map(Sample::cost).into_iter();
            let check = Check::at_least(0.75, "x", against(few));
            table.add(&what, cells.chain([ratio(against(control))]), Some(check));
            kept.push(ratio(against(few)));
        }
    }
    table.paper(
        "Splinter, figure 8",
        "through functions, 1,024 tenants get 0.83x the throughput of 8 (3.3 against 4.0 M/s), without sockets",
        format!("{} at pipeline 32, and {} at pipeline 1", kept[2], kept[3]),
    );
    Ok(table)
}

fn empty_table(rig: &Rig) -> Table {
    let caption = format!(
        "YCSB-B on {} records in all: server CPU time per operation, and throughput. The result is the \
         throughput of many tenants over that of few, by the clock or by CPU time, whichever is lower. \
         \"Equal sockets\" is the same against few tenants with as many sockets as the many have.",
        count(rig.settings.keys)
    );
    let number = count(rig.settings.tenants);
    let header = [
        "",
        &format!("{FEW_TENANTS} tenants"),
        &format!("The same on {number} sockets"),
        &format!("{number} tenants"),
        "Valkey, no tenants",
        "Equal sockets",
    ];
    Table::new(caption, &header)
}
