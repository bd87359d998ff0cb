//! Internal to Hither, with no stable API: `hither._native`, the compiled part of the Python package.
//! `hither/_native.pyi` declares it for Python.
//!
//! Every mutex that Python's threads share here is taken with the GIL and given back before it, so
//! none is ever contended, and a child of `fork` inherits none closed.

mod attached;
mod errors;
mod gil;
mod input;
mod opcodes;
mod output;
mod remote;

use std::{ffi::OsString, path::PathBuf};

use hither_cli::Invocation;
use pyo3::prelude::*;

/// Runs the `hither` command, which `interpreter` starts again when given `leading`.
#[pyfunction]
fn run_command(
    py: Python<'_>,
    interpreter: PathBuf,
    leading: Vec<OsString>,
    arguments: Vec<OsString>,
) -> u8 {
    let interpreter = Some((interpreter, leading));
    gil::release(py, || {
        hither_cli::main(Invocation {
            interpreter,
            arguments,
        })
    })
}

#[pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use super::{
        attached::{Buffer, Handle, Transaction},
        opcodes::check_opcodes,
        remote::{Link, Mailbox, Request},
        run_command,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
