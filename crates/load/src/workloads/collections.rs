//! Commands on hashes, sorted sets, lists and sets, whose number and size stay the same.

use std::sync::atomic::{AtomicU64, Ordering};

use fastrand::Rng;
use hither_client::{Client, Pipeline};
use hither_resp::encode_request;

use super::{Workload, template::write_digits};
use crate::{Error, Reply};

/// How many members `ZRANGE` asks for.
const RANGE_MEMBERS: u32 = 10;

/// A kind of collection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are Redis's")]
pub enum Kind {
    Hash,
    SortedSet,
    List,
    Set,
}

/// So many collections of each kind, with so many members each. Keys and members have 16 B, and
/// values and elements 32 B.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Shape {
    pub collections: u32,
    pub members: u32,
}

fn numbered<const N: usize>(prefix: &[u8], number: u32) -> [u8; N] {
    let mut text = [b'0'; N];
    text[..prefix.len()].copy_from_slice(prefix);
    write_digits(&mut text[N - 10..], number);
    text
}

fn member(number: u32) -> [u8; 16] {
    numbered(b"item:", number)
}

fn value(number: u32) -> [u8; 32] {
    numbered(b"value:", number)
}

impl Kind {
    /// The key of this kind's collection with this number.
    pub fn key(self, number: u32) -> [u8; 16] {
        numbered(
            [b"hash:", b"zset:", b"list:", b"sets:"][self as usize],
            number,
        )
    }
}

impl Shape {
    /// Stores the collections of one kind. Scores are random, so they are not added in their order.
    pub fn fill(self, kind: Kind, client: &mut Client) -> Result<(), Error> {
        const REQUEST_MEMBERS: u32 = 500;
        let (mut batch, mut members, mut random) = (Pipeline::new(), 0, Rng::with_seed(0));
        for collection in 0..self.collections {
            let key = kind.key(collection);
            for first in (0..self.members).step_by(REQUEST_MEMBERS as usize) {
                let numbers = first..self.members.min(first + REQUEST_MEMBERS);
                members += numbers.len();
                let pair = |number| (member(number), value(number));
                let scored = |number| (random.u32(..), member(number));
                match kind {
                    Kind::Hash => batch.add(("HSET", key, Vec::from_iter(numbers.map(pair)))),
                    Kind::SortedSet => {
                        batch.add(("ZADD", key, Vec::from_iter(numbers.map(scored))))
                    }
                    Kind::List => batch.add(("RPUSH", key, Vec::from_iter(numbers.map(value)))),
                    Kind::Set => batch.add(("SADD", key, Vec::from_iter(numbers.map(member)))),
                };
                if members > 20_000 {
                    members = 0;
                    super::send(client, &std::mem::take(&mut batch))?;
                }
            }
        }
        super::send(client, &batch)
    }
}

/// What is asked of a collection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Gives a field another value.
    HSet,
    /// Reads a field.
    HGet,
    /// Reads a whole hash.
    HGetAll,
    /// Gives a member a random score.
    ZAdd,
    /// Reads ten members from a random rank on.
    ZRange,
    /// Adds an element.
    LPush,
    /// Undoes as many requests of [`Self::LPush`].
    LPop,
    /// Adds a new member.
    SAdd,
    /// Undoes as many requests of [`Self::SAdd`].
    SRem,
}

impl Operation {
    /// The name of its command.
    pub fn name(self) -> &'static str {
        [
            "HSET", "HGET", "HGETALL", "ZADD", "ZRANGE", "LPUSH", "LPOP", "SADD", "SREM",
        ][self as usize]
    }

    fn kind(self) -> Kind {
        match self {
            Self::HSet | Self::HGet | Self::HGetAll => Kind::Hash,
            Self::ZAdd | Self::ZRange => Kind::SortedSet,
            Self::LPush | Self::LPop => Kind::List,
            Self::SAdd | Self::SRem => Kind::Set,
        }
    }
}

/// One operation. The requests visit all the collections in a scattered order, again and again.
pub struct Collections {
    shape: Shape,
    operation: Operation,
    sent: AtomicU64,
}

impl Collections {
    /// Every run needs a new one, so that it can undo an earlier run request by request.
    pub fn new(shape: Shape, operation: Operation) -> Self {
        Self {
            shape,
            operation,
            sent: AtomicU64::new(0),
        }
    }
}

impl Workload for Collections {
    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        self.shape.fill(self.operation.kind(), client)
    }

    fn request(&self, random: &mut Rng, output: &mut Vec<u8>) -> u64 {
        /// A prime above any number of collections, so that its multiples reach them all.
        const STRIDE: u64 = 4_294_967_311;
        let (sent, collections) = (
            self.sent.fetch_add(1, Ordering::Relaxed),
            u64::from(self.shape.collections),
        );
        let collection = sent % collections * (STRIDE % collections) % collections;
        let (name, key) = (
            self.operation.name().as_bytes(),
            self.operation.kind().key(collection as u32),
        );
        let old = random.u32(..self.shape.members);
        let new = self.shape.members + (sent / collections) as u32;
        let mut send = |words: &[&[u8]]| encode_request(output, words);
        let text = |number: u32| number.to_string().into_bytes();
        match self.operation {
            Operation::HSet => {
                // Only the end of a value is checked, and the start makes it another.
                let value: [u8; 32] = numbered(&random.u64(..).to_le_bytes(), old);
                send(&[name, &key, &member(old), &value]);
            }
            Operation::HGet => send(&[name, &key, &member(old)]),
            Operation::HGetAll | Operation::LPop => send(&[name, &key]),
            Operation::ZAdd => send(&[name, &key, &text(random.u32(..)), &member(old)]),
            Operation::ZRange => {
                let start = random.u32(..=self.shape.members.saturating_sub(RANGE_MEMBERS));
                send(&[name, &key, &text(start), &text(start + RANGE_MEMBERS - 1)]);
            }
            Operation::LPush => send(&[name, &key, &value(new)]),
            Operation::SAdd | Operation::SRem => send(&[name, &key, &member(new)]),
        }
        old.into()
    }

    fn accepts(&self, ticket: u64, reply: &Reply) -> bool {
        let members = self.shape.members;
        match (self.operation, reply) {
            (Operation::HSet | Operation::ZAdd, Reply::Integer(0))
            | (Operation::SAdd | Operation::SRem, Reply::Integer(1)) => true,
            (Operation::HGet, Reply::Bulk(bytes)) => {
                bytes.get(8..) == Some(&value(ticket as u32)[8..])
            }
            (Operation::HGetAll, &Reply::Strings { count, bytes }) => {
                (count, bytes) == (2 * members as usize, 48 * members as usize)
            }
            (Operation::ZRange, &Reply::Strings { count, bytes }) => {
                (count, bytes) == (members.min(RANGE_MEMBERS) as usize, 16 * count)
            }
            (Operation::LPush, &Reply::Integer(length)) => length > members.into(),
            (Operation::LPop, Reply::Bulk(bytes)) => {
                bytes.len() == 32 && **bytes >= value(members)[..]
            }
            _ => false,
        }
    }
}
