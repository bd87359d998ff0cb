//! Builds the JavaScript engine and the example libraries for WebAssembly, and leaves each as
//! `NAME.wasm` in `OUT_DIR`.

#[path = "src/toolchain.rs"]
mod toolchain;

use std::{env, error::Error, fs, path::PathBuf, process::Command};

/// How the `cc` crate is told which compiler to use for the target.
const C_COMPILER: &str = "CC_wasm32_unknown_unknown";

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
        "guest/javascript",
        "guest/rust",
        "examples",
    ] {
        println!("cargo::rerun-if-changed=../../{source}");
    }

    let target = output.join("target");
    let built = toolchain::cargo_build(&root.join("guest/Cargo.toml"), &root)?
        .env(C_COMPILER, find_clang()?)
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

/// QuickJS is written in C, which only Clang compiles to WebAssembly.
fn find_clang() -> Result<PathBuf, &'static str> {
    println!("cargo::rerun-if-env-changed={C_COMPILER}");
    let chosen = env::var_os(C_COMPILER).map(PathBuf::from);
    let usual = [toolchain::cache().join("clang/bin/clang"), "clang".into()];
    let has_target = |clang: &PathBuf| {
        let targets = Command::new(clang).arg("--print-targets").output();
        targets.is_ok_and(|targets| String::from_utf8_lossy(&targets.stdout).contains("wasm32"))
    };
    chosen.into_iter().chain(usual).find(has_target).ok_or(
        "the JavaScript engine needs a clang that compiles to WebAssembly. Install one with\n    \
         scripts/setup clang\nor, on Debian and Ubuntu,\n    sudo apt-get install clang",
    )
}
