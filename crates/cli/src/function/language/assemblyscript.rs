//! Builds AssemblyScript with `asc`. The SDK's transform writes the exports and the manifest.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use super::run_tool;
use crate::function::{
    project::{Language, Project},
    sdk,
};

const INSTALLED_COMPILER: &str = "node_modules/.bin/asc";

/// Returns the module, which it leaves in `scratch`.
pub fn compile(project: &Project, scratch: &Path) -> Result<PathBuf> {
    let directory = project.directory.canonicalize()?;
    let mut command = Command::new(find_compiler(&directory)?);
    // From a relative base, `asc` takes the transform's path for the name of a package.
    command
        .current_dir(&directory)
        .arg("--baseDir")
        .arg(&directory);
    if !directory.join("asconfig.json").is_file() {
        let sdk = sdk::locate(Language::AssemblyScript, &directory, scratch)?;
        command
            .args(["assembly/index.ts", "--config"])
            .arg(sdk.join("hither/asconfig.json"));
    }
    let module = scratch.join("library.wasm");
    run_tool(
        command.arg("--outFile").arg(&module),
        "the AssemblyScript did not build",
    )?;
    Ok(module)
}

/// Prefers the project's own compiler. Where the machine has none, installs the project's packages.
fn find_compiler(directory: &Path) -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut candidates = (directory.ancestors().map(|it| it.join(INSTALLED_COMPILER)))
        .chain([hither_libraries::cache()
            .join("npm")
            .join(INSTALLED_COMPILER)])
        .chain(env::split_paths(&path).map(|it| it.join("asc")));
    if let Some(compiler) = candidates.find(|it| it.is_file()) {
        return Ok(compiler);
    }
    crate::output::tell!(
        "The AssemblyScript compiler is missing, so running `npm install` in {}",
        directory.display()
    );
    let mut npm = Command::new("npm");
    npm.args(["install", "--include=dev", "--no-audit", "--no-fund"])
        .current_dir(directory);
    run_tool(&mut npm, "npm could not install the project's packages")
        .context("AssemblyScript needs Node.js 20 or later, and npm")?;
    let compiler = Some(directory.join(INSTALLED_COMPILER)).filter(|it| it.is_file());
    compiler.context(
        "the project does not depend on the compiler: run `npm install --save-dev assemblyscript`",
    )
}
