//! Tells from its first bytes whether a payload is a library, and if not, what it seems to be.

use hither_limits::{MIB, functions::MODULE_BYTES};

use crate::{LoadError, script_name};

const ADVICE: &str = "Functions are WebAssembly modules from `hither fn build`, or JavaScript whose \
                      first line is `#!js name=LIBRARY`. Load one with `valkey-cli -x FUNCTION LOAD < FILE`";

/// Refuses a payload that is too large or is neither a binary module nor JavaScript. It takes
/// constant time.
pub fn check_format(payload: &[u8]) -> Result<(), LoadError> {
    if payload.len() > MODULE_BYTES {
        return Err(format!("The library is larger than {} MiB", MODULE_BYTES / MIB).into());
    }
    if payload.starts_with(b"\0asm") || script_name(payload)?.is_some() {
        return Ok(());
    }
    let start = String::from_utf8_lossy(&payload[..payload.len().min(256)]);
    let text = start.trim_start_matches('\u{feff}').trim();
    let cause = if let Some(line) = text.strip_prefix("#!") {
        let engine = line.split_whitespace().next().unwrap_or_default();
        format!("Engine '{engine}' not found")
    } else if text.starts_with("\x7fELF") {
        "Machine code is never accepted".to_owned()
    } else if text.starts_with("(module") || text.starts_with(";;") {
        "This is the text format of WebAssembly, not the binary one".to_owned()
    } else if text.starts_with("asm\x01") {
        "The module has lost its zero bytes, as it does in a shell's $(...)".to_owned()
    } else if payload.starts_with(b"\xff\xfe") || payload.starts_with(b"\xfe\xff") {
        "This text is UTF-16, and must be saved as UTF-8".to_owned()
    } else if [".wasm", ".js", ".ts"].iter().any(|it| text.ends_with(it)) {
        "This is the name of a file, not its contents".to_owned()
    } else {
        "Missing library metadata".to_owned()
    };
    Err(format!("{cause}. {ADVICE}").into())
}
