//! A reply as `valkey-cli -3` shows it on a terminal, so that its sessions can be pasted into cases.

use std::fmt::Write;

use base64::{Engine, prelude::BASE64_STANDARD};
use hither_client::Value;
use serde_json::json;

pub fn show(reply: &Value) -> String {
    match reply {
        Value::Null => "(nil)".to_owned(),
        Value::Simple(text) | Value::Verbatim(text) => printable(text),
        Value::Error(text) => format!("(error) {}", printable(text)),
        Value::Integer(number) => format!("(integer) {number}"),
        Value::Double(number) => format!("(double) {}", hither_resp::format_double(*number)),
        Value::BigNumber(digits) => format!("(big number) {digits}"),
        Value::Boolean(value) => format!("({value})"),
        Value::Bulk(bytes) => quoted(bytes),
        Value::Array(items) | Value::Push(items) => numbered(items.iter().map(show), ')', "array"),
        Value::Set(items) => numbered(items.iter().map(show), '~', "set"),
        Value::Map(pairs) => numbered(pairs.iter().map(pair), '#', "hash"),
    }
}

/// A reply as JSON. What JSON has no form for becomes an object whose one key says what it is.
pub fn data(reply: &Value) -> serde_json::Value {
    match reply {
        Value::Null => json!(null),
        Value::Simple(text) | Value::Verbatim(text) => json!(text),
        Value::Error(text) => json!({"error": text}),
        Value::Integer(number) => json!(number),
        Value::Double(number) if number.is_finite() => json!(number),
        Value::Double(number) => json!({"double": hither_resp::format_double(*number)}),
        Value::BigNumber(digits) => json!({"big_number": digits}),
        Value::Boolean(value) => json!(value),
        Value::Bulk(bytes) => match str::from_utf8(bytes) {
            Ok(text) => json!(text),
            Err(_) => json!({"base64": BASE64_STANDARD.encode(bytes)}),
        },
        Value::Array(items) | Value::Push(items) | Value::Set(items) => {
            items.iter().map(data).collect()
        }
        Value::Map(pairs) => {
            let named = pairs
                .iter()
                .map(|(key, value)| Some((key.as_str()?, data(value))));
            let listed = pairs.iter().map(|(key, value)| [data(key), data(value)]);
            let object = named.collect::<Option<serde_json::Value>>();
            let is_whole =
                |it: &serde_json::Value| it.as_object().is_some_and(|it| it.len() == pairs.len());
            object
                .filter(is_whole)
                .unwrap_or_else(|| json!({"pairs": Vec::from_iter(listed)}))
        }
    }
}

/// Text from a function, which must not steer the terminal.
pub fn printable(text: &str) -> String {
    let escape = |character: char| match character.is_control() && !matches!(character, '\n' | '\t')
    {
        true => character.escape_default().to_string(),
        false => character.to_string(),
    };
    text.replace("\r\n", "\n").chars().map(escape).collect()
}

fn pair((key, value): &(Value, Value)) -> String {
    let (key, value) = (show(key), show(value));
    let separator = if value.contains('\n') { "\n" } else { "" };
    format!("{key} => {separator}{value}")
}

fn numbered(items: impl ExactSizeIterator<Item = String>, mark: char, kind: &str) -> String {
    if items.len() == 0 {
        return format!("(empty {kind})");
    }
    let width = items.len().to_string().len();
    let indented_line = format!("\n{}", " ".repeat(width + 2));
    let number = |(position, item): (usize, String)| {
        format!(
            "{position:width$}{mark} {}",
            item.replace('\n', &indented_line)
        )
    };
    (1..).zip(items).map(number).collect::<Vec<_>>().join("\n")
}

fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            0x07 => text += r"\a",
            0x08 => text += r"\b",
            b'\'' => text.push('\''),
            _ => _ = write!(text, "{}", byte.escape_ascii()),
        }
    }
    text + "\""
}
