//! A child process that cannot outlive this one, with its output kept in a file.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Write},
    os::unix::process::CommandExt,
    process::{Child, Command, ExitStatus, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use rustix::{
    process::{Pid, Signal, getpid, getppid, kill_process, set_parent_process_death_signal},
    thread::{CpuSet, sched_setaffinity},
};
use tempfile::TempDir;

use crate::Error;

/// How long a server may take to start or to stop, on a machine that may be very busy.
const PATIENCE: Duration = Duration::from_secs(60);
const LOG_NAME: &str = "output.log";

#[derive(Debug)]
pub(crate) struct Process {
    pub child: Child,
    directory: TempDir,
}

impl Process {
    /// Starts `command` and returns the first line of its standard output that contains `ready`.
    pub fn start(
        mut command: Command,
        directory: TempDir,
        cores: Vec<usize>,
        ready: &'static str,
    ) -> Result<(Self, String), Error> {
        let log_path = directory.path().join(LOG_NAME);
        let mut log = File::options().create(true).append(true).open(log_path)?;
        let (output, output_end) = io::pipe()?;
        command
            .stdin(Stdio::null())
            .stdout(output_end)
            .stderr(log.try_clone()?);
        let (child_sender, child) = mpsc::channel();
        let (line_sender, line) = mpsc::channel();
        // The death signal is sent when the *thread* that started the child ends. So the child gets
        // a thread of its own, which copies its output for as long as it lives.
        thread::spawn(move || {
            let _ = child_sender.send(spawn(command, &cores));
            for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line);
                let _ = writeln!(log, "{line}");
                if line.contains(ready) {
                    let _ = line_sender.send(line.into_owned());
                }
            }
        });
        let child = child.recv().map_err(io::Error::other)??;
        let mut process = Self { child, directory };
        match line.recv_timeout(PATIENCE) {
            Ok(line) => Ok((process, line)),
            Err(_) => Err(Error::NotReady {
                status: process.kill()?,
                log: process.log(),
            }),
        }
    }

    pub fn log(&self) -> String {
        let bytes = fs::read(self.directory.path().join(LOG_NAME)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn terminate(&mut self) -> io::Result<ExitStatus> {
        if self.child.try_wait()?.is_none() {
            kill_process(Pid::from_child(&self.child), Signal::TERM)?;
        }
        let started = Instant::now();
        while self.child.try_wait()?.is_none() && started.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(2));
        }
        self.kill()
    }

    fn kill(&mut self) -> io::Result<ExitStatus> {
        self.child.kill()?;
        self.child.wait()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.kill();
    }
}

fn spawn(mut command: Command, cores: &[usize]) -> io::Result<Child> {
    if !cores.is_empty() {
        let mut set = CpuSet::new();
        cores.iter().for_each(|&core| set.set(core));
        sched_setaffinity(None, &set)?;
    }
    let parent = getpid();
    let die_with_parent = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        // The parent may have died before the signal was asked for.
        match getppid() == Some(parent) {
            true => Ok(()),
            false => Err(io::ErrorKind::BrokenPipe.into()),
        }
    };
    // SAFETY: between fork and exec the closure makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(die_with_parent) };
    let program = command.get_program().display().to_string();
    (command.spawn()).map_err(|cause| io::Error::new(cause.kind(), format!("{program}: {cause}")))
}
