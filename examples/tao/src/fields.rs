//! The fields of an object or an association: names and values in turn, each after its length as a
//! little-endian `u32`, in the order of the names.

use std::collections::BTreeMap;

use hither::{Reply, Rest, Result, abi};

/// The error for a value that this library did not write.
pub const DAMAGED: &str = "a value under `tao:` is not in this library's format";

/// Fields that are being changed.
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
#[inline]
pub fn take<'a>(record: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, rest) = record.split_first_chunk()?;
    let (string, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    *record = rest;
    Some(string)
}

/// Fields as they are stored, checked to be whole. As a reply they are a map.
pub struct Stored<'a> {
    bytes: &'a [u8],
    count: usize,
}

impl<'a> Stored<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        let (mut rest, mut count) = (bytes, 0);
        while !rest.is_empty() {
            take(&mut rest).and(take(&mut rest)).ok_or(DAMAGED)?;
            count += 1;
        }
        Ok(Self { bytes, count })
    }

    #[inline]
    pub fn pairs(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> + use<'a> {
        let mut rest = self.bytes;
        std::iter::from_fn(move || take(&mut rest).zip(take(&mut rest)))
    }
}

impl Reply for Stored<'_> {
    #[inline]
    fn send(self) -> Result<()> {
        // Straight through the ABI, since building a map to send would cost more than the lookup.
        abi::reply_map(self.count);
        (self.pairs()).try_for_each(|(name, value)| name.send().and(value.send()))
    }
}
