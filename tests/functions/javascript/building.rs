//! `hither fn build` of TypeScript and JavaScript.

use std::fs;

use super::*;

/// Builds a file, and returns the library or else what the command said.
pub fn build_file(name: &str, source: &str) -> Result<String, String> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(name);
    fs::write(&path, source).unwrap();
    let output = build(&path, &[]);
    assert_eq!(fs::read_to_string(&path).unwrap(), source);
    let text = |bytes| String::from_utf8(bytes).unwrap();
    match output.status.code() {
        Some(0) => Ok(fs::read_to_string(text(output.stdout).trim_end()).unwrap()),
        Some(1) => Err(text(output.stderr)),
        _ => panic!("{output:?}"),
    }
}

pub fn typescript_is_stripped_and_loads(client: &mut Client) {
    let source = "\u{feff}\r\n#!js name=typed\r\nimport type { A } from './a';
        enum Step { One = 1, Two }
        interface Sum { total: number }
        class Box<T> { constructor(readonly value: T) {} }
        export function add(_: string[], [a]: string[]): number {
          return (new Box({ total: Number(a!) + Step.Two }).value satisfies Sum).total;
        }
        add.readOnly = true;";
    let built = build_file("typed.ts", source).unwrap();
    assert_eq!(client.function_load(built).unwrap(), "typed");
    assert_eq!(integer(client.fcall_ro("add", (), 40)), 42);
}

#[test]
fn javascript_is_checked_and_left_as_it_is() {
    let source = library("\n\nexport   const f = () => 1");
    assert_eq!(build_file("a.js", &source), Ok(source));
}

#[test]
fn a_script_that_does_not_build_is_told_why() {
    let nested = |opening: &str| library(&opening.repeat(250_000 / opening.len()));
    for (name, source, cause) in [
        ("a.ts", library("\nlet é: number = );"), "a.ts:3:17: "),
        ("a.js", library("let a: number"), "a.js:2:"),
        ("a.ts", library("let a; let a;"), "already been declared"),
        (
            "a.ts",
            "let a".into(),
            "must start with `#!js name=LIBRARY`",
        ),
        ("a.ts", library(&" ".repeat(300_000)), "larger than 256 KiB"),
        ("a.ts", nested("["), "a.ts:2:"),
        ("a.js", nested("("), "a.js:2:"),
        (
            "a.ts",
            library("\nimport { f } from './b'; f()"),
            "a.ts:3:1: a library is one file",
        ),
        (
            "a.js",
            library("export * from './b'"),
            "a.js:2:1: a library is one file",
        ),
    ] {
        let error = build_file(name, &source).unwrap_err();
        assert!(error.contains(cause), "{cause}: {error}");
    }
}
