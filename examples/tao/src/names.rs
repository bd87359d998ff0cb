//! Ids, times and type names, and the keys that are made of them.

use hither::{Decode, Encode, Result, Scratch, Value, db};

/// The longest name of a type.
const TYPE_BYTES: usize = 64;
/// The longest id in a key, with its colon.
const ID_BYTES: usize = 20;
/// Room for the longest key: a prefix, two ids and a type.
const KEY_BYTES: usize = 16 + 2 * ID_BYTES + TYPE_BYTES;

/// The key of the last id that was given to an object.
pub const LAST_ID: &str = "tao:last-id";

/// An object's id. It is at most `i64::MAX`, so that every client gets it as a plain integer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id(pub u64);

impl Decode for Id {
    fn decode(bytes: &[u8]) -> Result<Self> {
        match i64::decode(bytes) {
            Ok(id @ 0..) => Ok(Self(id as u64)),
            _ => Err("an id is a whole number from 0 to 2^63 - 1".into()),
        }
    }
}

/// The time of an association, in a unit of the application's choice.
#[derive(Clone, Copy)]
pub struct Time(pub u64);

impl Time {
    /// In a long list times are scores of a sorted set, which are exact only this far.
    pub const LATEST: Self = Self(1 << 53);
}

impl Decode for Time {
    fn decode(bytes: &[u8]) -> Result<Self> {
        match u64::decode(bytes) {
            Ok(time) if time <= Self::LATEST.0 => Ok(Self(time)),
            _ if bytes.eq_ignore_ascii_case(b"now") => Ok(Self(db::now_ms())),
            _ if bytes.eq_ignore_ascii_case(b"max") => Ok(Self::LATEST),
            _ => Err("a time is a whole number from 0 to 2^53, `now` or `max`".into()),
        }
    }
}

/// The name of a type of objects or of associations. It has no colon, so no two keys collide.
#[derive(PartialEq, Eq)]
pub struct Type(Vec<u8>);

impl Type {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

impl Decode for Type {
    fn decode(bytes: &[u8]) -> Result<Self> {
        let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
        match (1..=TYPE_BYTES).contains(&bytes.len()) && bytes.iter().all(is_allowed) {
            true => Ok(Self(bytes.to_vec())),
            false => Err("a type is 1 to 64 ASCII letters, digits, `_`, `-` or `.`".into()),
        }
    }
}

/// A key.
pub struct Name(Vec<u8>);

impl Name {
    /// The key of an object.
    pub fn object(id: Id) -> Self {
        Self::of(b"tao:object").then(id.0)
    }

    /// The key of a type of associations. Its value is the inverse type, or empty.
    pub fn definition(kind: &Type) -> Self {
        Self::of(b"tao:type").then(kind.bytes())
    }

    /// The key of the list of one object's associations of one type.
    pub fn list(from: Id, kind: &Type) -> Self {
        Self::of(b"tao:list").then(from.0).then(kind.bytes())
    }

    /// The key of the sorted set that takes the place of that list when it is long.
    pub fn long_list(from: Id, kind: &Type) -> Self {
        Self::of(b"tao:long-list").then(from.0).then(kind.bytes())
    }

    /// What the keys of that list's associations start with.
    fn edges(from: Id, kind: &Type) -> Self {
        Self::of(b"tao:edge").then(from.0).then(kind.bytes())
    }

    /// The key of one association.
    pub fn edge(from: Id, kind: &Type, to: Id) -> Self {
        Self::edges(from, kind).then(to.0)
    }

    #[inline(always)]
    fn of(start: &[u8]) -> Self {
        let mut bytes = Vec::with_capacity(KEY_BYTES);
        bytes.extend_from_slice(start);
        Self(bytes)
    }

    #[inline(always)]
    fn then(mut self, part: impl Encode) -> Self {
        append(&mut self.0, part);
        self
    }
}

/// Visits the record of each of these associations, in order.
pub fn get_edges(from: Id, kind: &Type, ids: &[Id], visit: impl FnMut(Option<Value>)) {
    let Name(start) = Name::edges(from, kind);
    // All the keys lie in one buffer, since allocating each would cost more than its lookup.
    let mut keys = Vec::with_capacity(ids.len() * (start.len() + ID_BYTES));
    let mut ranges = Vec::with_capacity(ids.len());
    for to in ids {
        let first = keys.len();
        keys.extend_from_slice(&start);
        append(&mut keys, to.0);
        ranges.push(first..keys.len());
    }
    db::get_each(ranges.into_iter().map(|range| &keys[range]), visit);
}

#[inline(always)]
fn append(key: &mut Vec<u8>, part: impl Encode) {
    key.push(b':');
    key.extend_from_slice(part.encode(&mut Scratch::default()));
}

impl AsRef<[u8]> for Name {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Encode for Name {
    fn encode<'a>(&'a self, _: &'a mut Scratch) -> &'a [u8] {
        self.as_ref()
    }
}
