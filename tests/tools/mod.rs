//! The command line and the load generator.

mod bench;
mod command_line;
mod demo;
mod import;
mod launch;
mod load;
mod manual;
mod prerequisites;
mod stock_clients;
mod tenant;

use std::process::Command;

/// The standard output of a command that must succeed.
#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The standard error of a command that must fail in good order, and print no result.
#[track_caller]
fn fail(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        matches!(output.status.code(), Some(1..=6)),
        "{command:?}: {output:?}"
    );
    assert_eq!(String::from_utf8_lossy(&output.stdout), "");
    String::from_utf8(output.stderr).unwrap()
}
