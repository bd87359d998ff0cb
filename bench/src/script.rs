//! Measurements that are written in Python, in `bindings/python/bench`.

use std::{
    collections::HashMap,
    env,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

use crate::{
    figures::median,
    rig::{Rig, pin},
};

/// Each round's figure, by its name.
pub struct Figures(HashMap<String, Vec<f64>>);

impl Figures {
    pub fn median(&self, name: &str) -> Result<f64> {
        let rounds = self.0.get(name);
        let rounds = rounds.with_context(|| format!("the script did not measure `{name}`"))?;
        Ok(median(rounds.iter().copied()))
    }
}

/// Runs a script on both cores, in the environment that has Plasma.
pub fn run(rig: &Rig, script: &str, arguments: &[String]) -> Result<Figures> {
    let settings = rig.settings;
    ensure!(
        settings.python_package.join("hither").is_dir(),
        "the Python package is not in {}; `make bench` puts it there",
        settings.python_package.display()
    );
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("../bindings/python");
    let search_path = env::join_paths([&settings.python_package, &sources.join("examples")])?;
    pin(&rig.cores)?;
    rig.progress(script);
    let output = Command::new(hither_launch::benchmark_python()?)
        .arg(sources.join("bench").join(script))
        .arg(format!("--seconds={}", settings.seconds.as_secs_f64()))
        .arg(format!("--rounds={}", settings.few_rounds()))
        .arg(format!("--object-bytes={}", settings.object_bytes))
        .args(arguments)
        .env("PYTHONPATH", search_path)
        .envs([
            ("OPENBLAS_NUM_THREADS", "1"),
            ("PYTHONDONTWRITEBYTECODE", "1"),
        ])
        .stdin(Stdio::null())
        .output()?;
    let complaints = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{script} failed:\n{complaints}");
    let mut figures = HashMap::<_, Vec<_>>::new();
    for line in String::from_utf8(output.stdout)?.lines() {
        let (name, figure) = line.split_once('\t').context(line.to_owned())?;
        (figures.entry(name.to_owned()).or_default()).push(figure.parse()?);
    }
    Ok(Figures(figures))
}

/// The same, with `--valkey` naming a Valkey on a Unix socket that may use both cores too.
pub fn run_beside_valkey(rig: &Rig, script: &str, arguments: &[String]) -> Result<Figures> {
    let directory = tempfile::tempdir()?;
    let socket = directory.path().join("valkey.sock");
    let valkey = rig.fast_valkey().cores(&rig.cores).args(["--unixsocket"]);
    let _valkey = valkey.args([&socket]).start()?;
    let url = format!("--valkey=unix://{}", socket.display());
    run(rig, script, &[arguments, &[url]].concat())
}

/// A flag and its values.
pub fn flag(name: &str, values: &[u32]) -> Vec<String> {
    let values = values.iter().map(u32::to_string);
    std::iter::once(name.to_owned()).chain(values).collect()
}
