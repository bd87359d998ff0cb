//! Servers on one core and load on another, set up alike for every experiment.

use anyhow::Result;
use hither_launch::{Launch, Server};
use hither_load::Plan;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::Settings;

/// Turns off the bookkeeping that Valkey does for each command, and lets it prefetch a whole pipeline.
const VALKEY_FLAGS: &str = "--latency-tracking no --commandlog-execution-slower-than -1 \
    --commandlog-request-larger-than -1 --commandlog-reply-larger-than -1 --prefetch-batch-max-size 32";

/// The surroundings of one experiment. The thread that makes it becomes the load's, on the load's core.
pub struct Rig<'a> {
    pub settings: &'a Settings,
    name: &'static str,
    /// The server's core, then the load's if there is a second.
    pub cores: Vec<usize>,
    /// That of a second worker, which is the load's too unless there is a third.
    second_core: usize,
}

impl<'a> Rig<'a> {
    pub fn new(settings: &'a Settings, name: &'static str) -> Result<Self> {
        let allowed = sched_getaffinity(None)?;
        let allowed: Vec<_> = (0..CpuSet::MAX_CPU)
            .filter(|&core| allowed.is_set(core))
            .collect();
        // Two threads of one physical core are numbered next to each other or half the count apart, so
        // the first and the last are not such a pair unless there is no other core.
        let mut cores = vec![allowed[0], allowed[allowed.len() - 1]];
        cores.dedup();
        pin(&cores[cores.len() - 1..])?;
        Ok(Self {
            settings,
            name,
            cores,
            second_core: *allowed.get(1).unwrap_or(&allowed[0]),
        })
    }

    /// The core of the load.
    pub fn load_core(&self) -> usize {
        self.cores[self.cores.len() - 1]
    }

    /// The points of a sweep: all in a full run, and otherwise every other one and the last.
    pub fn points<T: Clone>(&self, all: &[T]) -> Vec<T> {
        let is_kept =
            |index: usize| self.settings.full || index.is_multiple_of(2) || index + 1 == all.len();
        let kept = (0..all.len()).filter(|&index| is_kept(index));
        kept.map(|index| all[index].clone()).collect()
    }

    /// After a load, servers go on working for a moment: they finish a rehash, free old nodes or make huge pages.
    pub fn let_servers_settle(&self) {
        std::thread::sleep(self.settings.seconds * self.settings.rounds * 5 / 2);
    }

    /// Says what is under way.
    pub fn progress(&self, what: &str) {
        eprintln!("  {}: {what}", self.name);
    }

    /// Hither, ready for tenants but not yet given cores or workers.
    pub fn launch_hither(&self) -> Launch {
        Launch::hither(&self.settings.hither).password(format!("{:032x}", fastrand::u128(..)))
    }

    /// This Hither with one worker, on the server's core.
    pub fn on_one_core(&self, hither: Launch) -> Launch {
        hither.args(["--workers", "1"]).cores(&self.cores[..1])
    }

    /// This Hither with two workers, on a core each.
    pub fn on_two_cores(&self, hither: Launch) -> Launch {
        let cores = [self.cores[0], self.second_core];
        hither.args(["--workers", "2", "--pin"]).cores(&cores)
    }

    /// [`Self::plan`] for such a server. Without a core of its own, the load sleeps and moves between theirs.
    pub fn plan_beside_two_workers(&self, pipeline: usize) -> Result<Plan> {
        let spin = self.second_core != self.load_core();
        if !spin {
            pin(&self.cores)?;
        }
        Ok(Plan {
            spin,
            ..self.plan(pipeline)
        })
    }

    /// A sentence on that, for a caption.
    pub fn where_load_runs(&self) -> &'static str {
        match self.second_core == self.load_core() {
            true => "The load shares the two workers' cores, and takes time from them.",
            false => "The load has a third core.",
        }
    }

    /// The usual Hither, started.
    pub fn hither(&self) -> Result<Server> {
        Ok(self.on_one_core(self.launch_hither()).start()?)
    }

    /// Valkey at its smallest, on the server's core.
    pub fn lean_valkey(&self) -> Launch {
        Launch::valkey()
            .args(VALKEY_FLAGS.split_whitespace())
            .cores(&self.cores[..1])
    }

    /// Valkey at its fastest, which is with huge pages such as Hither has. It turns them off by default.
    pub fn fast_valkey(&self) -> Launch {
        let launch = self.lean_valkey().args(["--disable-thp", "no"]);
        launch.env("JE_MALLOC_CONF", "thp:always")
    }

    /// The usual Valkey, started.
    pub fn valkey(&self) -> Result<Server> {
        Ok(self.fast_valkey().start()?)
    }

    /// Hither, then Valkey.
    pub fn both(&self) -> Result<[Server; 2]> {
        Ok([self.hither()?, self.valkey()?])
    }

    /// A closed loop of 50 connections. The load never sleeps if it has a core of its own, so the
    /// server does not pay for waking it.
    pub fn plan(&self, pipeline: usize) -> Plan {
        Plan {
            connections: 50,
            pipeline,
            spin: self.cores.len() > 1,
            ..Plan::default()
        }
    }
}

/// Keeps this thread, and those that it starts, on these cores.
pub fn pin(cores: &[usize]) -> Result<()> {
    let mut set = CpuSet::new();
    cores.iter().for_each(|&core| set.set(core));
    Ok(sched_setaffinity(None, &set)?)
}
