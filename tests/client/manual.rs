//! The manual's examples are the ones that are compiled, and they work.

use std::{path::Path, process::Command};

use crate::support::{BINARY, Server};

#[test]
fn the_examples_are_real_and_print_what_they_should() {
    let server = Server::hither(&[]);
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("../client/examples");
    for (name, expected) in [
        ("blocking", "Ada has made 1 visit\nHello, Ada\n"),
        ("tasks", "Counted to 1000\n"),
        ("watch", "The number is 2\n"),
    ] {
        let source = std::fs::read_to_string(sources.join(format!("{name}.rs"))).unwrap();
        let (_comment, code) = source.split_once("\n\n").unwrap();
        assert!(
            include_str!("../../docs/client.md").contains(code),
            "{name}"
        );
        let program = Path::new(BINARY).with_file_name("examples").join(name);
        let output = Command::new(program).arg(server.url()).output();
        let output = output.expect("build the examples: cargo build --workspace --examples");
        assert_eq!(output.stdout, expected.as_bytes(), "{output:?}");
    }
}
