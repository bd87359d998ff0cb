//! A module that cannot be loaded is refused with the cause.

use std::time::Duration;

use super::{
    harness::{Guest, MANIFEST, module},
    store::Map,
};
use crate::{Compiler, Function, Manifest, Runtime, inspect};

const ENTRY: &str = r#"(func (export "fn_f") (param i32 i32))"#;

#[track_caller]
fn assert_refused(module: &[u8], cause: &str) {
    let error = inspect(module).unwrap_err().to_string();
    assert!(error.contains(cause), "{error:?} lacks {cause:?}");
}

#[test]
fn a_payload_that_is_no_module_is_told_apart() {
    assert_refused(b"#!lua name=x\nreturn 1", "Engine 'lua' not found");
    assert_refused(b"\xef\xbb\xbf\r\n#!lua name=x", "Engine 'lua' not found");
    assert_refused(b"return 1", "Missing library metadata");
    assert_refused(b"", "Missing library metadata");
    assert_refused(b"(module)", "text format");
    assert_refused(b"\x7fELF\x02", "Machine code is never accepted");
    assert_refused(b"target/basics.wasm", "name of a file");
    assert_refused(b"asm\x01\x01", "lost its zero bytes");
    assert_refused(b"\0asm\x0d\0\x01\0", "component");
    assert_refused(&vec![0; (8 << 20) + 1], "larger than 8 MiB");
    assert_refused(&module("", "")[..100], "Invalid WebAssembly module");
}

#[test]
fn a_module_that_breaks_a_rule_is_refused() {
    let cases = [
        (
            r#"(import "env" "sin" (func)) (memory 1)"#,
            "imports 'env.sin', which the host does not have",
        ),
        (
            r#"(import "hither" "settle" (func (param i64) (result i64))) (memory 1)"#,
            "imports 'hither.settle'",
        ),
        (
            r#"(import "hither" "get" (memory 1))"#,
            "imports 'hither.get'",
        ),
        (
            r#"(import "wasi_snapshot_preview1" "fd_write" (func)) (memory 1)"#,
            "has no WASI",
        ),
        (
            r#"(import "hither" "now" (func)) (memory 1)"#,
            "signature (func), and should have (func (result i64))",
        ),
        (
            r#"(memory 1) (func (export "_initialize") (param i32))"#,
            "export '_initialize' has the signature",
        ),
        (r#"(memory (export "hither:memory") 1)"#, "is reserved"),
        ("", "defines no memory"),
        ("(memory 1025)", "more than 64 MiB of memory"),
        ("(memory 1) (memory 1)", "multiple memories"),
        ("(memory 1 1 shared)", "threads"),
        ("(memory i64 1)", "memory64"),
        (
            "(memory 1) (table 16385 funcref)",
            "more than 16384 table elements",
        ),
        (
            "(memory 1) (table 1 funcref) (func (table.fill (i32.const 0) (ref.null func) (i32.const 1)))",
            "cannot be interrupted",
        ),
    ];
    for (items, cause) in cases {
        assert_refused(
            &wat::parse_str(format!("(module {MANIFEST} {items} {ENTRY})")).unwrap(),
            cause,
        );
    }
    let passive = format!(r#"(data "{}")"#, "x".repeat(65_537));
    assert_refused(
        &module(&passive, ""),
        "65536 bytes in a passive data segment",
    );
}

#[test]
fn an_entry_may_be_named_by_a_reference() {
    let entry = r#"(func $other (export "fn_other") (param i32 i32))"#;
    let mut guest = Guest::with(entry, "(call $reply_i32 (ref.is_null (ref.func $other)))");
    assert_eq!(guest.text(), ":0");
}

#[test]
fn a_manifest_that_breaks_a_rule_is_refused() {
    let cases = [
        (
            "abi 2\\nnovelty",
            "needs ABI version 2, and this server has version 1",
        ),
        ("library a\\nfunction f", "no line 'abi 1'"),
        ("abi 1\\nfunction f", "Library name was not given"),
        ("abi 1\\nlibrary a", "No functions registered"),
        ("abi 1\\nlibrary a-b", "Library names can only contain"),
        (
            "abi 1\\nlibrary a\\nlibrary b",
            "two libraries, 'a' and 'b'",
        ),
        ("abi 1\\nlibrary a\\nfunction f fast", "unknown flag 'fast'"),
        (
            "abi 1\\nlibrary a\\nfunction f\\nfunction F",
            "already exists",
        ),
        (
            "abi 1\\nlibrary a\\nfunction g",
            "no function of its own named 'fn_g'",
        ),
        (
            "abi 1\\nlibrary a\\nfunction h",
            "export 'fn_h' has the signature (func)",
        ),
        (
            "abi 1\\ncolour blue",
            "Invalid library metadata: 'colour blue'",
        ),
    ];
    for (manifest, cause) in cases {
        let text = format!(
            r#"(module (@custom "hither" "{manifest}") (memory 1) {ENTRY} (func (export "fn_h")))"#
        );
        assert_refused(&wat::parse_str(text).unwrap(), cause);
    }
    assert_refused(b"\0asm\x01\0\0\0", "no custom section named 'hither'");
}

#[test]
fn a_manifest_may_be_joined_from_pieces() {
    let text = "\u{feff}function b no-writes\r\nabi 1\n\n\0 library  x \nabi 1\nfunction\tA\nlibrary x\n\0";
    let manifest = Manifest::parse(text).unwrap();
    let function = |name: &str, read_only| Function {
        name: name.to_owned(),
        read_only,
    };
    assert_eq!(
        manifest.functions,
        [function("A", false), function("b", true)]
    );
    assert_eq!(
        [&b"a"[..], b"B", b"c"].map(|name| manifest.find(name)),
        [Some(0), Some(1), None]
    );
    assert_eq!(Manifest::parse(&manifest.to_string()), Ok(manifest));
}

#[test]
fn a_module_with_no_imports_loads() {
    let module = wat::parse_str(format!("(module {MANIFEST} (memory 1) {ENTRY})")).unwrap();
    let runtime = Runtime::<Map>::new(Compiler::InProcess).unwrap();
    let code = runtime.load(module, &mut Duration::default()).unwrap();
    assert_eq!(code.manifest().library, "test");
}

#[test]
fn a_child_that_fails_is_reported() {
    let cases = [
        (
            "/bin/sh",
            "exec /bin/sleep 60",
            50,
            "takes too long to compile: more than 50ms",
        ),
        (
            "/bin/sh",
            "ulimit -c 0; kill -XCPU $$",
            60_000,
            "takes too long to compile: more than 3 s of CPU time",
        ),
        ("/bin/sh", "echo nonsense", 60_000, "ended without a result"),
        ("/no/such/program", "", 60_000, "could not be run"),
    ];
    for (program, script, timeout_ms, cause) in cases {
        let compiler = Compiler::Child {
            program: program.into(),
            arguments: vec!["-c".into(), script.into()],
            cpu_seconds: 3,
            timeout: Duration::from_millis(timeout_ms),
        };
        let mut cpu_time = Duration::ZERO;
        let loaded = Runtime::<Map>::new(compiler)
            .unwrap()
            .load(module("", ""), &mut cpu_time);
        let error = loaded.err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
        assert!(cpu_time > Duration::ZERO);
    }
}
