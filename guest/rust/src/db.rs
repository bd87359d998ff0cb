//! The data, as this call's transaction sees it: one snapshot, with the call's own writes on top.
//!
//! Keys need no declaring. Where the store cannot go on, as when memory is full or a read-only
//! function writes, the host ends the call with an error, so few of these return a `Result`.

use crate::{
    Decode, Encode, Response, Result, Scratch, Value,
    abi::{self, Span},
    key::with_key,
};
pub use crate::{
    batch::{get_each, peek_each},
    collections::*,
};

/// The value of `key`, without copying it.
#[inline]
pub fn get(key: impl Encode) -> Option<Value> {
    Value::unpack(with_key(key, |key, length| abi::get(key, length)))
}

/// The value of `key` as a number in decimal, as text, or as any other [`Decode`].
#[inline]
pub fn get_as<T: Decode>(key: impl Encode) -> Result<Option<T>> {
    get(key).map(|value| value.decode()).transpose()
}

/// Copies from byte `offset` of the value as much as fits, and returns the value's whole length.
#[inline]
pub fn get_into(key: impl Encode, offset: usize, buffer: &mut [u8]) -> Option<usize> {
    let length = with_key(key, |key, length| {
        // SAFETY: The host writes only within `buffer`.
        unsafe { abi::get_into(key, length, offset, buffer.as_mut_ptr(), buffer.len()) }
    });
    length.try_into().ok()
}

/// Stores bytes, text or a number. As after `SET`, the key does not expire.
#[inline]
pub fn put(key: impl Encode, value: impl Encode) {
    put_until(key, value, None);
}

/// Stores a value that expires at `deadline_ms`, in milliseconds since 1970.
#[inline]
pub fn put_until(key: impl Encode, value: impl Encode, deadline_ms: Option<u64>) {
    let mut scratch = Scratch::default();
    let value = value.encode(&mut scratch);
    let deadline_ms = encode_deadline(deadline_ms);
    with_key(key, |key, length| {
        abi::put(key, length, value.as_ptr(), value.len(), deadline_ms)
    });
}

/// Stores an argument or another key's value without its bytes entering the sandbox.
#[inline]
pub fn put_value(key: impl Encode, value: &Value, deadline_ms: Option<u64>) {
    let deadline_ms = encode_deadline(deadline_ms);
    with_key(key, |key, length| {
        abi::put_handle(key, length, value.handle, deadline_ms)
    });
}

/// Zero means no deadline to the host, and one is just as long ago.
#[inline]
fn encode_deadline(deadline_ms: Option<u64>) -> u64 {
    deadline_ms.map_or(0, |deadline_ms| deadline_ms.max(1))
}

/// Removes `key`, and returns whether it existed.
#[inline]
pub fn delete(key: impl Encode) -> bool {
    with_key(key, |key, length| abi::delete(key, length)) != 0
}

/// Runs any data command in this call's transaction, as in `db::command(&[&"EXPIRE", &key, &60])`.
pub fn command(words: &[&dyn Encode]) -> Result<Response> {
    let mut scratches: Vec<_> = words.iter().map(|_| Scratch::default()).collect();
    let spans = words.iter().zip(&mut scratches);
    let spans: Vec<_> = spans
        .map(|(word, scratch)| Span::of(word.encode(scratch)))
        .collect();
    command_of_spans(&spans)
}

/// [`command`] for words that are bytes already. It allocates nothing for a reply that is a number.
#[doc(hidden)]
pub fn command_of_spans(words: &[Span]) -> Result<Response> {
    let reply = Value::unpack(abi::command(words.as_ptr(), words.len()));
    let parse = |reply: Value| reply.with_bytes(|mut bytes| Response::parse(&mut bytes));
    match reply.and_then(parse) {
        Some(Response::Error(text)) => Err(text.into()),
        Some(response) => Ok(response),
        None => Err("the command's reply is of a type that this SDK does not know".into()),
    }
}

/// Milliseconds since 1970. The clock stands still during a call.
#[inline]
pub fn now_ms() -> u64 {
    abi::now()
}

/// Random bits, from a seed that the host picks for each call. They are not fit for secrets.
#[inline]
pub fn random() -> u64 {
    abi::random()
}
