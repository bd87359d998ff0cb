//! Standard output and standard error, whose reader may stop early, as `head` does. `println!` and
//! `eprintln!` would panic then.

use std::io::{self, ErrorKind, Write};

use serde_json::Value;

/// Prints a line, or nothing if nobody is reading any more.
pub fn print(text: impl AsRef<str>) -> io::Result<()> {
    match writeln!(io::stdout(), "{}", text.as_ref()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

/// Prints a line on standard error, if it can.
macro_rules! tell {
    ($($format:tt)*) => {{
        let line = format!($($format)*) + "\n";
        let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
    }};
}
pub(crate) use tell;

/// The flag that chooses between output for people and for programs.
#[derive(Clone, Copy, clap::Args)]
pub struct Output {
    /// Prints the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Output {
    /// Prints a line for people only.
    pub fn text(self, text: impl AsRef<str>) -> io::Result<()> {
        if self.json { Ok(()) } else { print(text) }
    }

    /// Prints a line for programs only.
    pub fn data(self, data: Value) -> io::Result<()> {
        match self.json {
            true => print(data.to_string()),
            false => Ok(()),
        }
    }

    /// Prints one or the other.
    pub fn result(self, text: impl AsRef<str>, data: Value) -> io::Result<()> {
        self.text(text).and(self.data(data))
    }
}
