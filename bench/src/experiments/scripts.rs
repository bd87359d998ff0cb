//! What JavaScript costs apart from its calls: many tenants' memory, and the engine after a restart.

use std::{ffi::OsStr, time::Instant};

use anyhow::{Result, ensure};
use hither_client::{Client, Options};
use hither_load::Tenants;

use super::{density, languages::JAVASCRIPT};
use crate::{
    Check, Table,
    figures::{count, median, time},
    rig::Rig,
};

const MIB: f64 = (1 << 20) as f64;
const TARGET_MIB_PER_TENANT: f64 = 0.4;
/// A restart that waited for the engine would come to about 1.
const RESTART_TARGET: f64 = 0.1;

pub fn measure(rig: &Rig) -> Result<Table> {
    let number = rig.settings.tenants.min(1000);
    let caption = format!(
        "{} tenants, each with its own JavaScript library and one key, and a restart of a server with one such library. \
         That result is the time to the first `GET` over the time to the first call.",
        count(number)
    );
    let mut table = Table::new(caption, &["", "Hither"]);
    many_tenants(rig, number, &mut table)?;
    restart(rig, &mut table)?;
    Ok(table)
}

fn many_tenants(rig: &Rig, number: u32, table: &mut Table) -> Result<()> {
    rig.progress("creating tenants");
    let server = rig.hither()?;
    let tenants = Tenants::create(&server.options(), number, ())?;
    let each = || tenants.logins().iter().zip(tenants.names());
    each().try_for_each(|(login, name)| settle_in(&mut connect(login)?, name))?;
    let idle_mib = server.resident_bytes()? as f64 / MIB;
    table.add(
        "The whole server, before any call",
        [format!("{idle_mib:.0} MiB")],
        None,
    );
    for what in [
        "Median round trip of each tenant's first call",
        "The same, of its second",
    ] {
        rig.progress(what);
        let times = each().map(|(login, name)| call(&mut connect(login)?, name));
        table.add(
            what,
            [time(median(times.collect::<Result<Vec<_>>>()?))],
            None,
        );
    }
    let busy_mib = server.resident_bytes()? as f64 / MIB;
    let check = Check::at_most(TARGET_MIB_PER_TENANT * f64::from(number), " MiB", busy_mib);
    table.add(
        "The whole server, with an instance for each",
        [format!("{busy_mib:.0} MiB")],
        Some(check),
    );
    Ok(())
}

fn restart(rig: &Rig, table: &mut Table) -> Result<()> {
    rig.progress("restarting");
    let [data, engine] = [tempfile::tempdir()?, tempfile::tempdir()?];
    let durable = rig
        .on_one_core(rig.launch_hither())
        .args([OsStr::new("--dir"), data.path().as_os_str()]);
    let cached = durable
        .clone()
        .args([OsStr::new("--engine-cache"), engine.path().as_os_str()]);
    let mut server = cached.start()?;
    settle_in(&mut connect(&server.options())?, "default")?;
    server.stop()?;

    let [plain, with_cache] = [durable, cached].map(|launch| {
        let started = Instant::now();
        let mut server = launch.start()?;
        let mut client = connect(&server.options())?;
        ensure!(
            client.get("name")?.is_some(),
            "the key did not outlast the restart"
        );
        let get_ns = started.elapsed().as_nanos() as f64;
        call(&mut client, "default")?;
        let call_ns = started.elapsed().as_nanos() as f64;
        server.stop()?;
        anyhow::Ok((get_ns, call_ns))
    });
    let (get_ns, call_ns) = plain?;
    let check = Check::at_most(RESTART_TARGET, "x", get_ns / call_ns);
    table.add(
        "From a restart to the first `GET`",
        [time(get_ns)],
        Some(check),
    );
    table.add("To the first call", [time(call_ns)], None);
    table.add(
        "The same, with `--engine-cache`",
        [time(with_cache?.1)],
        None,
    );
    Ok(())
}

/// Whoever comes first waits for the engine to be compiled.
fn connect(login: &Options) -> Result<Client> {
    Ok(login.clone().timeout(None).connect()?)
}

fn settle_in(client: &mut Client, name: &str) -> Result<()> {
    client.function_load(format!("{JAVASCRIPT}// {name}\n"))?;
    Ok(client.set("name", name)?)
}

/// Has the tenant's functions read and write, and returns the round trip of the first in nanoseconds.
fn call(client: &mut Client, name: &str) -> Result<f64> {
    let round_trip_ns = density::call(client, name)?;
    client.fcall("hit", "counter", (100, 60_000))?;
    Ok(round_trip_ns)
}
