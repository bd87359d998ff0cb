//! The files that users write, as text.

use std::path::Path;

use anyhow::{Result, anyhow};

/// UTF-8, with or without a byte order mark.
pub fn decode(bytes: Vec<u8>, path: &Path) -> Result<String> {
    let text = String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        anyhow!(
            "{}:{line}: this is not UTF-8; save the file in that encoding",
            path.display()
        )
    })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
