//! `get1`, `khop` and `hit` in each language, built by the binary under test as a user's would be.

use std::{fs, path::Path, process::Command};

use anyhow::{Result, ensure};

pub const JAVASCRIPT: &str = include_str!("../../../libraries/library.js");
pub const LUA_LIMITER: &str = include_str!("../../../libraries/limiter.lua");

/// The libraries that together have the three functions.
pub type Language = Vec<Vec<u8>>;

/// JavaScript, Rust, C and AssemblyScript.
pub fn build(hither: &Path) -> Result<[Language; 4]> {
    let c = [("library.c", include_str!("../../../libraries/c/library.c"))];
    let assemblyscript = [
        (
            "package.json",
            include_str!("../../../libraries/assemblyscript/package.json"),
        ),
        (
            "assembly/index.ts",
            include_str!("../../../libraries/assemblyscript/assembly/index.ts"),
        ),
    ];
    Ok([
        vec![JAVASCRIPT.into()],
        vec![
            hither_libraries::BASICS.into(),
            hither_libraries::LIMITER.into(),
        ],
        limiter_and(hither, "c", &c)?,
        limiter_and(hither, "assemblyscript", &assemblyscript)?,
    ])
}

/// Builds a new project, which is a rate limiter, and then the same with these files in it.
fn limiter_and(hither: &Path, language: &str, files: &[(&str, &str)]) -> Result<Language> {
    let (hither, project) = (hither.canonicalize()?, tempfile::tempdir()?);
    let run = |words: &[&str]| {
        let output = Command::new(&hither)
            .arg("fn")
            .args(words)
            .current_dir(&project)
            .output()?;
        ensure!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(())
    };
    let build = || {
        run(&["build", "--output", "library.wasm"])?;
        anyhow::Ok(fs::read(project.path().join("library.wasm"))?)
    };
    run(&["new", ".", "--name", "limiter", "--lang", language])?;
    let limiter = build()?;
    for (path, text) in files {
        fs::write(project.path().join(path), text)?;
    }
    Ok(vec![limiter, build()?])
}
