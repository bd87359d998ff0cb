//! What JavaScript may ask of the host: `db`, the clock and random numbers.
//!
//! Bytes become a string only if they are UTF-8, and a string becomes bytes only if it is Unicode.

use std::{ffi::CStr, mem::MaybeUninit};

use hither::abi;
use rquickjs_sys::*;

use crate::{
    errors,
    library::{PHASE, Phase},
    quickjs,
    value::{Result, Thrown, Value},
};

/// Up to this many bytes are read in one host call, by way of the stack.
const SHORT_BYTES: usize = 256;

/// An object with these methods.
macro_rules! methods {
    ($($name:literal: $function:ident,)*) => {{
        let object = Value::object()?;
        $(add_method(&object, $name, {
            unsafe extern "C" fn method(
                _: *mut JSContext,
                _this: JSValue,
                count: i32,
                arguments: *mut JSValue,
            ) -> JSValue {
                let arguments = match count {
                    // SAFETY: QuickJS lends that many live values.
                    1.. => unsafe { std::slice::from_raw_parts(arguments.cast(), count as usize) },
                    _ => &[],
                };
                $function(Arguments(arguments)).map_or_else(Thrown::raise, Value::into_raw)
            }
            Some(method)
        })?;)*
        Ok(object)
    }};
}

fn add_method(object: &Value, name: &CStr, method: JSCFunction) -> Result<()> {
    object.define(
        Value::string(&name.to_string_lossy())?,
        Value::function(name, method)?,
    )
}

pub fn database() -> Result<Value> {
    methods! {
        c"get": get,
        c"getString": get_string,
        c"getInto": get_into,
        c"put": put,
        c"delete": delete,
        c"command": command,
        c"now": now,
    }
}

/// What the prelude builds on.
pub fn internals() -> Result<Value> {
    methods! {
        c"random": random,
        c"encode": encode,
        c"decode": decode,
        c"log": log,
        c"compileEncoding": compile_encoding,
        c"compileConsole": compile_console,
        c"compileCollections": compile_collections,
    }
}

struct Arguments<'a>(&'a [Value]);

impl Arguments<'_> {
    fn at(&self, index: usize) -> &Value {
        static UNDEFINED: Value = Value::UNDEFINED;
        self.0.get(index).unwrap_or(&UNDEFINED)
    }

    fn with_key<T>(&self, visit: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        require_call()?;
        self.at(0).with_bytes("a key", visit)
    }
}

const NOT_IN_A_CALL: &str =
    "db, the clock and Math.random work only inside a function, not while the library loads";

fn require_call() -> Result<()> {
    match PHASE.get() {
        Phase::Calling { .. } => Ok(()),
        _ => Err(Thrown::error(NOT_IN_A_CALL)),
    }
}

/// The clock behind `Date`, by the name under which QuickJS's C library looks for it.
#[unsafe(no_mangle)]
extern "C" fn __rquickjs_host_now_us() -> f64 {
    match PHASE.get() {
        Phase::Starting => 0.0,
        Phase::Loading => errors::stop(NOT_IN_A_CALL),
        Phase::Calling { .. } => abi::now() as f64 * 1000.0,
    }
}

/// Copies as much as fits, and returns the whole length.
fn read(handle: u32, destination: &mut [u8]) -> usize {
    // SAFETY: The host writes only within the destination.
    unsafe { abi::read(handle, 0, destination.as_mut_ptr(), destination.len()) }
}

/// The bytes if they fit the buffer, and otherwise their length.
fn read_short(
    handle: u32,
    buffer: &mut [MaybeUninit<u8>; SHORT_BYTES],
) -> std::result::Result<&[u8], usize> {
    let start = buffer.as_mut_ptr().cast();
    // SAFETY: The host writes only within the buffer, and fills it as far as the bytes go.
    unsafe {
        match abi::read(handle, 0, start, SHORT_BYTES) {
            length @ ..=SHORT_BYTES => Ok(std::slice::from_raw_parts(start, length)),
            length => Err(length),
        }
    }
}

pub fn read_bytes(handle: u32) -> Result<Value> {
    match read_short(handle, &mut [MaybeUninit::uninit(); SHORT_BYTES]) {
        Ok(bytes) => copy(bytes),
        Err(length) => Value::byte_array(length, |bytes| _ = read(handle, bytes)),
    }
}

pub fn read_text(handle: u32, refusal: &str) -> Result<Value> {
    match read_short(handle, &mut [MaybeUninit::uninit(); SHORT_BYTES]) {
        Ok(bytes) => text(bytes, refusal),
        Err(length) => {
            let mut long = vec![0; length];
            read(handle, &mut long);
            text(&long, refusal)
        }
    }
}

pub fn text(bytes: &[u8], refusal: &str) -> Result<Value> {
    Value::text(bytes).unwrap_or_else(|| Err(Thrown::type_error(refusal)))
}

pub fn copy(bytes: &[u8]) -> Result<Value> {
    // SAFETY: QuickJS copies the bytes, and the result is ours.
    unsafe {
        Value::own(JS_NewUint8ArrayCopy(
            quickjs::context(),
            bytes.as_ptr(),
            bytes.len() as size_t,
        ))
    }
}

fn look_up(arguments: Arguments, convert: impl FnOnce(u32) -> Result<Value>) -> Result<Value> {
    let found = arguments.with_key(|key| Ok(abi::get(key.as_ptr(), key.len())))?;
    if found == -1 {
        return Ok(Value::NULL);
    }
    let handle = (found >> 32) as u32;
    let value = convert(handle);
    abi::release(handle);
    value
}

fn get(arguments: Arguments) -> Result<Value> {
    look_up(arguments, read_bytes)
}

fn get_string(arguments: Arguments) -> Result<Value> {
    look_up(arguments, |handle| {
        read_text(handle, "the value is not UTF-8: read it with db.get")
    })
}

fn get_into(arguments: Arguments) -> Result<Value> {
    let offset = match arguments.at(2) {
        offset if offset.tag() == JS_TAG_UNDEFINED => Some(0.0),
        offset => offset
            .as_number()
            .filter(|it| *it >= 0.0 && it.fract() == 0.0),
    };
    let offset =
        offset.ok_or_else(|| Thrown::type_error("an offset must be a whole number from 0 up"))?;
    let destination = arguments.at(1).buffer()?;
    let destination =
        destination.ok_or_else(|| Thrown::type_error("a destination must be a typed array"))?;
    // The key may lie in the destination, so no reference to it lasts into the copy.
    let into = |key: *const [u8]| {
        let (start, capacity) = (destination.cast(), destination.len());
        // SAFETY: No JavaScript has run since the destination was found.
        unsafe { abi::get_into(key.cast(), key.len(), offset as usize, start, capacity) }
    };
    require_call()?;
    let length = match arguments.at(0).buffer()? {
        Some(key) => into(key),
        None => arguments.with_key(|key| Ok(into(key)))?,
    };
    Ok(Value::small_integer(length as i32))
}

fn put(arguments: Arguments) -> Result<Value> {
    arguments.with_key(|key| {
        arguments.at(1).with_bytes("a value", |value| {
            abi::put(key.as_ptr(), key.len(), value.as_ptr(), value.len(), 0);
            Ok(Value::UNDEFINED)
        })
    })
}

fn delete(arguments: Arguments) -> Result<Value> {
    arguments.with_key(|key| Ok(Value::boolean(abi::delete(key.as_ptr(), key.len()) != 0)))
}

fn command(arguments: Arguments) -> Result<Value> {
    require_call()?;
    crate::command::run(arguments.0)
}

fn now(_: Arguments) -> Result<Value> {
    require_call()?;
    Ok(Value::number(abi::now() as f64))
}

fn random(_: Arguments) -> Result<Value> {
    require_call()?;
    let bits = abi::random() >> (u64::BITS - f64::MANTISSA_DIGITS);
    Ok(Value::number(
        bits as f64 / (1u64 << f64::MANTISSA_DIGITS) as f64,
    ))
}

fn compile_encoding(_: Arguments) -> Result<Value> {
    quickjs::run_script(
        concat!(include_str!("encoding.js"), "\0").as_bytes(),
        c"encoding",
    )
}

fn compile_console(_: Arguments) -> Result<Value> {
    quickjs::run_script(
        concat!(include_str!("console.js"), "\0").as_bytes(),
        c"console",
    )
}

fn compile_collections(_: Arguments) -> Result<Value> {
    quickjs::run_script(
        concat!(include_str!("collections.js"), "\0").as_bytes(),
        c"collections",
    )
}

/// Takes a level and a line.
fn log(arguments: Arguments) -> Result<Value> {
    let level = arguments.at(0).as_number().unwrap_or_default() as u32;
    arguments.at(1).with_wtf8(|line| {
        abi::log(level, line.as_ptr(), line.len());
        Ok(Value::UNDEFINED)
    })
}

fn encode(arguments: Arguments) -> Result<Value> {
    arguments.at(0).with_bytes("the text", copy)
}

/// Takes the bytes, and whether what is not UTF-8 is an error.
fn decode(arguments: Arguments) -> Result<Value> {
    arguments
        .at(0)
        .with_bytes("the input", |bytes| match arguments.at(1).is_truthy() {
            true => text(bytes, "the input is not UTF-8"),
            false => Value::string(&String::from_utf8_lossy(bytes)),
        })
}
