//! Builds a crate with Cargo.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::Value;

/// Runs Cargo, whose progress and errors go to the terminal, and returns the module that it made.
pub fn compile(manifest: &Path) -> anyhow::Result<PathBuf> {
    let manifest = &*manifest.canonicalize()?;
    let directory = manifest.parent().unwrap_or(manifest);
    let cargo = hither_libraries::cargo_build(manifest, directory)
        .map_err(|advice| anyhow!(advice))?
        .arg("--message-format=json-render-diagnostics")
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(cargo.status.success(), "the crate did not build");

    let mut modules = Vec::new();
    for line in cargo.stdout.split(|&byte| byte == b'\n') {
        let message: Value = serde_json::from_slice(line).unwrap_or_default();
        let files = message["filenames"].as_array().into_iter().flatten();
        let files = files.filter_map(Value::as_str);
        let is_own = message["manifest_path"].as_str().map(Path::new) == Some(manifest);
        modules.extend(
            files
                .filter(|file| file.ends_with(".wasm"))
                .map(|file| (is_own, PathBuf::from(file))),
        );
    }
    // A dependency may be a `cdylib` too.
    if modules.iter().any(|(is_own, _)| *is_own) {
        modules.retain(|(is_own, _)| *is_own);
    }
    match &modules[..] {
        [(_, module)] => Ok(module.clone()),
        [] => bail!(
            "the crate made no module: add `crate-type = [\"cdylib\"]` under [lib] in its Cargo.toml"
        ),
        _ => bail!(
            "this builds {} modules: give the directory of one library",
            modules.len()
        ),
    }
}
