//! Single operations from Python, beside LMDB, Valkey through redis-py, and Plasma.

use anyhow::Result;

use crate::{
    Check, Table,
    figures::{count, time},
    rig::Rig,
    script,
};

pub fn measure(rig: &Rig) -> Result<Table> {
    let figures = script::run_beside_valkey(rig, "operations.py", &[])?;
    let row = |operation: &str| -> Result<[f64; 4]> {
        let [hither, lmdb, valkey, plasma] = ["hither", "lmdb", "valkey", "plasma"]
            .map(|store| figures.median(&format!("{operation} {store}")));
        Ok([hither?, lmdb?, valkey?, plasma?])
    };
    let mut table = Table::new(
        "The time that one Python process takes for each operation.",
        &["", "Hither, attached", "LMDB", "redis-py", "Plasma"],
    );
    for (operation, what) in [("put", "Put of 1 KiB"), ("get", "Get of 1 KiB")] {
        let times_ns = row(operation)?;
        for (peer, column, least) in [("LMDB", 1, 1.0), ("redis-py", 2, 50.0)] {
            let check = Check::at_least(least, "x", times_ns[column] / times_ns[0]);
            let what = format!("{what}, against {peer}");
            table.add(&what, times_ns.map(time), Some(check));
        }
    }

    let mut times_ns = row("put_array")?;
    times_ns[3] = times_ns[3].min(figures.median("put_array plasma_raw")?);
    let check = Check::at_least(2.0, "x", times_ns[3] / times_ns[0]);
    let what = "Put of a 10 MiB array, against Plasma";
    table.add(what, times_ns.map(time), Some(check));

    let is_quick = |time_ns: f64| Some(Check::at_most(10.0, " µs", time_ns / 1e3));
    let times_ns = row("get_array")?;
    table.add("Get of it", times_ns.map(time), is_quick(times_ns[0]));
    let huge = format!("Get of {} B", count(rig.settings.object_bytes as f64));
    for (what, name) in [
        ("Get of it in a dictionary", "get_nested hither"),
        (&huge, "get_huge hither"),
    ] {
        let time_ns = figures.median(name)?;
        let cells = [time(time_ns), String::new(), String::new(), String::new()];
        table.add(what, cells, is_quick(time_ns));
    }
    Ok(table)
}
