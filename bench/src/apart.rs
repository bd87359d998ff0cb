//! Each experiment runs in a process of its own, so that its hang or its crash costs no other
//! experiment, and none inherits another's memory or threads.

use std::{
    env, fs,
    path::Path,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process, set_parent_process_death_signal};

use crate::{Experiment, Settings};

const POLL: Duration = Duration::from_millis(100);
const OUTCOME_FILE: &str = "outcome.json";

/// What an experiment gave.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Outcome {
    /// Its table and the papers' results, as Markdown.
    pub text: String,
    /// The title and the SVG of each plot.
    pub plots: Vec<(String, String)>,
}

/// Runs this program again with the same flags, to measure one experiment within `limit`.
pub fn run_apart(experiment: &Experiment, limit: Duration) -> Result<Outcome> {
    // It is also the process's temporary directory, so that nothing stays behind if that is killed.
    let directory = tempfile::tempdir()?;
    let mut process = Command::new(env::current_exe()?)
        .args(["--measure", experiment.name])
        .args(env::args_os().skip(1))
        .env("TMPDIR", directory.path())
        .stdin(Stdio::null())
        .spawn()?;
    let started = Instant::now();
    let status = loop {
        if let Some(status) = process.try_wait()? {
            break status;
        }
        if started.elapsed() > limit {
            kill_family(Pid::from_child(&process));
            process.wait()?;
            bail!("it was stopped after {limit:?}; TIME_LIMIT=SECONDS allows it longer");
        }
        thread::sleep(POLL);
    };
    ensure!(status.success(), "its process ended with {status}");
    let outcome = fs::read(directory.path().join(OUTCOME_FILE))?;
    Ok(serde_json::from_slice(&outcome)?)
}

/// The other end of [`run_apart`].
pub fn measure_for_parent(experiment: &Experiment, settings: &Settings) -> Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    let table = experiment.run(settings)?;
    let plots = (table.plots.iter()).map(|plot| Ok((plot.title().to_owned(), plot.to_svg()?)));
    let outcome = Outcome {
        text: table.to_string(),
        plots: plots.collect::<Result<_>>()?,
    };
    let path = env::temp_dir().join(OUTCOME_FILE);
    fs::write(&path, serde_json::to_vec(&outcome)?).with_context(|| path.display().to_string())
}

/// Kills a process and its descendants. A process group would do, but Ctrl-C would not reach it.
fn kill_family(process: Pid) {
    // A stopped parent starts no more children and reaps none, so their ids stay theirs.
    let _ = kill_process(process, Signal::STOP);
    let tasks = Path::new("/proc").join(format!("{}/task", process.as_raw_nonzero()));
    for task in fs::read_dir(tasks).into_iter().flatten().flatten() {
        let children = fs::read_to_string(task.path().join("children")).unwrap_or_default();
        let children = children
            .split(' ')
            .filter_map(|it| Pid::from_raw(it.parse().ok()?));
        children.for_each(kill_family);
    }
    let _ = kill_process(process, Signal::KILL);
}
