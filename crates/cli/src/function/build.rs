//! `hither fn build`: builds a Rust crate into a module, and checks it as a server would.
//!
//! Standard output is only the module's path, so that a script can use it.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::Value;

/// Builds a library written in Rust into a module for FUNCTION LOAD
#[derive(clap::Args)]
pub struct Arguments {
    /// The crate's directory, or its Cargo.toml.
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Where to write the module [default: in the crate's target directory].
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let built = build_crate(&find_manifest(&arguments.path)?)?;
    let module = fs::read(&built).with_context(|| format!("cannot read {}", built.display()))?;
    let manifest = hither_runtime::inspect(&module).context("a server would refuse this module")?;

    let path = arguments.output.as_ref().unwrap_or(&built);
    if path != &built {
        let directory = path.parent().unwrap_or(Path::new(""));
        fs::create_dir_all(directory)
            .and_then(|()| fs::write(path, &module))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let names: Vec<_> = manifest.functions.iter().map(|it| &*it.name).collect();
    eprintln!(
        "Built the library {} ({} KiB) with {}. To load it:\n    valkey-cli -x FUNCTION LOAD REPLACE < {}",
        manifest.library,
        module.len().div_ceil(1024),
        names.join(", "),
        path.display(),
    );
    println!("{}", path.display());
    Ok(())
}

fn find_manifest(path: &Path) -> anyhow::Result<PathBuf> {
    let manifest = match path.ends_with("Cargo.toml") {
        true => path.to_owned(),
        false => path.join("Cargo.toml"),
    };
    ensure!(path.exists(), "{} does not exist", path.display());
    ensure!(
        manifest.is_file(),
        "{} is not a Rust crate: give the directory that holds its Cargo.toml",
        path.display()
    );
    Ok(manifest.canonicalize()?)
}

/// Runs Cargo, whose progress and errors go to the terminal, and returns the module that it made.
fn build_crate(manifest: &Path) -> anyhow::Result<PathBuf> {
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
