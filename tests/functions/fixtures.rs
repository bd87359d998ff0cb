//! The libraries that these tests load.

use std::{
    path::Path,
    process::{Command, Output},
    sync::LazyLock,
};

pub use crate::server::fixtures::{SECRET, pattern, pipeline, raw_login, refusal, tenant};
use crate::support::*;

/// `hither fn` in a directory, with Cargo's files kept out of it.
pub fn function_tool(directory: &Path) -> Command {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libraries");
    let mut command = cli();
    command.arg("fn").current_dir(directory);
    // Building the examples has fetched all that the SDK needs.
    command
        .env("CARGO_TARGET_DIR", target)
        .env("CARGO_NET_OFFLINE", "true");
    command
}

pub fn build(path: impl AsRef<Path>, flags: &[&str]) -> Output {
    let mut command = function_tool(checkout());
    command
        .arg("build")
        .arg(path.as_ref())
        .args(flags)
        .output()
        .unwrap()
}

/// The standard output of a command that must have succeeded.
#[track_caller]
pub fn succeeds(output: Output) -> String {
    let [said, complained] =
        [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{said}{complained}");
    said
}

pub fn checkout() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

/// The library in `probe/`, built once.
pub fn probe() -> &'static [u8] {
    static PROBE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let output = build(checkout().join("tests/functions/probe"), &[]);
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        std::fs::read(String::from_utf8(output.stdout).unwrap().trim_end()).unwrap()
    });
    &PROBE
}

/// A server with these flags, and a client that has loaded `library`.
pub fn serving(library: &[u8], flags: &[&str]) -> (Server, Client) {
    let server = Server::with_password(flags);
    let mut client = server.client();
    client.function_load(library).unwrap();
    (server, client)
}

/// A library of one function that counts up to its number of keys times 2^28, then returns `answer`.
pub fn constant(library: &str, function: &str, answer: i64) -> Vec<u8> {
    wat::parse_str(format!(
        r#"(module (@custom "hither" "abi 1\nlibrary {library}\nfunction {function} no-writes")
             (import "hither" "reply_integer" (func $reply (param i64)))
             (memory 1)
             (func (export "fn_{function}") (param $rounds i32) (param i32)
               (local.set $rounds (i32.shl (local.get $rounds) (i32.const 28)))
               (loop (br_if 0 (i32.ge_s (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1))) (i32.const 0))))
               (call $reply (i64.const {answer}))))"#
    ))
    .unwrap()
}

/// A valid module that keeps the compiler busy for many seconds.
pub fn slow_to_compile() -> &'static [u8] {
    static MODULE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let manifest = r#"(@custom "hither" "abi 1\nlibrary slow\nfunction f")"#;
        let entry = r#"(func (export "fn_f") (param i32 i32))"#;
        let functions = "(func call 0 call 0)".repeat(300_000);
        wat::parse_str(format!(
            "(module {manifest} (memory 1) {functions} {entry})"
        ))
        .unwrap()
    });
    &MODULE
}

/// Asserts that no reply has come yet.
#[track_caller]
pub fn assert_unanswered(raw: &Raw) {
    raw.stream().set_nonblocking(true).unwrap();
    let pending = raw.stream().peek(&mut [0]).unwrap_err();
    assert_eq!(pending.kind(), std::io::ErrorKind::WouldBlock);
    raw.stream().set_nonblocking(false).unwrap();
}

#[track_caller]
pub fn integer(reply: hither_client::Result<Value>) -> i64 {
    reply.unwrap().as_integer().unwrap()
}
