//! `db.command`, which is in most functions and so allocates nothing of its own.

use std::cell::Cell;

use hither::{Encode, Response, Scratch, abi::Span};
use rquickjs_sys::*;

use crate::{
    api::{copy, text},
    library::{PHASE, Phase},
    value::{Result, Thrown, Value},
};

/// Buffers that have grown beyond this are not kept for the next command.
const KEPT_BYTES: usize = 4096;

/// A command's words end to end, where each ends, and the same as the host takes it.
#[derive(Default)]
struct Words {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    spans: Vec<Span>,
}

thread_local! {
    static SPARE: Cell<Option<Box<Words>>> = const { Cell::new(None) };
}

pub fn run(arguments: &[Value]) -> Result<Value> {
    if arguments.is_empty() {
        return Err(Thrown::type_error("a command needs a name"));
    }
    let mut words = SPARE.take().unwrap_or_default();
    arguments.iter().try_for_each(|word| words.push(word))?;
    let response = words.run();
    if words.bytes.capacity() + words.ends.capacity() <= KEPT_BYTES {
        SPARE.set(Some(words));
    }
    convert(&response.map_err(|error| Thrown::error(error.message()))?)
}

impl Words {
    fn push(&mut self, word: &Value) -> Result<()> {
        let mut append = |bytes: &[u8]| {
            self.bytes.extend_from_slice(bytes);
            self.ends.push(self.bytes.len());
            Ok(())
        };
        match word.tag() {
            JS_TAG_INT => append(
                (word.as_number().unwrap_or_default() as i32).encode(&mut Scratch::default()),
            ),
            JS_TAG_FLOAT64 | JS_TAG_BIG_INT | JS_TAG_SHORT_BIG_INT => word.with_wtf8(append),
            _ => word.with_bytes("a word that is not a number", append),
        }
    }

    /// Leaves the words empty.
    fn run(&mut self) -> hither::Result<Response> {
        let mut start = 0;
        let span = |end| Span::of(&self.bytes[std::mem::replace(&mut start, end)..end]);
        self.spans.extend(self.ends.drain(..).map(span));
        let response = hither::db::command_of_spans(&self.spans);
        self.spans.clear();
        self.bytes.clear();
        response
    }
}

fn convert(response: &Response) -> Result<Value> {
    const NOT_TEXT: &str = "the command's reply is not UTF-8: set the function's `binary` to true";
    match response {
        Response::Null => Ok(Value::NULL),
        Response::Status(text) | Response::Verbatim(text) => Value::string(text),
        Response::Error(text) => Ok(Thrown::error(text).0),
        Response::Integer(number) => Value::integer(*number),
        Response::Double(number) => Ok(Value::number(*number)),
        Response::Boolean(value) => Ok(Value::boolean(*value)),
        Response::Bytes(bytes) => match PHASE.get() {
            Phase::Calling { is_binary: true } => copy(bytes),
            _ => text(bytes, NOT_TEXT),
        },
        Response::Array(items) | Response::Set(items) => Value::array(items.iter().map(convert)),
        Response::Map(pairs) => {
            let object = Value::object()?;
            for (name, value) in pairs {
                let name = match name.as_bytes() {
                    Some(name) => text(name, "a name in the command's reply is not UTF-8")?,
                    None => convert(name)?,
                };
                object.define(name, convert(value)?)?;
            }
            Ok(object)
        }
    }
}
