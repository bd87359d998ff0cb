//! Builds the example libraries for WebAssembly, and leaves each as `NAME.wasm` in `OUT_DIR`.

#[path = "src/toolchain.rs"]
mod toolchain;

use std::{env, error::Error, fs, path::PathBuf};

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
    for source in [
        "guest/Cargo.toml",
        "guest/Cargo.lock",
        "guest/rust",
        "examples",
    ] {
        println!("cargo::rerun-if-changed=../../{source}");
    }

    let target = output.join("target");
    let built = toolchain::cargo_build(&root.join("guest/Cargo.toml"), &root)?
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
