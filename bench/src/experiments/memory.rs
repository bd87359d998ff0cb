//! The memory that a key takes.

use anyhow::Result;
use hither_launch::Server;
use hither_load::{
    Workload,
    workloads::{Access, Dataset, Records},
};

use crate::{Check, Table, figures::count, rig::Rig};

pub fn measure(rig: &Rig) -> Result<Table> {
    let [hither, valkey] = footprints(rig, [rig.hither()?, rig.lean_valkey().start()?])?;
    let keys = count(rig.settings.keys);
    let caption = format!(
        "Resident memory with {keys} keys of 30 B and values of 100 B. The result is Hither's over Valkey's."
    );
    let mut table = Table::new(caption, &["", "Hither", "Valkey"]);
    let mebibytes = |bytes: f64| format!("{:.1} MiB", bytes / f64::from(1 << 20));
    table.add(
        "The empty server",
        [hither.empty_bytes, valkey.empty_bytes].map(mebibytes),
        None,
    );
    let each = [hither.key_bytes, valkey.key_bytes];
    let check = Check::at_most(0.92, "x", hither.key_bytes / valkey.key_bytes);
    table.add(
        "Each key",
        each.map(|bytes| format!("{bytes:.1} B")),
        Some(check),
    );
    Ok(table)
}

struct Footprint {
    empty_bytes: f64,
    key_bytes: f64,
}

fn footprints(rig: &Rig, servers: [Server; 2]) -> Result<[Footprint; 2]> {
    rig.progress("loading data");
    let keys = rig.settings.keys;
    let empty = [servers[0].resident_bytes()?, servers[1].resident_bytes()?];
    let records = Records::new(Dataset::new(keys, 0.0)?, 0, Access::Plain);
    for server in &servers {
        records.prepare(&mut server.connect()?)?;
    }
    rig.let_servers_settle();
    let full = [servers[0].resident_bytes()?, servers[1].resident_bytes()?];
    Ok([0, 1].map(|side| Footprint {
        empty_bytes: empty[side] as f64,
        key_bytes: (full[side] as f64 - empty[side] as f64) / f64::from(keys),
    }))
}
