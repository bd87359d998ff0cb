//! The memory that a key takes.

use anyhow::Result;
use hither_launch::Server;
use hither_load::{
    Workload,
    workloads::{Access, Dataset, Records},
};

use crate::{Check, Table, figures::count, rig::Rig};

pub fn measure(rig: &Rig) -> Result<Table> {
    let [hither, valkey] = [
        footprint(rig, rig.hither()?)?,
        footprint(rig, rig.lean_valkey().start()?)?,
    ];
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
    let check = Check::at_most(1.0, "x", hither.key_bytes / valkey.key_bytes);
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

fn footprint(rig: &Rig, server: Server) -> Result<Footprint> {
    rig.progress("loading data");
    let keys = rig.settings.keys;
    let empty_bytes = server.resident_bytes()? as f64;
    Records::new(Dataset::new(keys, 0.0)?, 0, Access::Plain).prepare(&mut server.connect()?)?;
    // Both servers go on working for a moment: one finishes a rehash, the other makes huge pages.
    std::thread::sleep(rig.settings.seconds * rig.settings.rounds);
    let key_bytes = (server.resident_bytes()? as f64 - empty_bytes) / f64::from(keys);
    Ok(Footprint {
        empty_bytes,
        key_bytes,
    })
}
