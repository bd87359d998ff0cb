//! Lines for the tenant to read with `hither fn logs`, as in `log::info(format_args!("{hits} hits"))`.
//!
//! A line stays in the log even if its call fails or starts again. The server drops lines that come
//! too fast.

use std::fmt::Display;

use crate::abi;

fn write(level: u32, line: &dyn Display) {
    let line = line.to_string();
    abi::log(level, line.as_ptr(), line.len());
}

/// A line that is of use while developing.
pub fn debug(line: impl Display) {
    write(0, &line);
}

/// An ordinary line.
pub fn info(line: impl Display) {
    write(1, &line);
}

/// A line that says that something may be wrong.
pub fn warning(line: impl Display) {
    write(2, &line);
}

/// A line that says that something is wrong.
pub fn error(line: impl Display) {
    write(3, &line);
}
