//! What the common commands cost, beside Valkey and as collections grow.

use anyhow::{Result, ensure};
use hither_client::Value;
use hither_launch::Server;
use hither_load::{
    Generator, Until,
    workloads::{
        Collections, Kind,
        Operation::{self, *},
        Shape,
    },
};

use super::{KINDS, SMALL_MEMBERS, shape};
use crate::{
    Check, Table,
    contest::take_turns,
    figures::{count, median, time},
    rig::Rig,
};

/// Each that adds comes before the one that undoes it.
const OPERATIONS: [Operation; 9] = [HSet, HGet, HGetAll, ZAdd, ZRange, LPush, LPop, SAdd, SRem];

pub fn beside_valkey(rig: &Rig) -> Result<Table> {
    let caption = format!(
        "Server CPU time per operation at pipeline 32, with {} members of each kind in all. The result is Valkey's time over Hither's.",
        count(rig.settings.keys)
    );
    let mut table = Table::new(caption, &["", "Hither", "Valkey"]);
    for (members, times) in [(SMALL_MEMBERS, 1.0), (rig.settings.keys, 0.7)] {
        let shape = shape(rig, members);
        let servers = rig.both()?;
        let costs = costs_ns(
            rig,
            &OPERATIONS,
            servers.each_ref().map(|server| (server, shape)),
        )?;
        for (operation, [hither, valkey]) in OPERATIONS.into_iter().zip(costs) {
            let alone = if is_sent_alone(operation, shape) {
                ", pipeline 1"
            } else {
                ""
            };
            let what = format!(
                "`{}`, {} members{alone}",
                operation.name(),
                count(shape.members)
            );
            let check = (operation != SRem).then(|| Check::at_least(times, "x", valkey / hither));
            table.add(&what, [hither, valkey].map(time), check);
        }
    }
    Ok(table)
}

/// The larger size is the square of the smaller, so a logarithm doubles. The members in all stay the
/// same, so that the caches help both alike.
pub fn against_size(rig: &Rig) -> Result<Table> {
    let shapes = [rig.settings.keys.isqrt(), rig.settings.keys].map(|members| shape(rig, members));
    let caption = format!(
        "Hither's CPU time per operation at pipeline 32, with {} members of each kind in all. The result is the second time over the first.",
        count(rig.settings.keys)
    );
    let header = shapes.map(|shape| format!("{} members", count(shape.members)));
    let mut table = Table::new(caption, &["", &header[0], &header[1]]);
    let operations: Vec<_> = OPERATIONS.into_iter().filter(|&it| it != HGetAll).collect();
    let servers = [rig.hither()?, rig.hither()?];
    let costs = costs_ns(
        rig,
        &operations,
        [0, 1].map(|side| (&servers[side], shapes[side])),
    )?;
    for (operation, [smaller, larger]) in operations.into_iter().zip(costs) {
        let check = Check::at_most(2.0, "x", larger / smaller);
        table.add(
            &format!("`{}`", operation.name()),
            [smaller, larger].map(time),
            Some(check),
        );
    }
    Ok(table)
}

/// For each operation, its median cost on either side.
fn costs_ns(
    rig: &Rig,
    operations: &[Operation],
    sides: [(&Server, Shape); 2],
) -> Result<Vec<[f64; 2]>> {
    rig.progress("loading data");
    let mut generators = Vec::new();
    for (server, shape) in sides {
        for kind in KINDS {
            shape.fill(kind, &mut server.connect()?)?;
        }
        generators.push(Generator::connect(&[server.options()], &rig.plan(32))?);
    }
    rig.progress("measuring");
    let rounds = take_turns(rig, 2, |side, length| {
        // A run is counted and not timed, so that the next can undo it.
        let requests = (length.as_secs_f64() * 250_000.0).ceil() as u64;
        let ((server, shape), generator) = (sides[side], &mut generators[side]);
        let cost = |&operation: &Operation| match is_sent_alone(operation, shape) {
            true => whole_hash_ns(server, shape),
            false => cpu_ns(server, requests, || {
                generator.run(&Collections::new(shape, operation), Until::Sent(requests))?;
                Ok(())
            }),
        };
        operations.iter().map(cost).collect::<Result<Vec<_>>>()
    })?;
    let of =
        |index: usize| [0, 1].map(|side| median(rounds[side].iter().map(|costs| costs[index])));
    Ok((0..operations.len()).map(of).collect())
}

/// Whether the replies to a pipeline on each connection would not fit in memory.
fn is_sent_alone(operation: Operation, shape: Shape) -> bool {
    operation == HGetAll && shape.members > SMALL_MEMBERS
}

fn whole_hash_ns(server: &Server, shape: Shape) -> Result<f64> {
    let mut client = server.connect()?;
    cpu_ns(server, 1, || {
        let reply = client.command(("HGETALL", Kind::Hash.key(0)))?;
        let is_whole = matches!(reply, Value::Map(pairs) if pairs.len() == shape.members as usize);
        ensure!(is_whole, "HGETALL did not return the whole hash");
        Ok(())
    })
}

fn cpu_ns(server: &Server, requests: u64, run: impl FnOnce() -> Result<()>) -> Result<f64> {
    let before = server.cpu_time()?;
    run()?;
    Ok(server.cpu_time()?.saturating_sub(before).as_nanos() as f64 / requests as f64)
}
