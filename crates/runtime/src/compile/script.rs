//! The first line of a JavaScript library, which is all of it that the host reads.

use hither_limits::functions::SCRIPT_HEADER_BYTES;

use crate::{LoadError, Manifest, manifest::check_name};

const ENGINE: &str = "#!js";

/// Given to the compiler in place of a module, asks for the JavaScript engine.
pub const ENGINE_REQUEST: &[u8] = ENGINE.as_bytes();

/// The name of the library if the payload is JavaScript. It takes constant time.
pub fn script_name(payload: &[u8]) -> Result<Option<String>, LoadError> {
    Ok(script_manifest(payload)?.map(|manifest| manifest.library))
}

/// What the first line says, which is all of a manifest but its functions.
pub fn script_manifest(payload: &[u8]) -> Result<Option<Manifest>, LoadError> {
    let start = String::from_utf8_lossy(&payload[..payload.len().min(SCRIPT_HEADER_BYTES)]);
    let text = start.trim_start_matches('\u{feff}').trim_ascii_start();
    let line = text.split(['\r', '\n']).next().unwrap_or_default();
    let mut words = line.split_ascii_whitespace();
    if !words
        .next()
        .is_some_and(|it| it.eq_ignore_ascii_case(ENGINE))
    {
        return Ok(None);
    }
    if line.len() == text.len() && payload.len() > SCRIPT_HEADER_BYTES {
        let cause = format!("The line '#!js' must end within {SCRIPT_HEADER_BYTES} bytes");
        return Err(cause.into());
    }
    let (mut library, mut server_only) = (None, false);
    for word in words {
        match word.strip_prefix("name=") {
            Some(name) if library.is_none() => library = Some(name),
            None if word == "placement=server" => server_only = true,
            _ => return Err(format!("Invalid metadata value given: {word}").into()),
        }
    }
    let library = library.filter(|name| !name.is_empty());
    let library = library.ok_or("Library name was not given: start with '#!js name=LIBRARY'")?;
    check_name("Library", library)?;
    Ok(Some(Manifest {
        library: library.to_owned(),
        server_only,
        functions: Vec::new(),
    }))
}
