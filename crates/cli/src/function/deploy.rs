//! `hither fn deploy`: one `FUNCTION LOAD REPLACE`, which the server applies atomically.

use std::{
    path::{Path, PathBuf},
    thread,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use serde_json::json;

use super::{language, list, project::Project};
use crate::{
    output::{Output, tell},
    target::Target,
};

/// Polling works on every file system, and with editors that replace a file instead of writing it.
const WATCH_INTERVAL: Duration = Duration::from_millis(150);

/// Builds a library and loads it in place of its earlier version
///
/// Calls in flight finish on the old code. If anything fails, the old version stays.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hither fn deploy\n  hither fn deploy counter.js --watch --url redis://shop@127.0.0.1"
)]
pub struct Arguments {
    /// The project's directory, or one .js, .ts, .c or .wasm file
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Deploy again whenever a source file changes, until interrupted
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    if !arguments.watch {
        return deploy(arguments, &mut None);
    }
    // Waiting would cure neither of these.
    Project::find(&arguments.path)?;
    arguments.target.options()?;
    let mut deployed = None;
    loop {
        let built_from = stamps(&arguments.path);
        if let Err(error) = deploy(arguments, &mut deployed) {
            deployed = None;
            tell!("error: {error:#}");
        }
        tell!("Watching {} for changes.", arguments.path.display());
        wait_for_change(&arguments.path, &built_from);
    }
}

/// Does nothing if the library is `deployed` already, as when a build touched only its lock file.
fn deploy(arguments: &Arguments, deployed: &mut Option<Vec<u8>>) -> Result<()> {
    let library = language::build(&Project::find(&arguments.path)?)?;
    if deployed.as_ref() == Some(&library.payload) {
        return Ok(());
    }
    // The server bounds the time of a load, which may be long.
    let mut client = arguments.target.connect_patiently()?;
    let name = client
        .function_replace(&library.payload)
        .context("the library was not deployed")?;
    let listed = list::fetch(&mut client, &name)?;
    let functions = listed
        .iter()
        .filter(|it| it.library == name)
        .map(|it| &*it.name);
    let functions = Vec::from_iter(functions);
    let text = format!(
        "Deployed {name} ({}) with {}",
        library.size(),
        functions.join(", ")
    );
    let data = json!({"library": name, "bytes": library.payload.len(), "functions": functions});
    arguments.output.result(text, data)?;
    *deployed = Some(library.payload);
    Ok(())
}

type Stamps = Vec<(PathBuf, Option<(SystemTime, u64)>)>;

fn stamps(path: &Path) -> Stamps {
    let files = Project::find(path)
        .map(|it| it.inputs())
        .unwrap_or_default();
    let stamp = |file: PathBuf| {
        let stamp = file
            .metadata()
            .and_then(|it| Ok((it.modified()?, it.len())));
        (file, stamp.ok())
    };
    files.into_iter().map(stamp).collect()
}

/// Returns once the files have changed and then stood still, so that none is half written.
fn wait_for_change(path: &Path, built_from: &Stamps) {
    let mut earlier = built_from.clone();
    loop {
        thread::sleep(WATCH_INTERVAL);
        let now = stamps(path);
        if now == earlier && now != *built_from {
            return;
        }
        earlier = now;
    }
}
