//! Finds the linker for C that is compiled to WebAssembly.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Command,
};

use crate::cache;

const LINKER: &str = "wasm-ld";

/// The directory of a linker for `clang`, or `None` if it finds one by itself. Clang often comes
/// without one, but every Rust toolchain has it too. The error says how to get one.
pub fn find_linker(clang: &Path) -> Result<Option<PathBuf>, &'static str> {
    let own = printed_path(clang, &["--target=wasm32", "-print-prog-name=wasm-ld"]);
    if own.is_some_and(|linker| linker.is_absolute() && linker.is_file()) {
        return Ok(None);
    }
    let in_rust = |rustc: PathBuf| {
        let directory =
            printed_path(rustc, &["--print", "target-libdir"])?.with_file_name("bin/gcc-ld");
        directory.join(LINKER).is_file().then_some(directory)
    };
    let rusts = [PathBuf::from("rustc"), cache().join("wasm-rust/bin/rustc")];
    let found = rusts.into_iter().find_map(in_rust);
    found.map(Some).ok_or("linking WebAssembly needs wasm-ld. On Debian and Ubuntu, install it with\n    sudo apt-get install lld")
}

fn printed_path(program: impl AsRef<OsStr>, arguments: &[&str]) -> Option<PathBuf> {
    let output = Command::new(program).args(arguments).output().ok()?;
    Some(str::from_utf8(&output.stdout).ok()?.trim().into())
}
