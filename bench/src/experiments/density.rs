//! Very many tenants, each with a library and a key, called in turn.

use std::{fs, time::Instant};

use anyhow::{Result, ensure};
use hither_client::{Client, Value};
use hither_load::{Tenants, workloads::Library};

use crate::{
    Check, Table,
    figures::{count, median, time},
    rig::Rig,
};

/// The default of `vm.max_map_count`, which this machine may have raised.
const DEFAULT_MOST_MAPPINGS: f64 = 65_530.0;

pub fn measure(rig: &Rig) -> Result<Table> {
    let (server, number) = (rig.hither()?, rig.settings.idle_tenants);
    // The operator goes first, so that what a server pays only once is not counted to the tenants.
    settle_in(&mut server.connect()?, "default")?;
    call(&mut server.connect()?, "default")?;
    let base_bytes = server.resident_bytes()? as f64;
    let caption = format!(
        "{} tenants, each with `basics` and one key. Valkey has no tenants.",
        count(number)
    );
    let mut table = Table::new(caption, &["", "Hither"]);
    let add_memory = |table: &mut Table, what: &str| {
        let each_kib = (server.resident_bytes()? as f64 - base_bytes) / f64::from(number) / 1024.0;
        table.add(
            what,
            [format!("{each_kib:.1} KiB")],
            Some(Check::at_most(100.0, " KiB", each_kib)),
        );
        anyhow::Ok(())
    };

    rig.progress("creating tenants");
    let tenants = Tenants::create(&server.options(), number, ())?;
    // One connection at a time: a socket for each, on top of the server's own files, is more than
    // many systems allow.
    let each = || tenants.logins().iter().zip(tenants.names());
    each().try_for_each(|(login, name)| settle_in(&mut login.connect()?, name))?;
    add_memory(&mut table, "Memory of an idle tenant, never called")?;

    for what in [
        "Median round trip of each tenant's first call",
        "The same, of its second",
    ] {
        rig.progress(what);
        let times = each().map(|(login, name)| call(&mut login.connect()?, name));
        table.add(
            what,
            [time(median(times.collect::<Result<Vec<_>>>()?))],
            None,
        );
    }
    add_memory(&mut table, "Memory of an idle tenant, just after the calls")?;

    let mappings = fs::read_to_string(format!("/proc/{}/maps", server.pid()))?
        .lines()
        .count() as f64;
    let check = Check::at_most(DEFAULT_MOST_MAPPINGS, "", mappings);
    table.add(
        "The server's memory mappings",
        [count(mappings)],
        Some(check),
    );
    let files = fs::read_dir(format!("/proc/{}/fd", server.pid()))?.count() as f64;
    table.add("The server's open files", [count(files)], None);
    Ok(table)
}

fn settle_in(client: &mut Client, name: &str) -> Result<()> {
    Library::BASICS.load(client)?;
    Ok(client.set("name", name)?)
}

/// Asks a function for the tenant's own key, and returns the round trip in nanoseconds.
pub fn call(client: &mut Client, name: &str) -> Result<f64> {
    let started = Instant::now();
    let reply = client.fcall("get1", "name", ())?;
    let elapsed = started.elapsed();
    ensure!(reply == Value::Bulk(name.into()), "{name} got {reply:?}");
    Ok(elapsed.as_nanos() as f64)
}
