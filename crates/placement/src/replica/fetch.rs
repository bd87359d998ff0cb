//! How values reach an attempt: with its call, or in answer to its fetches.

use std::{future::poll_fn, task::Poll};

use hither_calls::travel::Encoding;
use hither_limits::placement::{TRAVELLING_BYTES, TRAVELLING_VALUE_BYTES};
use hither_resp::Value;
use hither_runtime::Failure;

use super::Replica;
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
pub(super) struct Fetched {
    pub keyspace: usize,
    pub key: Vec<u8>,
    pub version: i64,
    pub encoding: Encoding,
    pub deadline_ms: u64,
    pub bytes: Vec<u8>,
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

impl Replica {
    /// On the server a call never sees a write from after its own time, and must not here. Until the
    /// function has looked, its time can simply move on.
    pub(super) fn receive(&mut self, [now_ms, clock, entries]: [Value; 3]) -> Result<(), Failure> {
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
            // An absence has no version: it may come from any later commit, or from a later deadline.
            let has_gone_since = fetched.encoding == Encoding::Absent
                && (clock > self.clock || fetched.deadline_ms >= self.transaction.now_ms());
            if has_gone_since {
                return Err(Failure::NeedsServer);
            }
            if fetched.version > self.clock {
                return Err(Failure::Conflict);
            }
            self.hold(fetched.key.len() + fetched.bytes.len())?;
            self.arrived.push_back(fetched);
        }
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
}
