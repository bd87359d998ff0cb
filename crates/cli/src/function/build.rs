//! `hither fn build`: builds a Rust crate into a module, which it checks as a server would, or a
//! script into plain JavaScript.
//!
//! Standard output is only the library's path, so that a script can use it.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::Value;

use super::script;

/// Builds a library written in Rust, TypeScript or JavaScript for FUNCTION LOAD
#[derive(clap::Args)]
pub struct Arguments {
    /// The crate's directory or its Cargo.toml, or a .ts or .js file.
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Where to write the library [default: in the crate's target directory, or NAME.js for NAME.ts].
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    if script::is_script(&arguments.path) {
        return build_script(arguments);
    }
    let built = build_crate(&find_manifest(&arguments.path)?)?;
    let module = fs::read(&built).with_context(|| format!("cannot read {}", built.display()))?;
    let manifest = hither_runtime::inspect(&module).context("a server would refuse this module")?;

    let path = arguments.output.as_ref().unwrap_or(&built);
    if path != &built {
        write(path, &module)?;
    }
    let names: Vec<_> = manifest.functions.iter().map(|it| &*it.name).collect();
    let (name, size) = (&manifest.library, module.len().div_ceil(1024));
    report(
        &format!("{name} ({size} KiB) with {}", names.join(", ")),
        path,
    );
    Ok(())
}

fn build_script(arguments: &Arguments) -> anyhow::Result<()> {
    let source = &arguments.path;
    let built = script::build(source)?;
    let is_typescript = script::is_typescript(source);
    let path = arguments
        .output
        .clone()
        .unwrap_or_else(|| match is_typescript {
            true => source.with_extension("js"),
            false => source.clone(),
        });
    match path.canonicalize().ok() == Some(source.canonicalize()?) {
        true => ensure!(!is_typescript, "the output would overwrite the source"),
        false => write(&path, built.text.as_bytes())?,
    }
    report(&built.library, &path);
    Ok(())
}

fn write(path: &Path, library: &[u8]) -> anyhow::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(Path::new("")))
        .and_then(|()| fs::write(path, library))
        .with_context(|| format!("cannot write {}", path.display()))
}

fn report(library: &str, path: &Path) {
    let path = path.display();
    eprintln!("Built the library {library}. To load it:");
    eprintln!("    valkey-cli -x FUNCTION LOAD REPLACE < {path}");
    println!("{path}");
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
