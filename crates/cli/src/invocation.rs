//! How this program was started, and how to start it again. In the Python package it is a script
//! and not a binary, so the process's own executable and arguments say nothing about it.

use std::{env, ffi::OsString, io, path::PathBuf, sync::OnceLock};

use hither_launch::Launch;
use hither_runtime::Compiler;

static CURRENT: OnceLock<Invocation> = OnceLock::new();

/// One run of the `hither` command.
#[derive(Default)]
pub struct Invocation {
    /// A program, and the arguments with which it becomes the `hither` command. `None` if this
    /// process's executable is that command.
    pub interpreter: Option<(PathBuf, Vec<OsString>)>,
    /// What follows `hither`.
    pub arguments: Vec<OsString>,
}

impl Invocation {
    pub(crate) fn enter(self) -> &'static Self {
        CURRENT.get_or_init(|| self)
    }

    pub(crate) fn current() -> &'static Self {
        CURRENT.get_or_init(Self::default)
    }

    /// Compiles modules in a child that is this same program.
    pub(crate) fn compiler(&self) -> Compiler {
        let Some((interpreter, leading)) = &self.interpreter else {
            return Compiler::this_program();
        };
        let mut compiler = Compiler::hither(interpreter);
        if let Compiler::Child { arguments, .. } = &mut compiler {
            arguments.splice(..0, leading.iter().cloned());
        }
        compiler
    }

    /// A private server that is this same program.
    pub(crate) fn launch(&self) -> io::Result<Launch> {
        Ok(match &self.interpreter {
            Some((interpreter, leading)) => Launch::hither(interpreter).leading_args(leading),
            None => Launch::hither(env::current_exe()?),
        })
    }
}
