//! Hands a JavaScript library to a new instance of the engine, and learns what it exports.
//!
//! The engine is a guest like any other, so nothing that it returns is trusted.

use hither_limits::KIB;
use wasmtime::{Instance, Store};

use super::{PIECE_BYTES, State, memory::span_range};
use crate::{Code, Data, Failure, Manifest, abi};

/// More than the longest manifest that is within the limits.
const MANIFEST_BYTES: usize = 32 * KIB;

/// Runs the library's top level, and returns its manifest.
pub(crate) async fn start_script<D: Data>(
    store: &mut Store<State<D>>,
    engine: Instance,
    code: &Code<D>,
) -> wasmtime::Result<Manifest> {
    let reserve = engine.get_typed_func::<u32, u32>(&mut *store, abi::SCRIPT_RESERVE)?;
    let start = engine.get_typed_func::<(), u64>(&mut *store, abi::SCRIPT_START)?;

    let source = code.source();
    let mut address = reserve.call_async(&mut *store, source.len() as u32).await?;
    for piece in source.chunks(PIECE_BYTES) {
        let state = store.data_mut();
        let range = state.memory.range(address, piece.len() as u32)?;
        address = range.end as u32;
        state.memory.all_mut()[range].copy_from_slice(piece);
        state.meter.pace().await;
    }

    let refusal = |text| Failure::Error(format!("ERR {text}"));
    let started = start.call_async(&mut *store, ()).await;
    let span = started.map_err(|error| match Failure::caught(error) {
        Failure::Panic(text) => refusal(text),
        other => other,
    })?;
    let range = span_range(span.to_le_bytes());
    let length = range.len().min(MANIFEST_BYTES);
    let functions = store
        .data()
        .memory
        .bytes(range.start as u32, length as u32)?;
    let text = format!("{}{}", code.manifest, String::from_utf8_lossy(functions));
    Ok(Manifest::parse(&text).map_err(|error| refusal(error.to_string()))?)
}
