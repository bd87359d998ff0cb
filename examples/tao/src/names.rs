//! Ids, times and type names, and the keys that are made of them.

use hither::{Decode, Encode, Result, Scratch};

/// The longest name of a type.
const TYPE_BYTES: usize = 64;
/// Room for the longest key: a prefix, two ids and a type.
const KEY_BYTES: usize = 64 + TYPE_BYTES;

/// The key of the last id that was given to an object.
pub const LAST_ID: &str = "tao:last-id";

/// An object's id. It is at most `i64::MAX`, so that every client gets it as a plain integer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id(pub u64);

impl Id {
    /// As a member of a list. Big-endian bytes sort as the numbers do.
    pub fn member(self) -> [u8; 8] {
        self.0.to_be_bytes()
    }
}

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
    /// Times are scores of a sorted set, which are exact only this far.
    pub const LATEST: Self = Self(1 << 53);
}

impl Decode for Time {
    fn decode(bytes: &[u8]) -> Result<Self> {
        match u64::decode(bytes) {
            Ok(time) if time <= Self::LATEST.0 => Ok(Self(time)),
            _ if bytes.eq_ignore_ascii_case(b"now") => Ok(Self(hither::db::now_ms())),
            _ if bytes.eq_ignore_ascii_case(b"max") => Ok(Self::LATEST),
            _ => Err("a time is a whole number from 0 to 2^53, `now` or `max`".into()),
        }
    }
}

/// The name of a type of objects or of associations. It has no colon, so no two keys collide.
#[derive(PartialEq, Eq)]
pub struct Type(Name);

impl Type {
    pub fn bytes(&self) -> &[u8] {
        self.0.as_ref()
    }
}

impl Decode for Type {
    fn decode(bytes: &[u8]) -> Result<Self> {
        let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
        match (1..=TYPE_BYTES).contains(&bytes.len()) && bytes.iter().all(is_allowed) {
            true => Ok(Self(Name::of(bytes))),
            false => Err("a type is 1 to 64 ASCII letters, digits, `_`, `-` or `.`".into()),
        }
    }
}

/// A key, built without allocating.
#[derive(Clone, PartialEq, Eq)]
pub struct Name {
    bytes: [u8; KEY_BYTES],
    length: usize,
}

impl Name {
    /// The key of an object.
    pub fn object(id: Id) -> Self {
        Self::of(b"tao:object").then(id.0)
    }

    /// The key of a type of associations. Its value is the inverse type, or empty.
    pub fn definition(kind: &Type) -> Self {
        Self::of(b"tao:type").then(kind.bytes())
    }

    /// The key of the sorted set that orders the associations of one object and type.
    pub fn list(from: Id, kind: &Type) -> Self {
        Self::of(b"tao:list").then(from.0).then(kind.bytes())
    }

    /// What the keys of that list's associations start with. Each goes on with [`Self::to`].
    pub fn edges(from: Id, kind: &Type) -> Self {
        Self::of(b"tao:edge").then(from.0).then(kind.bytes())
    }

    /// The key of one association.
    pub fn to(&self, to: Id) -> Self {
        self.clone().then(to.0)
    }

    fn of(start: &[u8]) -> Self {
        let mut bytes = [0; KEY_BYTES];
        bytes[..start.len()].copy_from_slice(start);
        let length = start.len();
        Self { bytes, length }
    }

    #[inline]
    fn then(mut self, part: impl Encode) -> Self {
        let mut scratch = Scratch::default();
        let part = part.encode(&mut scratch);
        self.bytes[self.length] = b':';
        self.bytes[self.length + 1..][..part.len()].copy_from_slice(part);
        self.length += 1 + part.len();
        self
    }
}

impl AsRef<[u8]> for Name {
    fn as_ref(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

impl Encode for Name {
    fn encode<'a>(&'a self, _: &'a mut Scratch) -> &'a [u8] {
        self.as_ref()
    }
}
