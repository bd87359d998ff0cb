//! One suite of cases, run by `hither fn test` against the same library in every language.

use std::path::{Path, PathBuf};

use super::fixtures::*;
use crate::support::*;

const SUITE: &str = "tests/functions/languages";

/// Builds one language's library into `directory`, and returns its file.
pub fn build_in(directory: &Path, language: &str) -> PathBuf {
    let name = if language.ends_with('s') {
        "a.js"
    } else {
        "a.wasm"
    };
    let built = directory.join(name);
    succeeds(build(
        checkout().join(SUITE).join(language),
        &["--output", built.to_str().unwrap()],
    ));
    built
}

/// Returns the library, as `hither fn build` wrote it.
fn conforms(language: &str, own_cases: &[&str]) -> Vec<u8> {
    let (suite, directory) = (checkout().join(SUITE), tempfile::tempdir().unwrap());
    let built = build_in(directory.path(), language);
    let (mut command, mut count) = (function_tool(&suite), 0);
    command.args(["test", "--cpu-limit", "60000"]).arg(&built);
    for file in ["conformance.cases"].iter().chain(own_cases) {
        count += std::fs::read_to_string(suite.join(file))
            .unwrap()
            .matches("\n=== ")
            .count();
        command.args(["--cases", file]);
    }
    let report = succeeds(command.output().unwrap());
    assert!(
        report.ends_with(&format!("\n{count} passed, 0 failed\n")),
        "{report}"
    );
    std::fs::read(built).unwrap()
}

fn assert_server_only_module(module: &[u8]) {
    assert!(hither_runtime::inspect(module).unwrap().server_only);
}

#[test]
fn rust() {
    assert_server_only_module(&conforms("rust", &[]));
}

#[test]
fn c() {
    assert_server_only_module(&conforms("c", &[]));
}

#[test]
fn assemblyscript() {
    assert_server_only_module(&conforms("assemblyscript", &["assemblyscript/own.cases"]));
}

/// One after the other, so that the second finds the engine compiled.
#[test]
fn javascript_and_typescript() {
    for language in ["js", "ts"] {
        assert!(conforms(language, &[]).starts_with(b"#!js name=conformance placement=server\n"));
    }
}

/// An import that the host gains must reach each SDK that claims the whole ABI.
#[test]
fn c_and_assemblyscript_declare_every_import() {
    let read = |path| std::fs::read_to_string(checkout().join(path)).unwrap();
    let (host, manual) = (read("crates/runtime/src/abi.rs"), read("docs/abi.md"));
    let (header, package) = (
        read("guest/c/hither/abi.h"),
        read("guest/assemblyscript/hither/abi.ts"),
    );
    let names: Vec<_> = host
        .lines()
        .filter_map(|it| it.strip_prefix("    (\"")?.split('"').next())
        .collect();
    assert!(names.len() > 30);
    for name in names {
        assert!(header.contains(&format!("HITHER_IMPORT({name})")), "{name}");
        assert!(
            package.contains(&format!("@external(\"hither\", \"{name}\")")),
            "{name}"
        );
        assert!(manual.contains(&format!("`{name}(")), "{name}");
    }
}

#[test]
fn replies_are_shown_as_valkey_cli_shows_them() {
    let server = Server::hither(&[]);
    let directory = tempfile::tempdir().unwrap();
    let module = directory.path().join("a.wasm");
    succeeds(build(
        checkout().join(SUITE).join("c"),
        &["--output", module.to_str().unwrap()],
    ));
    server
        .client()
        .function_load(std::fs::read(module).unwrap())
        .unwrap();
    let awkward = [
        "\u{7}\u{8}\t\r\n'\"\\é",
        "",
        "a",
        "b",
        "c",
        "d",
        "e",
        "f",
        "g",
        "h",
    ];
    server.client().command(("SADD", "one", "member")).unwrap();
    // valkey-cli cannot show a big number, and so not `shapes`.
    for (function, arguments) in [
        ("inputs", &awkward[..]),
        ("say", &["a"]),
        ("surroundings", &[]),
        ("halve", &["3"]),
        ("run", &["SMEMBERS", "one"]),
        ("run", &["HGETALL", "none"]),
        ("run", &["LCS", "half", "half", "IDX"]),
        ("run", &["MGET", "none"]),
    ] {
        let mut own = function_tool(directory.path());
        own.args(["call", "--url", &server.url(), function])
            .args(arguments);
        let mut peer =
            std::process::Command::new(hither_launch::valkey_program("valkey-cli").unwrap());
        peer.args([
            "-3",
            "--no-raw",
            "-u",
            &server.url(),
            "FCALL",
            function,
            "0",
        ])
        .args(arguments);
        assert_eq!(
            succeeds(own.output().unwrap()),
            succeeds(peer.output().unwrap())
        );
    }
}
