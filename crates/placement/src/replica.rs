//! The part of a tenant's data that one attempt has read, with the attempt's writes on top.
//!
//! It is a private transaction on an empty store. A value that has come from the server is seeded into
//! that transaction when the function first asks for it, and only from then on counts as read.

use std::{cell::Cell, collections::VecDeque, future::poll_fn, sync::Arc, task::Poll};

use hither_calls::{
    data::failure,
    reply::HandedBack,
    travel::{self, Encoding},
};
use hither_limits::{
    KEY_BYTES, KEYSPACES,
    placement::{TRAVELLING_BYTES, TRAVELLING_KEYS, TRAVELLING_VALUE_BYTES},
};
use hither_resp::Value;
use hither_runtime::Failure;
use hither_store::{Store, Transaction, Written};
use parking_lot::Mutex;

use crate::request::Request;

/// So many of the largest values fill an attempt, so no one reply can be larger than that.
const BATCH_KEYS: usize = TRAVELLING_BYTES / TRAVELLING_VALUE_BYTES;

/// What passes between a guest that waits for data and the task that polls it, which has the link.
#[derive(Default)]
pub(crate) enum Mail {
    #[default]
    Empty,
    Request(Vec<u8>),
    Reply(Value),
}

/// A value as the server had it.
struct Fetched {
    keyspace: usize,
    key: Vec<u8>,
    version: i64,
    encoding: Encoding,
    deadline_ms: u64,
    bytes: Vec<u8>,
}

impl Fetched {
    fn of(entry: Value) -> Option<Self> {
        let Value::Array(mut parts) = entry else {
            return None;
        };
        parts.truncate(6);
        let [
            keyspace,
            Value::Bulk(key),
            version,
            encoding,
            deadline_ms,
            value,
        ] = <[Value; 6]>::try_from(parts).ok()?
        else {
            return None;
        };
        Some(Self {
            keyspace: keyspace.as_integer()?.try_into().ok()?,
            key,
            version: version.as_integer()?,
            encoding: Encoding::from_number(encoding.as_integer()?),
            deadline_ms: deadline_ms.as_integer()?.try_into().ok()?,
            bytes: match value {
                Value::Bulk(bytes) => bytes,
                _ => Vec::new(),
            },
        })
    }
}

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

    /// On the server a call never sees a write from after its own time, and must not here. Until the
    /// function has looked, its time can simply move on.
    fn receive(&mut self, [now_ms, clock, entries]: [Value; 3]) -> Result<(), Failure> {
        let (Value::Integer(now_ms @ 0..), Value::Integer(clock), Value::Array(entries)) =
            (now_ms, clock, entries)
        else {
            return Err(Failure::NeedsServer);
        };
        if !self.has_used_time.get() {
            self.clock = clock;
            self.transaction.begin_privately(now_ms as u64);
        }
        for entry in entries {
            let fetched = Fetched::of(entry).ok_or(Failure::NeedsServer)?;
            if fetched.version > self.clock {
                return Err(Failure::Conflict);
            }
            self.hold(fetched.key.len() + fetched.bytes.len())?;
            self.arrived.push_back(fetched);
        }
        Ok(())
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

    /// Fetches the keys that were missing, and seeds them.
    pub async fn fetch(&mut self) -> Result<(), Failure> {
        let (mut wanted, selected) = (
            std::mem::take(&mut self.wanted),
            self.transaction.keyspace(),
        );
        wanted.sort_unstable();
        wanted.dedup();
        let keyspaces = wanted.chunk_by(|first, second| first.0 == second.0);
        let batches = Vec::from_iter(keyspaces.flat_map(|keys| keys.chunks(BATCH_KEYS)));
        for batch in batches {
            let values = match self.ask(batch).await {
                Value::Array(values) => values.try_into().map_err(|_| Failure::NeedsServer)?,
                // The server has restarted, or has moved the tenant to another arena.
                Value::Null => return Err(Failure::Conflict),
                _ => return Err(Failure::NeedsServer),
            };
            self.receive(values)?;
            self.transaction.select(batch[0].0);
            for (_, key) in batch {
                self.provide(key)?
                    .then_some(())
                    .ok_or(Failure::NeedsServer)?;
            }
        }
        self.transaction.select(selected);
        Ok(())
    }

    async fn ask(&mut self, keys: &[(usize, Vec<u8>)]) -> Value {
        let mut request = Request::new(4 + keys.len(), keys[0].1.len());
        request.word(b"PLACEMENT");
        request.word(b"FETCH");
        request.number(self.life);
        request.number(keys[0].0 as i64);
        keys.iter().for_each(|(_, key)| request.word(key));
        let mail = &self.mail;
        *mail.lock() = Mail::Request(request.0);
        poll_fn(|_| {
            let mut mail = mail.lock();
            match std::mem::take(&mut *mail) {
                Mail::Reply(reply) => Poll::Ready(reply),
                other => {
                    *mail = other;
                    Poll::Pending
                }
            }
        })
        .await
    }

    /// Whether the writes from `first` on can be sent to the server.
    pub fn check_writes(&mut self, first: usize) -> Result<(), Failure> {
        for index in first..self.transaction.write_count() {
            let bytes = match self.transaction.standing_write(index) {
                Some(Written::Key(_, key, entry))
                    if Encoding::of_any_size(entry) != Encoding::Stays =>
                {
                    key.len() + entry.map_or(0, |entry| entry.len())
                }
                Some(_) => return Err(Failure::NeedsServer),
                None => 0,
            };
            self.hold(bytes)?;
        }
        self.transaction.verdict().map_err(failure)
    }

    /// The request that validates the attempt, and whether it has writes. A failure has none.
    pub fn commit(
        &self,
        hash: &[u8],
        function: &str,
        has_failed: bool,
        cost_ns: u64,
    ) -> Option<(Vec<u8>, bool)> {
        let (mut writes, mut write_count) = (Request::default(), 0);
        let own = |index: &usize| !has_failed && self.seeds.binary_search(index).is_err();
        let indices = (0..self.transaction.write_count()).filter(own);
        for written in indices.filter_map(|index| self.transaction.standing_write(index)) {
            let Written::Key(keyspace, key, entry) = written else {
                return None;
            };
            writes.number(keyspace as i64);
            writes.word(key);
            writes.number(Encoding::of_any_size(entry).number());
            writes.number(entry.and_then(|it| it.deadline_ms()).unwrap_or(0) as i64);
            writes.word(entry.map_or(&[], |entry| self.transaction.bytes(entry)));
            write_count += 1;
        }
        let bytes = 96 + self.reads.0.len() + writes.0.len();
        let mut request = Request::new(8 + 3 * self.read_count + 5 * write_count, bytes);
        request.word(b"PLACEMENT");
        request.word(b"COMMIT");
        request.number(self.life);
        request.word(hash);
        request.word(function.as_bytes());
        request.word(if has_failed { b"FAILED" } else { b"OK" });
        request.number(cost_ns as i64);
        request.number(self.read_count as i64);
        request.0.extend_from_slice(&self.reads.0);
        request.0.extend_from_slice(&writes.0);
        (write_count <= TRAVELLING_KEYS).then_some((request.0, write_count > 0))
    }
}
