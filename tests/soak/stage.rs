//! The server under test, and what each part of the load knows of the run.

use std::{
    path::{Path, PathBuf},
    sync::{
        OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};

pub use crate::local::fixtures::*;

pub const SNAPSHOT_AFTER_BYTES: usize = 16 * MIB;
/// A busy machine must not get a call stopped.
pub const PATIENT: &str = "CPU-LIMIT 60000";

pub struct Plan {
    pub binary: PathBuf,
    pub length: Duration,
    /// It fixes the policy of the disk and each part's choices, but not how they interleave.
    pub seed: u64,
}

impl Plan {
    pub fn fsync(&self) -> &'static str {
        ["everysec", "always"][self.seed as usize % 2]
    }

    pub fn start_server(&self, data: &Path) -> Site {
        let flags = format!(
            "--workers 2 --udp-port 0 --metrics-port 0 --snapshot-after {SNAPSHOT_AFTER_BYTES} --fsync {}",
            self.fsync()
        );
        let engine = Path::new(env!("CARGO_TARGET_TMPDIR")).join("soak-engine");
        let launch = Launch::hither(&self.binary).password(Server::PASSWORD);
        let places = [
            Path::new("--dir"),
            data,
            Path::new("--engine-cache"),
            &engine,
        ];
        Site::without_tenants(launch.args(words(&flags)).args(places))
    }
}

pub struct Stage<'a> {
    pub plan: &'a Plan,
    pub site: &'a Site,
    /// When the last part was ready.
    pub started: OnceLock<Instant>,
    pub is_over: AtomicBool,
}

impl Stage<'_> {
    /// How much of the run has passed, from 0 to 1.
    pub fn progress(&self) -> f64 {
        let elapsed = self.started.get().map_or(Duration::ZERO, Instant::elapsed);
        elapsed.div_duration_f64(self.plan.length)
    }
}

/// One part's view of the run.
pub struct Role<'a> {
    pub stage: &'a Stage<'a>,
    /// Also the name of its tenant, if it has one to itself.
    pub name: &'static str,
    /// How many steps it has begun.
    pub steps: AtomicU64,
}

impl Role<'_> {
    pub fn site(&self) -> &Site {
        self.stage.site
    }

    /// Creates this part's own tenant, and logs in as it.
    pub fn tenant(&self, options: &str) -> Client {
        tenant(&self.site().server, self.name, options)
    }

    /// Counts a step, unless the run is over.
    pub fn goes_on(&self) -> bool {
        // The parts that are not ready wait for compilers, which get only the time that is left over.
        if self.stage.started.get().is_none() {
            rest(100);
        }
        self.steps.fetch_add(1, Relaxed);
        !self.stage.is_over.load(Relaxed)
    }
}

/// What must hold once a part has ended, and again after the server is killed and started anew.
pub type Legacy = Box<dyn Fn(&Site) + Send>;

/// Waits until all that the client has written is on disk.
pub fn save(client: &mut Client) {
    let synced: (u64, u64) = client.query(("WAITAOF", 1, 0, 0)).unwrap();
    assert_eq!(synced, (1, 0));
}

/// Sleeps for a random time.
pub fn rest(most_ms: u64) {
    std::thread::sleep(Duration::from_micros(fastrand::u64(..most_ms * 1000)));
}

pub fn kill_server(site: &Site) {
    let pid = Pid::from_raw(site.server.pid() as i32).unwrap();
    kill_process(pid, Signal::KILL).unwrap();
}
