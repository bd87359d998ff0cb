//! The time from starting a server until it answers with all its keys.

use std::{thread, time::Instant};

use anyhow::{Result, anyhow, ensure};
use hither_launch::Launch;

use super::{Homes, Snapshots, fill, settle};
use crate::{Check, Table, figures::count, rig::Rig};

pub fn measure(rig: &Rig) -> Result<Table> {
    let caption = "From the start of the process until it serves, on all cores, with the files in the kernel's cache. \
        The result is Valkey's time over Hither's.";
    let mut table = Table::new(caption, &["", "Hither", "Valkey"]);
    for (keys, source) in [
        (10 * rig.settings.keys, "snapshot"),
        (rig.settings.keys, "log"),
    ] {
        let homes = Homes::new(rig, "everysec", Snapshots::OnRequest)?;
        rig.progress("loading data");
        // Nothing is measured yet, so both are filled at once.
        thread::scope(|scope| {
            let leaving = homes.launches.each_ref().map(|launch| {
                let launch = launch.clone().cores(&rig.cores);
                scope.spawn(move || leave_files(&launch, keys, source == "snapshot"))
            });
            (leaving.into_iter())
                .try_for_each(|it| it.join().map_err(|_| anyhow!("the load panicked"))?)
        })?;
        let what = format!("{} keys in a {source}", count(keys));
        rig.progress(&what);
        let restart = |side: usize| {
            let started = Instant::now();
            let server = homes.launches[side].clone().cores(&rig.cores).start()?;
            let found: u32 = server.connect()?.query("DBSIZE")?;
            // Settling has added one.
            ensure!(found == keys + 1, "{found} keys came back, and not {keys}");
            Ok(started.elapsed().as_secs_f64())
        };
        let [hither, valkey] = [restart(0)?, restart(1)?];
        let check = Check::at_least(1.5, "x", valkey / hither);
        table.add(
            &what,
            [hither, valkey].map(|it| format!("{it:.2} s")),
            Some(check),
        );
    }
    Ok(table)
}

fn leave_files(launch: &Launch, keys: u32, as_snapshot: bool) -> Result<()> {
    let mut server = launch.start()?;
    fill(&server, keys)?;
    if as_snapshot {
        server.connect()?.command("BGREWRITEAOF")?;
        settle(&server)?;
    }
    ensure!(
        server.stop()?.success(),
        "a server did not stop in good order"
    );
    Ok(())
}
