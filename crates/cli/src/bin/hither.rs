//! The `hither` binary.

use std::{env, process::ExitCode};

use hither_cli::Invocation;

fn main() -> ExitCode {
    ExitCode::from(hither_cli::main(Invocation {
        interpreter: None,
        arguments: env::args_os().skip(1).collect(),
    }))
}
