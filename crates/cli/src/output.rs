//! Standard output, whose reader may stop early, as `head` does. `println!` would panic then.

use std::io::{self, ErrorKind, Write};

/// Prints a line, or nothing if nobody is reading any more.
pub fn print(text: impl AsRef<str>) -> io::Result<()> {
    match writeln!(io::stdout(), "{}", text.as_ref()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}
