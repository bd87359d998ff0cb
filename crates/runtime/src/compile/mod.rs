//! Turns a module into machine code: check it, rewrite it, compile it.
//!
//! None of those steps is bounded in time or memory by itself, so a server takes all three in a
//! child process, and looks only at the first bytes of a module in its own.

mod bulk;
mod cache;
mod child;
mod format;
mod leash;
mod rewrite;
mod script;
mod survey;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use hither_limits::{
    MIB,
    functions::{
        COMPILE_CPU_SECONDS, COMPILE_WALL_SECONDS, COMPILED_BYTES, ENGINE_COMPILE_SECONDS,
    },
};

pub(crate) use self::script::script_manifest;
pub use self::{child::run_compile_child, format::check_format, script::script_name};
use crate::{
    Manifest,
    config::{self, Image},
};

/// Why a module was refused, as the text of an error reply without its code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LoadError(String);

impl From<String> for LoadError {
    fn from(mut text: String) -> Self {
        // The text may quote a name of any length.
        text.truncate(text.floor_char_boundary(512));
        Self(text)
    }
}

impl From<&str> for LoadError {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<wasmparser::BinaryReaderError> for LoadError {
    fn from(error: wasmparser::BinaryReaderError) -> Self {
        format!("Invalid WebAssembly module: {error}").into()
    }
}

/// Where modules are compiled.
#[derive(Clone, Debug)]
pub enum Compiler {
    /// In the calling thread, without limits: only for modules that are trusted or known to compile.
    InProcess,
    /// In a process of its own for each module.
    Child {
        /// A build of this same program. What it writes is run as machine code.
        program: PathBuf,
        /// What makes it call [`run_compile_child`]. The CPU limit is added as a last argument.
        arguments: Vec<OsString>,
        /// The CPU time that it may use.
        cpu_seconds: u64,
        /// How long it may take, however little CPU it gets.
        timeout: Duration,
    },
}

pub(crate) struct Compiled {
    pub manifest: Manifest,
    pub artifact: Vec<u8>,
}

impl Compiler {
    /// Compiles with the `hither` binary at `program`, under the standard limits.
    pub fn hither(program: impl Into<PathBuf>) -> Self {
        Self::Child {
            program: program.into(),
            arguments: vec!["fn".into(), "compile".into()],
            cpu_seconds: COMPILE_CPU_SECONDS as u64,
            timeout: Duration::from_secs(COMPILE_WALL_SECONDS as u64),
        }
    }

    /// Compiles with the running `hither` binary, even after its file has been replaced.
    pub fn this_program() -> Self {
        Self::hither("/proc/self/exe")
    }

    /// Has a `hither` child keep the compiled JavaScript engine in `directory`, and look there first.
    pub fn with_engine_cache(mut self, directory: Option<&Path>) -> Self {
        if let (Self::Child { arguments, .. }, Some(directory)) = (&mut self, directory) {
            let mut flag = OsString::from("--engine-cache=");
            flag.push(directory);
            arguments.push(flag);
        }
        self
    }

    /// Only the child has the engine's module. It is our own, so it gets more time than a tenant's.
    pub(crate) fn compile_engine(&self) -> Result<Compiled, LoadError> {
        let Self::Child {
            program, arguments, ..
        } = self
        else {
            return Err("This server has no JavaScript engine".into());
        };
        let seconds = ENGINE_COMPILE_SECONDS as u64;
        let mut command = std::process::Command::new(program);
        command.args(arguments).arg(seconds.to_string());
        let (timeout, mut cpu_time) = (Duration::from_secs(seconds), Duration::ZERO);
        child::compile(
            command,
            script::ENGINE_REQUEST,
            seconds,
            timeout,
            &mut cpu_time,
        )
        .map_err(|error| format!("The JavaScript engine is not available: {error}").into())
    }

    pub(crate) fn compile(
        &self,
        source: &[u8],
        cpu_time: &mut Duration,
    ) -> Result<Compiled, LoadError> {
        match self {
            Self::InProcess => {
                let started = Instant::now();
                let compiled = compile(source, Image::Copied, None);
                *cpu_time += started.elapsed();
                compiled
            }
            Self::Child {
                program,
                arguments,
                cpu_seconds,
                timeout,
            } => {
                let mut command = std::process::Command::new(program);
                command.args(arguments).arg(cpu_seconds.to_string());
                child::compile(command, source, *cpu_seconds, *timeout, cpu_time)
            }
        }
    }
}

/// The manifest of a module that passes every check short of being compiled.
pub fn inspect(source: &[u8]) -> Result<Manifest, LoadError> {
    check_format(source)?;
    let survey = survey::survey(source)?;
    rewrite::rewrite(source, &survey)?;
    Ok(survey.manifest)
}

fn compile(source: &[u8], image: Image, cache: Option<&Path>) -> Result<Compiled, LoadError> {
    let survey = survey::survey(source)?;
    let rewritten = rewrite::rewrite(source, &survey)?;
    let artifact = config::engine(image)
        .and_then(|engine| match cache {
            Some(directory) => cache::precompile(&engine, &rewritten, directory),
            None => engine.precompile_module(&rewritten),
        })
        .map_err(|error| format!("The module could not be compiled: {error:#}"))?;
    if artifact.len() > COMPILED_BYTES {
        let limit = COMPILED_BYTES / MIB;
        return Err(format!("The module compiles to more than {limit} MiB of machine code").into());
    }
    Ok(Compiled {
        manifest: survey.manifest,
        artifact,
    })
}
