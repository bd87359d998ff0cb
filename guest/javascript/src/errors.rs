//! Turns what JavaScript threw into the text of an error reply.

use std::ffi::CStr;

use hither::abi;
use rquickjs_sys::JS_IsError;

use crate::{
    source_map,
    value::{Result, Thrown, Value},
};

/// The library's name in stack traces.
pub const FILE: &CStr = c"library.js";
/// Short enough that the host does not cut off the line number that follows.
const MESSAGE_BYTES: usize = 8 * 1024;

/// Ends the instance with this message.
pub fn stop(message: &str) -> ! {
    abi::panic(message.as_ptr(), message.len());
    unreachable!("the host does not return from a panic")
}

pub fn describe(Thrown(thrown): &Thrown) -> String {
    let text = match thrown.is(JS_IsError) {
        true => describe_error(thrown),
        false => thrown.to_text(),
    };
    text.unwrap_or_else(|_| "the function threw something that has no text".to_owned())
}

fn describe_error(error: &Value) -> Result<String> {
    let name = error.get(c"name")?.to_text()?;
    let mut text = error.get(c"message")?.to_text()?;
    // A plain error's message comes first, so that it can start with a code.
    if name != "Error" || text.is_empty() {
        text = format!("{name}: {text}");
    }
    text.truncate(text.floor_char_boundary(MESSAGE_BYTES));
    if let Some((line, column)) = place(&error.get(c"stack")?.to_text()?) {
        text += &match source_map::origin(line, column) {
            Some((file, line, column)) => format!(" ({file}, line {line}, column {column})"),
            None => format!(" (line {line}, column {column})"),
        };
    }
    Ok(text)
}

/// The innermost place in the library that a stack trace names.
fn place(stack: &str) -> Option<(u32, u32)> {
    stack.lines().find_map(|frame| {
        let mut parts = frame.trim_end_matches(')').rsplitn(3, ':');
        let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let is_own = parts.next()?.as_bytes().ends_with(FILE.to_bytes());
        is_own.then_some((line, column))
    })
}
