//! Builds C with Clang, without a C library.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, anyhow};

use super::run_tool;
use crate::function::{
    project::{Language, Project},
    sdk,
};

const COMPILER_FLAGS: &str = "--target=wasm32 -O3 -ffreestanding -nostdlibinc -nostdlib \
    -mbulk-memory -msimd128 -mnontrapping-fptoint -msign-ext";
/// With the stack first, one that overflows traps and overwrites no data.
const LINKER_FLAGS: &str = "-Wl,--no-entry,--strip-all,--stack-first,-z,stack-size=65536";
/// Further flags, one on each line. Editors read the same file.
const FLAGS_FILE: &str = "compile_flags.txt";

/// Returns the module, which it leaves in `scratch`.
pub fn compile(project: &Project, scratch: &Path) -> Result<PathBuf> {
    let clang = hither_libraries::find_clang().map_err(|advice| anyhow!(advice))?;
    let mut command = Command::new(&clang);
    command.current_dir(&project.directory);
    command
        .args(COMPILER_FLAGS.split_whitespace())
        .arg(LINKER_FLAGS);
    if let Some(directory) =
        hither_libraries::find_linker(&clang).map_err(|advice| anyhow!(advice))?
    {
        command.arg("-B").arg(directory);
    }
    command
        .arg("-I")
        .arg(sdk::locate(Language::C, &project.directory, scratch)?);
    if !project.is_lone_file && project.directory.join(FLAGS_FILE).is_file() {
        command.arg(format!("@{FLAGS_FILE}"));
    }
    let module = scratch.join("library.wasm");
    // Clang would take NAME.C for C++.
    command.arg("-o").arg(&module).args(["-x", "c"]);
    for source in &project.sources {
        // As `./NAME`, even a name that starts with a dash is a file.
        command.arg(Path::new(".").join(source.strip_prefix(&project.directory).unwrap_or(source)));
    }
    run_tool(&mut command, "the C did not build")?;
    Ok(module)
}
