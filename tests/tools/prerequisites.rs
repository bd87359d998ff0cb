//! What a build says when it lacks a tool.

use std::process::Command;

use super::succeed;

const BUILD_SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../prerequisites/build.rs");

#[test]
fn each_missing_tool_is_an_error_with_the_command_that_installs_it() {
    let directory = tempfile::tempdir().unwrap();
    let program = directory.path().join("check");
    let mut rustc = Command::new("rustc");
    succeed(
        rustc
            .args(["--edition", "2024", BUILD_SCRIPT, "-o"])
            .arg(&program),
    );
    assert!(!succeed(&mut Command::new(&program)).contains("cargo::error"));

    let bare = ["PATH", "HOME"].map(|name| (name, directory.path()));
    let said = succeed(Command::new(&program).env_clear().envs(bare));
    for remedy in [
        "rustup target add wasm32-unknown-unknown",
        "sudo apt-get install clang",
    ] {
        assert!(
            said.contains(&format!("cargo::error=    {remedy}")),
            "{said}"
        );
    }
}
