//! Names every missing tool at once, each with the command that installs it.

#[allow(dead_code, reason = "this only looks for the tools")]
#[path = "../libraries/src/toolchain.rs"]
mod toolchain;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let missing = [
        toolchain::find_tools().err(),
        toolchain::find_clang().err().map(str::to_owned),
    ];
    for line in missing.iter().flatten().flat_map(|advice| advice.lines()) {
        println!("cargo::error={line}");
    }
}
