//! Builds the JavaScript engine and the example libraries for WebAssembly, and leaves each as
//! `NAME.wasm` in `OUT_DIR`, beside a list of the SDKs' files.

#[path = "src/toolchain.rs"]
mod toolchain;

use std::{
    env,
    error::Error,
    fs, io,
    path::{Path, PathBuf},
};

/// What `hither fn` writes into users' projects.
const CARRIED: [&str; 7] = [
    "guest/Cargo.toml",
    "guest/assemblyscript",
    "guest/c",
    "guest/javascript",
    "guest/rust",
    "guest/templates",
    "examples/limiter/src",
];

fn main() {
    if let Err(error) = build() {
        for line in error.to_string().lines() {
            println!("cargo::error={line}");
        }
    }
}

fn build() -> Result<(), Box<dyn Error>> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let root = root.canonicalize()?;
    let output = PathBuf::from(env::var("OUT_DIR")?);
    // Not all of `guest`, where building by hand leaves a target directory.
    for source in CARRIED.iter().chain(&["guest/Cargo.lock", "examples"]) {
        println!("cargo::rerun-if-changed=../../{source}");
    }
    println!("cargo::rerun-if-env-changed={}", toolchain::C_COMPILER);
    let mut list = String::new();
    CARRIED
        .iter()
        .try_for_each(|it| list_files(&root, it, &mut list))?;
    fs::write(output.join("guest_files.rs"), format!("&[{list}]"))?;

    let target = output.join("target");
    let built = toolchain::cargo_build(&root.join("guest/Cargo.toml"), &root)?
        .env(toolchain::C_COMPILER, toolchain::find_clang()?)
        // These are meant for this machine. Clang refuses such flags as `-march` for WebAssembly.
        .env_remove("CFLAGS")
        // A directory that is configured for all builds is locked by the one that waits for this.
        .env("CARGO_BUILD_BUILD_DIR", &target)
        .args(["--locked", "--target-dir"])
        .arg(&target)
        .output()?;
    if !built.status.success() {
        return Err(String::from_utf8_lossy(&built.stderr).into());
    }
    for file in fs::read_dir(target.join(toolchain::TARGET).join("release"))? {
        let file = file?;
        if file.path().extension().is_some_and(|it| it == "wasm") {
            fs::copy(file.path(), output.join(file.file_name()))?;
        }
    }
    Ok(())
}

/// Lists the SDKs and templates, as the elements of `GUEST_FILES`.
fn list_files(root: &Path, relative: &str, list: &mut String) -> Result<(), Box<dyn Error>> {
    let path = root.join(relative);
    if path.is_file() {
        // Of the JavaScript engine, users need only the declarations.
        if !relative.starts_with("guest/javascript") || relative.ends_with(".d.ts") {
            *list += &format!("({relative:?}, include_str!({path:?})),\n");
        }
        return Ok(());
    }
    let names = fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().display().to_string()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    // What editors and builds by hand leave behind.
    names.retain(|name| !["build", "node_modules", "target"].contains(&&**name));
    names.retain(|name| name.ends_with(".in") || !(name.starts_with('.') || name.ends_with('~')));
    names.sort();
    names
        .iter()
        .try_for_each(|name| list_files(root, &format!("{relative}/{name}"), list))
}
