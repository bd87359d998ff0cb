//! The part of a tenant's data that one attempt has read, with the attempt's writes on top.
//!
//! It is a private transaction on an empty store. A value that has come from the server is seeded into
//! that transaction when the function first asks for it, and only from then on counts as read.

mod commit;
mod fetch;

use std::{cell::Cell, collections::VecDeque, sync::Arc};

use hither_calls::{
    reply::HandedBack,
    travel::{self, Encoding},
};
use hither_limits::{
    KEY_BYTES, KEYSPACES,
    placement::{TRAVELLING_BYTES, TRAVELLING_KEYS},
};
use hither_resp::Value;
use hither_runtime::Failure;
use hither_store::{Store, Transaction};
use parking_lot::Mutex;

use self::fetch::Fetched;
pub(crate) use self::fetch::Mail;
use crate::request::Request;

pub(crate) struct Replica {
    pub transaction: Transaction,
    pub mail: Arc<Mutex<Mail>>,
    /// Whether anything has depended on the attempt's time.
    pub has_used_time: Cell<bool>,
    life: i64,
    /// The server's clock at the attempt's time.
    clock: i64,
    /// Values that have arrived and that nothing has asked for yet, in the likely order of asking.
    arrived: VecDeque<Fetched>,
    /// The keys that the latest lookup or command was missing.
    wanted: Vec<(usize, Vec<u8>)>,
    /// The read set, as the words of a commit.
    reads: Request,
    read_count: usize,
    /// The positions of the transaction's writes that are only seeds, in order.
    seeds: Vec<usize>,
    held_bytes: usize,
}

impl Replica {
    pub fn new(store: Arc<Store>) -> Self {
        Self {
            transaction: Transaction::new(store),
            mail: Arc::default(),
            has_used_time: Cell::new(false),
            life: 0,
            clock: 0,
            arrived: VecDeque::new(),
            wanted: Vec::new(),
            reads: Request::default(),
            read_count: 0,
            seeds: Vec::new(),
            held_bytes: 0,
        }
    }

    /// Starts an attempt, and takes the values that came with its call.
    pub fn begin(&mut self, call: &mut HandedBack) -> Result<(), Failure> {
        if call.keyspace >= KEYSPACES {
            return Err(Failure::NeedsServer);
        }
        self.life = call.life;
        self.transaction.select(call.keyspace);
        self.transaction.begin_privately(0);
        self.receive(std::mem::replace(
            &mut call.values,
            [const { Value::Null }; 3],
        ))
    }

    /// Forgets the attempt. Returns whether this is small enough to keep for another.
    pub fn clear(&mut self) -> bool {
        self.transaction.release();
        self.has_used_time.set(false);
        *self.mail.lock() = Mail::Empty;
        self.arrived.clear();
        self.wanted.clear();
        self.reads.0.clear();
        self.seeds.clear();
        (self.read_count, self.held_bytes) = (0, 0);
        self.reads.0.capacity() <= 64 * hither_limits::KIB
    }

    /// Counts bytes that have travelled or will.
    pub fn hold(&mut self, bytes: usize) -> Result<(), Failure> {
        self.held_bytes += bytes;
        match self.held_bytes <= TRAVELLING_BYTES {
            true => Ok(()),
            false => Err(Failure::NeedsServer),
        }
    }

    /// Makes sure that the transaction knows `key` of the selected keyspace. If it cannot yet, the
    /// key is noted for the next [`Self::fetch`] and this returns false.
    #[inline]
    pub fn provide(&mut self, key: &[u8]) -> Result<bool, Failure> {
        if key.len() > KEY_BYTES || self.transaction.written(key).is_some() {
            return Ok(true);
        }
        let keyspace = self.transaction.keyspace();
        let is_it = |it: &Fetched| it.keyspace == keyspace && it.key == key;
        let position = self.arrived.iter().position(is_it);
        match position.and_then(|position| self.arrived.remove(position)) {
            Some(fetched) => self.seed(&fetched).map(|()| true),
            None => {
                self.wanted.push((keyspace, key.to_vec()));
                Ok(false)
            }
        }
    }

    fn seed(&mut self, fetched: &Fetched) -> Result<(), Failure> {
        let (transaction, key) = (&mut self.transaction, &fetched.key);
        let first = transaction.write_count();
        let seeded = match fetched.encoding {
            _ if self.read_count == TRAVELLING_KEYS => return Err(Failure::NeedsServer),
            Encoding::Stays => return Err(Failure::NeedsServer),
            Encoding::Absent => transaction.delete(key),
            Encoding::Value(kind) => travel::put_buffered(transaction, key, kind, &fetched.bytes),
        };
        seeded.map_err(|_| Failure::NeedsServer)?;
        if fetched.deadline_ms > 0 {
            transaction.seed_deadline(key, fetched.deadline_ms);
        }
        self.seeds.extend(first..transaction.write_count());
        self.reads.number(fetched.keyspace as i64);
        self.reads.word(key);
        self.reads.number(fetched.version);
        self.read_count += 1;
        Ok(())
    }
}
