//! `hither fn build`, and the process in which a server compiles.

use std::{fs, os::unix::process::ExitStatusExt, path::Path};

use super::fixtures::*;
use crate::support::*;

/// Writes a crate outside the checkout, as a user would.
fn write_crate(directory: &Path, crate_type: &str, source: &str) {
    let sdk = checkout().join("guest/rust");
    let manifest = format!(
        "[package]\nname = \"my-library\"\nedition = \"2024\"\n[lib]\ncrate-type = [\"{crate_type}\"]\n\
         [dependencies]\nhither-guest = {{ path = {sdk:?} }}\n"
    );
    fs::create_dir_all(directory.join("src")).unwrap();
    fs::write(directory.join("Cargo.toml"), manifest).unwrap();
    fs::write(directory.join("src/lib.rs"), source).unwrap();
    // With the versions known, Cargo has no need of a network.
    fs::copy(
        checkout().join("guest/Cargo.lock"),
        directory.join("Cargo.lock"),
    )
    .unwrap();
}

#[test]
fn a_users_crate_builds_into_a_library_that_loads() {
    let directory = tempfile::tempdir().unwrap();
    let (path, module) = (
        directory.path().join("my crate"),
        directory.path().join("out/my.wasm"),
    );
    write_crate(
        &path,
        "cdylib",
        "#[hither::function]\npub fn r#type(n: i64) -> i64 { 2 * n }",
    );
    let output = build(&path, &["--output", module.to_str().unwrap()]);
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        format!("{}\n", module.display()),
        "{output:?}"
    );

    let server = Server::hither(&[]);
    let mut client = server.client();
    assert_eq!(
        client.function_load(fs::read(module).unwrap()).unwrap(),
        "my_library"
    );
    assert_eq!(integer(client.fcall("type", (), 21)), 42);
}

#[test]
fn a_crate_that_makes_no_library_is_told_why() {
    let assert_refused = |path: &Path, cause: &str| {
        let output = build(path, &[]);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && message.contains(cause),
            "{message}"
        );
    };
    let directory = tempfile::tempdir().unwrap();
    assert_refused(&directory.path().join("nothing"), "does not exist");
    assert_refused(directory.path(), "holds no library");
    for (name, crate_type, source, cause) in [
        ("a", "rlib", "", "crate-type = [\"cdylib\"]"),
        ("b", "cdylib", "pub fn f() {}", "#[hither::function]"),
        (
            "c",
            "cdylib",
            "#[hither::function(fast)] fn f() {}",
            "the only option",
        ),
        (
            "d",
            "cdylib",
            "#[hither::function] fn f(_: &str) {}",
            "not the signature of a storage function",
        ),
    ] {
        write_crate(&directory.path().join(name), crate_type, source);
        assert_refused(&directory.path().join(name), cause);
    }
}

#[test]
fn a_missing_toolchain_is_reported_with_the_cure() {
    let empty = tempfile::tempdir().unwrap();
    let mut command = cli();
    command
        .args(["fn", "build"])
        .arg(checkout().join("examples/basics"));
    let output = command
        .env("PATH", empty.path())
        .env("XDG_CACHE_HOME", empty.path())
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr)
            .contains("rustup target add wasm32-unknown-unknown")
    );
}

#[test]
fn the_compiler_is_stopped_at_its_cpu_limit() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, slow_to_compile()).unwrap();
    let output = cli()
        .args(["fn", "compile", "1"])
        .stdin(file.reopen().unwrap())
        .output()
        .unwrap();
    assert_eq!(
        output.status.signal(),
        Some(rustix::process::Signal::XCPU.as_raw())
    );
}
