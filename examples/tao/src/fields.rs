//! The fields of an object or an association: names and values in turn, each after its length as a
//! little-endian `u32`, in the order of the names.

use std::collections::BTreeMap;

use hither::{Rest, Result};

/// The error for a value that this library did not write.
pub const DAMAGED: &str = "a value under `tao:` is not in this library's format";

/// Values by their names. As a reply they are a map.
pub type Fields<'a> = BTreeMap<&'a [u8], &'a [u8]>;

/// Pairs up a call's last arguments. Of two values for one name the later counts.
pub fn from_arguments(Rest(words): &Rest<Vec<u8>>) -> Result<Fields<'_>> {
    let (pairs, []) = words.as_chunks() else {
        return Err("the last field has no value".into());
    };
    let mut fields = Fields::new();
    fields.extend(pairs.iter().map(|[name, value]| (&name[..], &value[..])));
    Ok(fields)
}

/// Appends `fields` to a record, unless their part of it would exceed `most_bytes`.
pub fn encode(mut record: Vec<u8>, fields: &Fields, most_bytes: usize) -> Result<Vec<u8>> {
    let start = record.len();
    for (name, value) in fields {
        push(&mut record, name);
        push(&mut record, value);
    }
    match record.len() - start {
        bytes if bytes <= most_bytes => Ok(record),
        bytes => Err(format!("the fields take {bytes} bytes; the most is {most_bytes}").into()),
    }
}

/// Appends a string after its length.
pub fn push(record: &mut Vec<u8>, string: &[u8]) {
    record.extend((string.len() as u32).to_le_bytes());
    record.extend(string);
}

/// Takes such a string from the front of a record.
pub fn take<'a>(record: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, rest) = record.split_first_chunk()?;
    let (string, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    *record = rest;
    Some(string)
}

/// The fields that make up the rest of a record.
pub fn decode(mut record: &[u8]) -> Result<Fields<'_>> {
    let mut fields = Fields::new();
    while !record.is_empty() {
        let (name, value) = take(&mut record).zip(take(&mut record)).ok_or(DAMAGED)?;
        fields.insert(name, value);
    }
    Ok(fields)
}
