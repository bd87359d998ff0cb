//! Finds a Rust and a Clang that can build for WebAssembly, and sets Cargo up to build a library.
//!
//! The build script includes this file too, so the examples are built exactly as users' libraries.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

/// The target that libraries are built for.
pub const TARGET: &str = "wasm32-unknown-unknown";

/// Names a Clang. It is also how the `cc` crate is told which compiler to use for the target.
pub const C_COMPILER: &str = "CC_wasm32_unknown_unknown";

/// Without SIMD, numeric code runs several times slower. Every instance is charged for its stack,
/// which is a mebibyte by default.
const FLAGS: [&str; 2] = ["-Ctarget-feature=+simd128", "-Clink-arg=-zstack-size=65536"];

/// Small code compiles sooner when it is loaded.
const PROFILE: [(&str, &str); 4] = [
    ("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1"),
    ("CARGO_PROFILE_RELEASE_LTO", "true"),
    ("CARGO_PROFILE_RELEASE_PANIC", "abort"),
    ("CARGO_PROFILE_RELEASE_STRIP", "true"),
];

/// A `cargo build` of the package or workspace at `manifest`, to which more options can be added.
///
/// Paths in panic messages are relative to `source_root`. The error says how to get the target.
pub fn cargo_build(manifest: &Path, source_root: &Path) -> Result<Command, String> {
    let tools = find_tools()?;
    let remap = format!("--remap-path-prefix={}=", source_root.display());
    let mut cargo = Command::new(tools.join("cargo"));
    cargo
        .args(["build", "--release", "--target", TARGET, "--manifest-path"])
        .arg(manifest)
        .env("RUSTC", tools.join("rustc"))
        .env(
            "CARGO_ENCODED_RUSTFLAGS",
            [&FLAGS[..], &[&remap]].concat().join("\x1f"),
        )
        // An outer `cargo clippy` sets this to a program of its own toolchain.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .envs(PROFILE);
    if !tools.as_os_str().is_empty() {
        // That toolchain brings its own linker, for procedural macros and build scripts.
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([tools].into_iter().chain(env::split_paths(&path)));
        cargo.env("PATH", path.map_err(|error| error.to_string())?);
    }
    Ok(cargo)
}

/// Where `scripts/setup` installs tools.
pub fn cache() -> PathBuf {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let cache = variable("XDG_CACHE_HOME").map_or_else(
        || Path::new(&variable("HOME").unwrap_or_default()).join(".cache"),
        PathBuf::from,
    );
    cache.join("hither")
}

/// The directory of `cargo` and `rustc`, which is empty for those on the `PATH`. The error says
/// how to get the target.
pub fn find_tools() -> Result<PathBuf, String> {
    let private = cache().join("wasm-rust");
    let candidates = [PathBuf::new(), private.join("bin")];
    let found = candidates.into_iter().find(|tools| has_target(tools));
    found.ok_or_else(|| {
        format!(
            "no Rust toolchain here has the {TARGET} target. Add it with\n    \
             rustup target add {TARGET}\nor, without rustup,\n    \
             micromamba create -y -p {} -c conda-forge rust=1.96 rust-std-{TARGET}=1.96",
            private.display()
        )
    })
}

fn has_target(tools: &Path) -> bool {
    let output = Command::new(tools.join("rustc"))
        .args(["--print", "target-libdir", "--target", TARGET])
        .output();
    output.is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir())
}

/// Of the C compilers only Clang compiles to WebAssembly. The error says how to get one.
pub fn find_clang() -> Result<PathBuf, &'static str> {
    let chosen = env::var_os(C_COMPILER).map(PathBuf::from);
    let usual = [cache().join("clang/bin/clang"), "clang".into()];
    let has_target = |clang: &PathBuf| {
        let targets = Command::new(clang).arg("--print-targets").output();
        targets.is_ok_and(|targets| String::from_utf8_lossy(&targets.stdout).contains("wasm32"))
    };
    chosen.into_iter().chain(usual).find(has_target).ok_or(
        "compiling C to WebAssembly needs clang. On Debian and Ubuntu, install it with\n    \
         sudo apt-get install clang lld\nor, in a checkout of Hither,\n    scripts/setup clang",
    )
}
