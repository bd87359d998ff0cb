//! Replies from bytes. A reply that arrives in pieces is not decoded again from its start.

use hither_limits::REPLY_DEPTH;

use crate::{Value, parse_integer};

/// Bytes that are not a reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid reply: {0}")]
pub struct DecodeError(&'static str);

/// An aggregate that still lacks elements.
#[derive(Debug)]
struct Open {
    sigil: u8,
    left: u64,
    items: Vec<Value>,
}

enum Item {
    Whole(Value),
    Open(Open),
}

/// The state between the pieces of a stream of replies.
#[derive(Debug, Default)]
pub struct Decoder {
    open: Vec<Open>,
}

impl Decoder {
    /// Decodes the next reply and moves `input` past what it used. After `None`, call again with
    /// what is left of `input` followed by more bytes.
    pub fn decode(&mut self, input: &mut &[u8]) -> Result<Option<Value>, DecodeError> {
        while let Some(item) = next_item(input)? {
            match item {
                Item::Open(_) if self.open.len() == REPLY_DEPTH => {
                    return Err(DecodeError("nested too deeply"));
                }
                Item::Open(open) => self.open.push(open),
                Item::Whole(value) if self.open.is_empty() => return Ok(Some(value)),
                Item::Whole(value) => self.add(value),
            }
            while let Some(open) = self.open.pop_if(|open| open.left == 0) {
                match close(open) {
                    Some(value) if self.open.is_empty() => return Ok(Some(value)),
                    Some(value) => self.add(value),
                    None => {}
                }
            }
        }
        Ok(None)
    }

    fn add(&mut self, value: Value) {
        if let Some(open) = self.open.last_mut() {
            open.items.push(value);
            open.left -= 1;
        }
    }
}

/// The finished aggregate, or nothing for attributes, which only annotate the next reply.
fn close(Open { sigil, items, .. }: Open) -> Option<Value> {
    Some(match sigil {
        b'*' => Value::Array(items),
        b'~' => Value::Set(items),
        b'>' => Value::Push(items),
        b'%' => {
            let mut items = items.into_iter();
            Value::Map(std::iter::from_fn(|| items.next().zip(items.next())).collect())
        }
        _ => return None,
    })
}

fn next_item(input: &mut &[u8]) -> Result<Option<Item>, DecodeError> {
    let Some(end) = memchr::memchr(b'\n', input) else {
        return Ok(None);
    };
    let [sigil, ref line @ .., b'\r'] = input[..end] else {
        return Err(DecodeError("a line does not end in CRLF"));
    };
    let mut rest = &input[end + 1..];
    let item = match (sigil, line) {
        (b'$' | b'*', b"-1") => Item::Whole(Value::Null),
        (b'$' | b'=' | b'!', _) => {
            let Some((bytes, after)) = rest.split_at_checked(length(line)? as usize + 2) else {
                return Ok(None);
            };
            rest = after;
            Item::Whole(string(sigil, bytes)?)
        }
        (b'*' | b'~' | b'>' | b'%' | b'|', _) => Item::Open(Open {
            sigil,
            left: length(line)? << u32::from(matches!(sigil, b'%' | b'|')),
            items: Vec::new(),
        }),
        _ => Item::Whole(scalar(sigil, line).ok_or(DecodeError("unknown type or bad number"))?),
    };
    *input = rest;
    Ok(Some(item))
}

fn length(line: &[u8]) -> Result<u64, DecodeError> {
    let number = parse_integer(line).and_then(|number| number.try_into().ok());
    number.ok_or(DecodeError("bad length"))
}

fn string(sigil: u8, bytes: &[u8]) -> Result<Value, DecodeError> {
    match (sigil, bytes.strip_suffix(b"\r\n")) {
        (b'$', Some(bytes)) => Ok(Value::Bulk(bytes.to_vec())),
        (b'!', Some(bytes)) => Ok(Value::Error(text(bytes))),
        (b'=', Some([_, _, _, b':', bytes @ ..])) => Ok(Value::Verbatim(text(bytes))),
        _ => Err(DecodeError("a string does not match its header")),
    }
}

fn scalar(sigil: u8, line: &[u8]) -> Option<Value> {
    Some(match (sigil, line) {
        (b'+', _) => Value::Simple(text(line)),
        (b'-', _) => Value::Error(text(line)),
        (b':', _) => Value::Integer(parse_integer(line)?),
        (b',', _) => Value::Double(str::from_utf8(line).ok()?.parse().ok()?),
        (b'(', _) => Value::BigNumber(text(line)),
        (b'#', b"t" | b"f") => Value::Boolean(line == b"t"),
        (b'_', b"") => Value::Null,
        _ => return None,
    })
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
