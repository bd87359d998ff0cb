//! The records of a tenant's keys.

use hither_limits::{KEY_BYTES, KEYSPACES};
use hither_store::{Effect, Halt, Key, Kind};

use super::{Encoder, Input};
use crate::Error;

const STRING: u64 = 1;
const DELETE: u64 = 2;
const FLUSH: u64 = 3;
const CLEAR: u64 = 4;
const COLLECTION: u64 = 5;
const EDITS: u64 = 6;
const APPEND: u64 = 7;
const SAVED: u64 = 8;
const VERSION: u64 = 9;

const CLOSE: u64 = 0;
const FIELD: u64 = 1;
const MEMBER: u64 = 2;
const SCORE: u64 = 3;
const REMOVE: u64 = 4;
const INSERT: u64 = 5;
const REPLACE: u64 = 6;
const REMOVE_RANGE: u64 = 7;

/// The kinds of collection, numbered from 1.
const KINDS: [Kind; 4] = [Kind::Hash, Kind::Set, Kind::SortedSet, Kind::List];
/// No arena is larger.
const LARGEST_VALUE_BYTES: usize = 1 << 43;
/// The clock has no more bits.
const LAST_VERSION: u64 = 1 << 53;

#[inline(always)]
pub(super) fn write(out: &mut Encoder<'_>, effect: Effect<'_>) -> Result<(), Halt> {
    match effect {
        Effect::String {
            key,
            deadline_ms,
            bytes,
        } => {
            write_key(out, STRING, key)?;
            write_deadline(out, deadline_ms);
            out.bytes(bytes)
        }
        Effect::Delete { key } => write_key(out, DELETE, key),
        Effect::Flush { keyspace } => write_numbers(out, [FLUSH, keyspace as u64]),
        Effect::Clear => write_numbers(out, [CLEAR]),
        Effect::Append {
            key,
            deadline_ms,
            version,
            kept_bytes,
            bytes,
        } => {
            write_key(out, APPEND, key)?;
            write_deadline(out, deadline_ms);
            write_numbers(out, [version, kept_bytes as u64])?;
            out.bytes(bytes)
        }
        Effect::Open {
            key,
            deadline_ms,
            kind,
            edited_in,
        } => {
            write_key(out, edited_in.map_or(COLLECTION, |_| EDITS), key)?;
            write_deadline(out, deadline_ms);
            out.number(
                KINDS
                    .iter()
                    .position(|&it| it == kind)
                    .ok_or(Halt::Corrupt)? as u64
                    + 1,
            );
            edited_in.map_or(Ok(()), |version| write_numbers(out, [version]))
        }
        Effect::Saved { key, version } => {
            write_key(out, SAVED, key)?;
            write_numbers(out, [version])
        }
        Effect::Field { member, value } => {
            write_member(out, FIELD, member)?;
            out.bytes(value)
        }
        Effect::Member { member } => write_member(out, MEMBER, member),
        // Only an overwritten arena has such a score, and no reader would take it.
        Effect::Score { score, .. } if score.is_nan() => Err(Halt::Corrupt),
        Effect::Score { member, score } => {
            write_member(out, SCORE, member)?;
            out.raw(&score.to_le_bytes())
        }
        Effect::Remove { member } => write_member(out, REMOVE, member),
        Effect::Insert { index, value } => {
            write_numbers(out, [INSERT, index as u64])?;
            out.bytes(value)
        }
        Effect::Replace { index, value } => {
            write_numbers(out, [REPLACE, index as u64])?;
            out.bytes(value)
        }
        Effect::RemoveRange { index, count } => {
            write_numbers(out, [REMOVE_RANGE, index as u64, count as u64])
        }
        Effect::Close => write_numbers(out, [CLOSE]),
    }
}

pub(super) fn write_version(out: &mut Encoder<'_>, version: u64) {
    out.number(VERSION);
    out.number(version);
}

#[inline(always)]
fn write_numbers<const COUNT: usize>(
    out: &mut Encoder<'_>,
    numbers: [u64; COUNT],
) -> Result<(), Halt> {
    numbers.into_iter().for_each(|number| out.number(number));
    Ok(())
}

#[inline(always)]
fn write_key(out: &mut Encoder<'_>, tag: u64, key: Key<'_>) -> Result<(), Halt> {
    out.number(tag);
    write_member(out, key.keyspace as u64, key.name)
}

/// Whatever an arena holds, nothing is written that would stop the next start for every tenant.
#[inline(always)]
fn write_member(out: &mut Encoder<'_>, tag: u64, member: &[u8]) -> Result<(), Halt> {
    if member.len() > KEY_BYTES {
        return Err(Halt::Corrupt);
    }
    out.number(tag);
    out.bytes(member)
}

#[inline(always)]
fn write_deadline(out: &mut Encoder<'_>, deadline_ms: Option<u64>) {
    out.number(deadline_ms.map_or(0, |deadline_ms| deadline_ms.saturating_add(1)));
}

/// A keyspace and a key.
pub(crate) type Name = (usize, Vec<u8>);

/// A record without its long parts, which follow it in the stream.
#[derive(Debug)]
pub(crate) enum Record {
    /// `length` bytes follow.
    String {
        name: Name,
        deadline_ms: Option<u64>,
        length: usize,
    },
    Delete(Name),
    Flush(usize),
    Clear,
    /// Edits follow.
    Collection {
        name: Name,
        deadline_ms: Option<u64>,
        kind: Kind,
        edited_in: Option<u64>,
    },
    /// `length` bytes follow.
    Append {
        name: Name,
        deadline_ms: Option<u64>,
        version: u64,
        kept_bytes: u64,
        length: usize,
    },
    Saved(Name, u64),
    Version(u64),
}

/// One change to a collection.
#[derive(Debug)]
pub(crate) enum Edit {
    Field(Vec<u8>, Vec<u8>),
    Member(Vec<u8>),
    Score(Vec<u8>, f64),
    Remove(Vec<u8>),
    Insert(usize, Vec<u8>),
    Replace(usize, Vec<u8>),
    RemoveRange(usize, usize),
}

impl Record {
    pub fn read(input: &mut Input<'_>) -> Result<Self, Error> {
        let keyspace = |input: &mut Input<'_>| input.bounded(KEYSPACES as u64 - 1);
        let name =
            |input: &mut Input<'_>| Ok::<_, Error>((keyspace(input)?, input.bytes(KEY_BYTES)?));
        let deadline = |input: &mut Input<'_>| Ok::<_, Error>(input.number()?.checked_sub(1));
        let length = |input: &mut Input<'_>| input.bounded(LARGEST_VALUE_BYTES as u64);
        Ok(match input.number()? {
            STRING => Self::String {
                name: name(input)?,
                deadline_ms: deadline(input)?,
                length: length(input)?,
            },
            DELETE => Self::Delete(name(input)?),
            FLUSH => Self::Flush(keyspace(input)?),
            CLEAR => Self::Clear,
            tag @ (COLLECTION | EDITS) => Self::Collection {
                name: name(input)?,
                deadline_ms: deadline(input)?,
                kind: *(KINDS.get(input.number()?.wrapping_sub(1) as usize))
                    .ok_or_else(|| input.damaged("a collection is of an unknown kind"))?,
                edited_in: (tag == EDITS).then(|| input.number()).transpose()?,
            },
            APPEND => Self::Append {
                name: name(input)?,
                deadline_ms: deadline(input)?,
                version: input.number()?,
                kept_bytes: input.number()?,
                length: length(input)?,
            },
            SAVED => Self::Saved(name(input)?, input.number()?),
            VERSION => Self::Version(input.number()?.min(LAST_VERSION)),
            _ => return Err(input.damaged("a record is of an unknown kind")),
        })
    }
}

impl Edit {
    /// The next edit, or nothing at the end of the collection.
    pub fn read(input: &mut Input<'_>) -> Result<Option<Self>, Error> {
        let member = |input: &mut Input<'_>| input.bytes(KEY_BYTES);
        let value = |input: &mut Input<'_>| input.bytes(LARGEST_VALUE_BYTES);
        let index = |input: &mut Input<'_>| input.bounded(u64::MAX);
        Ok(Some(match input.number()? {
            CLOSE => return Ok(None),
            FIELD => Self::Field(member(input)?, value(input)?),
            MEMBER => Self::Member(member(input)?),
            SCORE => match (member(input)?, f64::from_le_bytes(input.array()?)) {
                (_, score) if score.is_nan() => {
                    return Err(input.damaged("a score is not a number"));
                }
                (member, score) => Self::Score(member, score),
            },
            REMOVE => Self::Remove(member(input)?),
            INSERT => Self::Insert(index(input)?, value(input)?),
            REPLACE => Self::Replace(index(input)?, value(input)?),
            REMOVE_RANGE => Self::RemoveRange(index(input)?, index(input)?),
            _ => return Err(input.damaged("an edit is of an unknown kind")),
        }))
    }

    /// The memory that it takes.
    pub fn held_bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Field(member, value) => member.len() + value.len(),
                Self::Member(bytes) | Self::Score(bytes, _) | Self::Remove(bytes) => bytes.len(),
                Self::Insert(_, value) | Self::Replace(_, value) => value.len(),
                Self::RemoveRange(..) => 0,
            }
    }
}

/// The commonest record without a copy: a string that lies whole at the start of `bytes`, which are
/// moved past it. Returns its key, deadline and value.
#[inline(always)]
pub(crate) fn peek_string<'a>(bytes: &mut &'a [u8]) -> Option<(Key<'a>, Option<u64>, &'a [u8])> {
    #[inline(always)]
    fn number(rest: &mut &[u8]) -> Option<u64> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = *rest.split_off_first()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }
    let rest = &mut &**bytes;
    number(rest).filter(|&tag| tag == STRING)?;
    let keyspace = number(rest).filter(|&it| it < KEYSPACES as u64)? as usize;
    let length = number(rest).filter(|&it| it <= KEY_BYTES as u64)? as usize;
    let name = rest.split_off(..length)?;
    let (deadline_ms, length) = (number(rest)?.checked_sub(1), number(rest)? as usize);
    let value = rest.split_off(..length)?;
    *bytes = rest;
    Some((Key { keyspace, name }, deadline_ms, value))
}
