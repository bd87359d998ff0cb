//! A reply as a tree.

use std::ptr;

use hither_handle::Value;

use crate::{
    arguments::{Opaque, Tagged, hither_bytes, opaque},
    status::hither_status,
};

/// A reply, or a part of one that lasts as long as the whole. The functions that read one take NULL
/// for a nil reply, and give 0 or nothing for a reply of another type.
pub struct hither_reply(Tagged<Node>);
opaque!(hither_reply(Node), "reply", b"hi:reply");

/// The type of a reply.
pub type hither_type = i32;

/// Nothing.
pub const HITHER_REPLY_NIL: hither_type = 0;
/// Any bytes, or a status such as "OK".
pub const HITHER_REPLY_STRING: hither_type = 1;
/// A signed number of 64 bits.
pub const HITHER_REPLY_INTEGER: hither_type = 2;
/// A floating-point number.
pub const HITHER_REPLY_DOUBLE: hither_type = 3;
/// True or false, read as the integer 1 or 0.
pub const HITHER_REPLY_BOOLEAN: hither_type = 4;
/// Elements in order.
pub const HITHER_REPLY_ARRAY: hither_type = 5;
/// Elements in no particular order.
pub const HITHER_REPLY_SET: hither_type = 6;
/// Elements that are names and values in turn.
pub const HITHER_REPLY_MAP: hither_type = 7;
/// An error inside another reply, read as a string.
pub const HITHER_REPLY_ERROR: hither_type = 8;

pub(crate) struct Node {
    kind: hither_type,
    content: Content,
    is_root: bool,
}

enum Content {
    Nothing,
    Integer(i64),
    Double(f64),
    /// With a NUL after them.
    Bytes(Vec<u8>),
    Elements(Vec<hither_reply>),
}

impl hither_reply {
    pub(crate) fn root(value: Value) -> Self {
        let mut reply = Self::part(value);
        reply.0.inner.is_root = true;
        reply
    }

    fn part(value: Value) -> Self {
        let string = |mut bytes: Vec<u8>| {
            bytes.push(0);
            Content::Bytes(bytes)
        };
        let elements =
            |items: Vec<Value>| Content::Elements(items.into_iter().map(Self::part).collect());
        let (kind, content) = match value {
            Value::Null => (HITHER_REPLY_NIL, Content::Nothing),
            Value::Bulk(bytes) => (HITHER_REPLY_STRING, string(bytes)),
            Value::Simple(text) | Value::Verbatim(text) | Value::BigNumber(text) => {
                (HITHER_REPLY_STRING, string(text.into()))
            }
            Value::Error(text) => (HITHER_REPLY_ERROR, string(text.into())),
            Value::Integer(number) => (HITHER_REPLY_INTEGER, Content::Integer(number)),
            Value::Boolean(truth) => (HITHER_REPLY_BOOLEAN, Content::Integer(truth.into())),
            Value::Double(number) => (HITHER_REPLY_DOUBLE, Content::Double(number)),
            Value::Array(items) | Value::Push(items) => (HITHER_REPLY_ARRAY, elements(items)),
            Value::Set(items) => (HITHER_REPLY_SET, elements(items)),
            Value::Map(pairs) => (
                HITHER_REPLY_MAP,
                elements(pairs.into_iter().flat_map(<[_; 2]>::from).collect()),
            ),
        };
        Self::new(Node {
            kind,
            content,
            is_root: false,
        })
    }
}

unsafe fn content<'a>(reply: *const hither_reply) -> &'a Content {
    // SAFETY: the caller's contract.
    unsafe { hither_reply::from_pointer(reply) }.map_or(&Content::Nothing, |it| &it.0.inner.content)
}

impl Content {
    fn bytes(&self) -> Option<&[u8]> {
        let Self::Bytes(bytes) = self else {
            return None;
        };
        Some(bytes.split_last()?.1)
    }

    fn elements(&self) -> &[hither_reply] {
        if let Self::Elements(elements) = self {
            elements
        } else {
            &[]
        }
    }
}

/// The reply's type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_reply_type(reply: *const hither_reply) -> hither_type {
    // SAFETY: the caller's contract.
    unsafe { hither_reply::from_pointer(reply) }.map_or(HITHER_REPLY_NIL, |it| it.0.inner.kind)
}

/// The bytes of a string or an error. A NUL follows them, and is not counted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_reply_bytes(reply: *const hither_reply) -> hither_bytes {
    // SAFETY: the caller's contract.
    hither_bytes::of(unsafe { content(reply) }.bytes().unwrap_or_default())
}

/// The value of an integer or a boolean.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_reply_integer(reply: *const hither_reply) -> i64 {
    // SAFETY: the caller's contract.
    match unsafe { content(reply) } {
        Content::Integer(number) => *number,
        _ => 0,
    }
}

/// The value of a double, or the nearest to that of an integer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_reply_double(reply: *const hither_reply) -> f64 {
    // SAFETY: the caller's contract.
    match unsafe { content(reply) } {
        Content::Double(number) => *number,
        Content::Integer(number) => *number as f64,
        _ => 0.0,
    }
}

/// The number of elements. A map has two for each entry.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_reply_count(reply: *const hither_reply) -> usize {
    // SAFETY: the caller's contract.
    unsafe { content(reply) }.elements().len()
}

/// One element, or NULL past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_reply_element(
    reply: *const hither_reply,
    index: usize,
) -> *const hither_reply {
    // SAFETY: the caller's contract.
    unsafe { content(reply) }
        .elements()
        .get(index)
        .map_or(ptr::null(), ptr::from_ref)
}

/// The value under `name` in a map, or NULL if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_reply_field(
    reply: *const hither_reply,
    name: hither_bytes,
) -> *const hither_reply {
    // SAFETY: the caller's contract.
    let (kind, content, name) =
        unsafe { (hither_reply_type(reply), content(reply), name.get("name")) };
    let (HITHER_REPLY_MAP, Ok(name)) = (kind, name) else {
        return ptr::null();
    };
    let mut entries = content.elements().chunks_exact(2);
    let entry = entries.find(|entry| entry[0].0.inner.content.bytes() == Some(name));
    entry.map_or(ptr::null(), |entry| &raw const entry[1])
}

/// Frees a whole reply. `reply` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_reply_free(reply: *mut hither_reply) -> hither_status {
    const PART: &str = "a part of a reply is freed with the whole";
    // SAFETY: the caller's contract.
    unsafe { hither_reply::free(reply, |it| (!it.0.inner.is_root).then_some(PART)) }
}
