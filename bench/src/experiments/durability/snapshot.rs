//! What a snapshot costs a server that is being written to: memory, and latency.

use std::{thread, time::Duration};

use anyhow::{Result, anyhow};
use hither_launch::Server;
use hither_load::{
    Plan,
    workloads::{Access, Dataset, Records},
};

use super::{Homes, POLL, Snapshots, figure, is_snapshotting, settle};
use crate::{
    Check, Table,
    contest::{Contender, take_few_turns},
    figures::{count, median, time},
    rig::Rig,
};

/// About a third of what either server takes without pipelining.
const OPEN_LOOP_RATE: f64 = 30_000.0;

/// One turn's p99, and the most memory that was held in it.
struct Turn {
    p99_ns: f64,
    peak_bytes: f64,
}

pub fn measure(rig: &Rig) -> Result<Table> {
    let set = Records::new(Dataset::new(rig.settings.keys, 0.0)?, 100, Access::Plain);
    let caption = format!(
        "`SET` on {} keys under `everysec`: without snapshots, then with one after another. The result is Hither's second over its first.",
        count(rig.settings.keys)
    );
    let mut table = Table::new(caption, &["", "Hither", "Valkey"]);
    let homes = Homes::new(rig, "everysec", Snapshots::OnRequest)?;
    let servers = homes.start_filled(rig, rig.settings.keys)?;
    let at_rest = [servers[0].resident_bytes()?, servers[1].resident_bytes()?].map(|it| it as f64);
    let open_loop = Plan {
        rate: Some(OPEN_LOOP_RATE),
        ..rig.plan(1)
    };
    let mut peaks = [0.0f64; 2];
    for (what, plan) in [
        ("p99 in an open loop at 30 k/s", open_loop),
        ("p99 at full load, pipeline 32", rig.plan(32)),
    ] {
        rig.progress(what);
        let contenders = servers.iter().map(|it| Contender::new(it, &set, &plan));
        let mut contenders = contenders.collect::<Result<Vec<_>>>()?;
        let rounds = take_few_turns(rig, 4, |side, length| {
            take_turn(
                &servers[side / 2],
                &mut contenders[side / 2],
                side % 2 == 1,
                length * 5 / 2,
            )
        })?;
        let p99 = |side: usize| median(rounds[side].iter().map(|it| it.p99_ns));
        let cells = [0, 2].map(|side| format!("{}, then {}", time(p99(side)), time(p99(side + 1))));
        table.add(what, cells, Some(Check::at_most(2.0, "x", p99(1) / p99(0))));
        for (server, peak) in peaks.iter_mut().enumerate() {
            *peak = (rounds[2 * server + 1].iter()).fold(*peak, |peak, it| peak.max(it.peak_bytes));
        }
    }
    let mebibytes = |bytes: f64| format!("{:.0} MiB", bytes / f64::from(1 << 20));
    let cells =
        [0, 1].map(|it| format!("{}, then {}", mebibytes(at_rest[it]), mebibytes(peaks[it])));
    table.add(
        "Memory at rest, then at its peak",
        cells,
        Some(Check::at_most(1.2, "x", peaks[0] / at_rest[0])),
    );
    Ok(table)
}

/// The server is asked the same questions with and without snapshots, since they too add latency.
fn take_turn(
    server: &Server,
    contender: &mut Contender,
    snapshots: bool,
    length: Duration,
) -> Result<Turn> {
    let (mut client, mut peak_bytes) = (server.connect()?, 0);
    let sample = thread::scope(|scope| {
        let load = scope.spawn(|| contender.measure(length));
        while !load.is_finished() {
            if !is_snapshotting(&mut client)? && snapshots {
                client.command("BGREWRITEAOF")?;
            }
            peak_bytes = peak_bytes.max(server.resident_bytes()?);
            thread::sleep(POLL);
        }
        load.join().map_err(|_| anyhow!("the load panicked"))?
    })?;
    settle(server)?;
    // Valkey's child holds the pages that were written to after the fork, and reports how many.
    let peak_bytes = (peak_bytes + figure(&mut client, "aof_last_cow_size")?) as f64;
    Ok(Turn {
        p99_ns: sample.p99_ns,
        peak_bytes,
    })
}
