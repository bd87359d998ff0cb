//! Servers that keep their data on disk: Hither's journal beside Valkey's append-only file.

pub mod fsync;
pub mod restart;
pub mod snapshot;

use std::{thread, time::Duration};

use anyhow::{Context, Result};
use hither_client::Client;
use hither_launch::{Launch, Server};
use hither_load::{
    Generator, Plan, Until,
    workloads::{Dataset, Fill},
};
use tempfile::TempDir;

use crate::rig::Rig;

const POLL: Duration = Duration::from_millis(20);

/// Whether a server shortens its log by itself.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Snapshots {
    /// Both start at 64 MiB, and whenever the log is as large as the last snapshot.
    Automatic,
    OnRequest,
}

/// How to start Hither and then Valkey, again and again, each in a directory of its own.
struct Homes {
    launches: [Launch; 2],
    _directories: [TempDir; 2],
}

impl Homes {
    /// Beside the binary that is measured, since the temporary directory may be in memory.
    fn new(rig: &Rig, policy: &str, snapshots: Snapshots) -> Result<Self> {
        let place = rig
            .settings
            .hither
            .parent()
            .context("--hither names no file")?;
        let [ours, theirs] = [(); 2].map(|()| tempfile::tempdir_in(place));
        let directories = [ours?, theirs?];
        let (after, percentage) = match snapshots {
            Snapshots::Automatic => ("64mb", "100"),
            Snapshots::OnRequest => ("1000gb", "0"),
        };
        let hither = rig
            .launch_hither()
            .args(["--fsync", policy, "--snapshot-after", after]);
        let valkey = rig
            .fast_valkey()
            .args(["--appendonly", "yes", "--appendfsync", policy]);
        let valkey = valkey.args([
            "--auto-aof-rewrite-percentage",
            percentage,
            "--rdbcompression",
            "no",
        ]);
        let in_directory = |launch: Launch, index: usize| {
            launch.args(["--dir".as_ref(), directories[index].path()])
        };
        Ok(Self {
            launches: [in_directory(hither, 0), in_directory(valkey, 1)],
            _directories: directories,
        })
    }

    /// Both on the server's core, with `keys` records each.
    fn start_filled(&self, rig: &Rig, keys: u32) -> Result<[Server; 2]> {
        rig.progress("loading data");
        let [hither, valkey] = self.launches.clone();
        let servers = [rig.on_one_core(hither).start()?, valkey.start()?];
        servers.iter().try_for_each(|it| fill(it, keys))?;
        Ok(servers)
    }
}

fn fill(server: &Server, keys: u32) -> Result<()> {
    let plan = Plan {
        connections: 8,
        pipeline: 128,
        ..Plan::default()
    };
    let mut generator = Generator::connect(&[server.options()], &plan)?;
    generator.run(
        &Fill::new(&Dataset::new(keys, 0.0)?),
        Until::Sent(keys.into()),
    )?;
    settle(server)
}

/// One figure of `INFO persistence`, which is zero if the server does not have it.
fn figure(client: &mut Client, name: &str) -> Result<u64> {
    let info: String = client.query(("INFO", "persistence"))?;
    let value = info
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
    Ok(value.map_or(Ok(0), str::parse)?)
}

fn is_snapshotting(client: &mut Client) -> Result<bool> {
    Ok(figure(client, "aof_rewrite_in_progress")? > 0)
}

/// Waits until a server has left nothing for the next one's turn on the core and the disk.
fn settle(server: &Server) -> Result<()> {
    let mut client = server.connect()?;
    client.command(("SET", "settled", 1))?;
    client.command(("WAITAOF", 1, 0, 0))?;
    while is_snapshotting(&mut client)? {
        thread::sleep(POLL);
    }
    Ok(())
}
