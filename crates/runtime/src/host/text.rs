//! The imports that deal in text and touch no data: the log, and doubles in decimal.

use std::sync::Arc;

use hither_limits::functions::{FUNCTION_TEXT_BYTES, LOG_LINE_BYTES};

use super::{Host, Outcome, State};
use crate::{Code, Data, Failure, Level, Line, Log};

/// The estimated cost of a line or a conversion, apart from its bytes.
const TEXT_NS: usize = 200;

/// Where an instance's lines go, and whose they are.
pub struct Voice<D: Data> {
    pub log: Arc<dyn Log>,
    pub code: Arc<Code<D>>,
}

impl<D: Data> State<D> {
    /// Writes a line as the function that is running, if anyone listens.
    pub fn say(&self, level: Level, text: &[u8]) {
        let Some(Voice { log, code }) = &self.voice else {
            return;
        };
        let manifest = code.manifest();
        log.write(&Line {
            level,
            library: &manifest.library,
            function: self.function.map(|it| &*manifest.functions[it].name),
            text,
        });
    }

    /// The import, which unlike the others also serves an initialiser. Returns whether to settle.
    pub(super) fn log(&mut self, level: u32, text: u32, length: u32) -> Result<bool, Failure> {
        let level =
            Level::from_number(level).ok_or(Failure::Misuse("logged at an unknown level"))?;
        self.say(level, self.memory.bytes(text, length)?);
        Ok(self.meter.slice_is_over())
    }
}

// A whole line is escaped between two looks at the clock.
const _: () = assert!(LOG_LINE_BYTES <= super::PIECE_BYTES);

impl<D: Data> Host<'_, D> {
    pub fn format_double(&mut self, value: f64, destination: u32, capacity: u32) -> Outcome {
        self.add_work(TEXT_NS);
        let text = hither_resp::format_double(value);
        let range = self.state.memory.range(destination, capacity)?;
        let length = text.len().min(range.len());
        self.state.memory.all_mut()[range][..length].copy_from_slice(&text.as_bytes()[..length]);
        Ok(text.len() as i64)
    }

    pub fn parse_double(&mut self, text: u32, length: u32, destination: u32) -> Outcome {
        let bytes = self.state.memory.bytes(text, length)?;
        let short = Some(bytes).filter(|bytes| bytes.len() <= FUNCTION_TEXT_BYTES);
        let value = short.and_then(|bytes| str::from_utf8(bytes).ok()?.parse::<f64>().ok());
        self.add_work(TEXT_NS + FUNCTION_TEXT_BYTES.min(length as usize));
        let range = self
            .state
            .memory
            .range(destination, size_of::<f64>() as u32)?;
        if let Some(value) = value {
            self.state.memory.all_mut()[range].copy_from_slice(&value.to_le_bytes());
        }
        Ok(value.is_some().into())
    }
}
