//! Another process with a handle on the same store: this program again, taking orders a line at a time.
//! It ends when its input does, so it cannot outlive its parent.

use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{self, ChildStdin, ChildStdout, Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;

use super::{HOT_KEY, Kind, SMALL_BYTES, Site, expect_length, repeat};

/// The parent's end. Dropping it kills the process.
pub struct Child {
    process: process::Child,
    orders: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Child {
    /// Returns once the process is on `core` and has opened the store.
    pub fn start(site: &Site, core: usize) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .arg("--child")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut process = command.spawn()?;
        let orders = process.stdin.take().context("no pipe")?;
        let answers = BufReader::new(process.stdout.take().context("no pipe")?);
        let mut child = Self {
            process,
            orders,
            answers,
        };
        writeln!(
            child.orders,
            "{core} {:?} {}",
            site.kind,
            site.path.display()
        )?;
        child.answer()?;
        Ok(child)
    }

    /// Has it read the hot object for this long. [`Self::reads_per_second`] waits for the result.
    pub fn start_reading(&mut self, length: Duration) -> Result<()> {
        Ok(writeln!(self.orders, "read {}", length.as_micros())?)
    }

    pub fn reads_per_second(&mut self) -> Result<f64> {
        Ok(1e9 / self.answer()?.trim().parse::<f64>()?)
    }

    /// Returns once it holds the writer's lock.
    pub fn hold_lock(&mut self) -> Result<()> {
        writeln!(self.orders, "hold lock")?;
        self.answer().map(drop)
    }

    /// Returns once it has put so many objects, and holds a view of each.
    pub fn open_objects(&mut self, count: u32, are_ephemeral: bool) -> Result<()> {
        let kind = if are_ephemeral {
            "ephemeral"
        } else {
            "lasting"
        };
        writeln!(self.orders, "{kind} {count}")?;
        self.answer().map(drop)
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// Sends `SIGKILL`, and does not wait.
    pub fn kill(&mut self) -> Result<()> {
        Ok(self.process.kill()?)
    }

    fn answer(&mut self) -> Result<String> {
        let mut line = String::new();
        ensure!(
            self.answers.read_line(&mut line)? > 0,
            "a child process failed"
        );
        Ok(line)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// The child's end.
pub fn serve_parent() -> Result<()> {
    let mut orders = std::io::stdin().lines();
    let first = orders.next().context("no orders")??;
    let [core, kind, path] = first.splitn(3, ' ').collect::<Vec<_>>()[..] else {
        bail!("bad order: {first}");
    };
    crate::rig::pin(&[core.parse()?])?;
    let kind = Kind::from_str(kind, true).map_err(|error| anyhow!(error))?;
    let mut handle = kind.open(Path::new(path))?;
    println!("open");
    for order in orders {
        match order?.split_once(' ') {
            Some(("read", micros)) => {
                let read = || expect_length(handle.read(HOT_KEY)?, SMALL_BYTES);
                println!("{}", repeat(Duration::from_micros(micros.parse()?), read)?);
            }
            Some(("hold", "lock")) => handle.hold_lock().map(|()| println!("held"))?,
            Some((kind @ ("ephemeral" | "lasting"), count)) => {
                for number in 0..count.parse::<u32>()? {
                    handle.keep_open(&number.to_le_bytes(), kind == "ephemeral")?;
                }
                println!("open");
            }
            other => bail!("bad order: {other:?}"),
        }
    }
    Ok(())
}
