//! Both ends of compiling in a child process.
//!
//! The child reads the module from its standard input and limits itself before it looks at it. It
//! writes the CPU time that it used in nanoseconds and the length of a text, as two little-endian
//! `u64`s; then that text; then the machine code. With no machine code the text is an error, and
//! otherwise the manifest.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    os::unix::process::ExitStatusExt,
    path::Path,
    process::{ChildStdout, Command, ExitStatus, Stdio},
    time::{Duration, Instant},
};

use hither_limits::{
    MIB,
    functions::{COMPILE_MEMORY_BYTES, COMPILED_BYTES, MODULE_BYTES},
};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    fs::{MemfdFlags, memfd_create},
    process::{Resource, Rlimit, Signal, getrlimit, setrlimit},
    time::{ClockId, clock_gettime},
};

use super::{Compiled, script::ENGINE_REQUEST};
use crate::{LoadError, Manifest, config::Image};

/// A tenth of a busy core. At the lowest priority a busy server could load nothing in time.
const NICENESS: i32 = 10;

/// The body of the child process, which compiles `javascript_engine` if it is asked for that.
pub fn run_compile_child(
    cpu_seconds: u64,
    javascript_engine: &[u8],
    engine_cache: Option<&Path>,
) -> io::Result<()> {
    lower_limit(Resource::Core, 0, 0)?;
    lower_limit(Resource::Cpu, cpu_seconds, cpu_seconds.saturating_add(1))?;
    lower_limit(
        Resource::Data,
        COMPILE_MEMORY_BYTES as u64,
        COMPILE_MEMORY_BYTES as u64,
    )?;
    // The thread that started this process waits for it, and ends only with the server.
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    // If the machine runs out of memory, let the kernel end this process and spare the server.
    // Where /proc is read-only, the limit above has to do.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");

    let mut source = Vec::new();
    io::stdin()
        .take(MODULE_BYTES as u64)
        .read_to_end(&mut source)?;
    let (source, image, cache) = match &*source {
        // This happens once and every script waits for it, so it keeps its priority.
        ENGINE_REQUEST => (javascript_engine, Image::Shared, engine_cache),
        module => {
            rustix::process::nice(NICENESS)?;
            (module, Image::Copied, None)
        }
    };
    let (text, artifact) = match super::compile(source, image, cache) {
        Ok(compiled) => (compiled.manifest.to_string(), compiled.artifact),
        Err(error) => (error.to_string(), Vec::new()),
    };
    let cpu_time = Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
    let header = [cpu_time.as_nanos() as u64, text.len() as u64].map(u64::to_le_bytes);
    let mut output = io::stdout().lock();
    for part in [header.as_flattened(), text.as_bytes(), &artifact] {
        output.write_all(part)?;
    }
    output.flush()
}

fn lower_limit(resource: Resource, current: u64, maximum: u64) -> io::Result<()> {
    let inherited = getrlimit(resource).maximum.unwrap_or(u64::MAX);
    let limit = Rlimit {
        current: Some(current.min(inherited)),
        maximum: Some(maximum.min(inherited)),
    };
    Ok(setrlimit(resource, limit)?)
}

/// Runs the child to its end, and adds the CPU time that it used to `cpu_time`.
pub fn compile(
    command: Command,
    source: &[u8],
    cpu_seconds: u64,
    timeout: Duration,
    cpu_time: &mut Duration,
) -> Result<Compiled, LoadError> {
    let started = Instant::now();
    let ended = run(command, source, started + timeout);
    if let Ok((status, output)) = &ended
        && status.success()
        && let Some((used, text, artifact)) = split(output)
    {
        *cpu_time += used;
        if artifact.is_empty() {
            return Err(text.into());
        }
        let (manifest, artifact) = (Manifest::parse(text)?, artifact.to_vec());
        return Ok(Compiled { manifest, artifact });
    }
    // A child that was stopped could not say what it used.
    *cpu_time += started.elapsed().min(Duration::from_secs(cpu_seconds));
    let slow = "The module takes too long to compile";
    Err(LoadError::from(match ended {
        Ok((status, _)) if status.signal() == Some(Signal::XCPU.as_raw()) => {
            format!("{slow}: more than {cpu_seconds} s of CPU time")
        }
        Ok((status, _)) if status.signal() == Some(Signal::ABORT.as_raw()) => {
            let limit = COMPILE_MEMORY_BYTES / MIB;
            format!("The module takes too much memory to compile: the limit is {limit} MiB")
        }
        Ok((status, _)) => format!("The compiler ended without a result ({status})"),
        Err(error) if error.kind() == io::ErrorKind::TimedOut => {
            format!("{slow}: more than {timeout:?}")
        }
        Err(error) => format!("The compiler could not be run: {error}"),
    }))
}

fn split(output: &[u8]) -> Option<(Duration, &str, &[u8])> {
    let (cpu_ns, rest) = output.split_first_chunk()?;
    let (text_length, rest) = rest.split_first_chunk()?;
    let (text, artifact) = rest.split_at_checked(u64::from_le_bytes(*text_length) as usize)?;
    let cpu_time = Duration::from_nanos(u64::from_le_bytes(*cpu_ns));
    Some((cpu_time, str::from_utf8(text).ok()?, artifact))
}

fn run(
    mut command: Command,
    source: &[u8],
    deadline: Instant,
) -> io::Result<(ExitStatus, Vec<u8>)> {
    // Unlike a pipe, a file takes the whole module without waiting for the child.
    let mut input = File::from(memfd_create("module", MemfdFlags::CLOEXEC)?);
    input.write_all(source)?;
    input.rewind()?;
    // The environment may hold the operator's password. A Python that runs this program may need
    // one variable to find its own library.
    let command = command
        .env_clear()
        .envs(std::env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)))
        .stdin(input)
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn()?;
    let output = read_until(child.stdout.take().expect("it is piped"), deadline);
    if output.is_err() {
        child.kill()?;
    }
    Ok((child.wait()?, output?))
}

fn read_until(mut pipe: ChildStdout, deadline: Instant) -> io::Result<Vec<u8>> {
    let (mut output, mut piece) = (Vec::new(), vec![0; 1 << 16]);
    while output.len() <= COMPILED_BYTES + MIB {
        let left = deadline.saturating_duration_since(Instant::now());
        let left = Timespec::try_from(left).map_err(io::Error::other)?;
        let ready = || poll(&mut [PollFd::new(&pipe, PollFlags::IN)], Some(&left));
        if rustix::io::retry_on_intr(ready)? == 0 {
            return Err(io::ErrorKind::TimedOut.into());
        }
        match pipe.read(&mut piece)? {
            0 => return Ok(output),
            length => output.extend_from_slice(&piece[..length]),
        }
    }
    Err(io::Error::other("it wrote too much"))
}
