//! More and more tenants on the same sockets (Splinter's figure 8, Shredder's 6c).

use anyhow::Result;

use super::{ACCESSES, Population, on_equal_sockets};
use crate::{
    Axis, Plot, Table,
    contest::{Sample, take_few_turns},
    figures::{count, ratio},
    rig::Rig,
};

/// Shredder's.
const PIPELINE: usize = 8;

pub fn measure(rig: &Rig) -> Result<Table> {
    let most = rig.settings.tenants;
    let mut numbers = rig.points(&[1, 8, 64, 256, most]);
    numbers.retain(|&it| it < most);
    numbers.push(most);
    let populate = |&number: &u32| Population::new(rig, rig.hither()?, Some(number));
    let populations = numbers.iter().map(populate).collect::<Result<Vec<_>>>()?;

    rig.progress("measuring");
    let plan = on_equal_sockets(rig, PIPELINE);
    let mut columns = Vec::new();
    for (_, access) in ACCESSES {
        let contenders = populations.iter().map(|it| it.contender(access, &plan));
        let mut contenders = contenders.collect::<Result<Vec<_>>>()?;
        let rounds = take_few_turns(rig, numbers.len(), |side, length| {
            contenders[side].measure(length)
        })?;
        columns.push(Vec::from_iter(rounds.iter().map(|it| Sample::median(it))));
    }

    let caption = format!(
        "YCSB-B on {} records in all and {} sockets, at pipeline {PIPELINE}: server CPU time per operation, and throughput.",
        count(rig.settings.keys),
        count(most)
    );
    let mut table = Table::new(
        caption,
        &["Tenants", "Plain", "Functions", "Functions over plain"],
    );
    let x = Axis::steps("Tenants", numbers.iter().map(|&it| count(it)));
    let mut plot = Plot::lines(
        "Throughput by the number of tenants",
        x,
        Axis::rate("Operations"),
    );
    let mut least = f64::INFINITY;
    for (index, &number) in numbers.iter().enumerate() {
        let [plain, functions] = [columns[0][index], columns[1][index]];
        plot.step("Plain", plain.ops_per_second);
        plot.step("Functions", functions.ops_per_second);
        let share = functions.ops_per_second / plain.ops_per_second;
        least = least.min(share);
        table.add(
            &count(number),
            [plain.cost(), functions.cost(), ratio(share)],
            None,
        );
    }
    table.plot(plot);
    let theirs =
        "at every number of tenants, functions keep at least 0.78x of the plain throughput";
    table.paper("Splinter, figure 8", theirs, ratio(least));
    let kept = columns[1][numbers.len() - 1].ops_per_second / columns[1][0].ops_per_second;
    let theirs =
        "on 1,024 connections, functions keep about 0.94x of their throughput with 1,024 tenants";
    table.paper(
        "Shredder, figure 6c",
        theirs,
        format!("{} of one tenant's", ratio(kept)),
    );
    Ok(table)
}
