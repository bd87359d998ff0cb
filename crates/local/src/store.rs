//! The handle through which an application works on its tenant's keys.

use std::{
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use hither_resp::{OwnedArgs, Value};
use hither_store::{Mode, Protection};

use crate::{
    Buffer, Error, Options, Result, Transaction, View,
    error::Fault,
    lane::{Lane, Lanes, Plan},
    publishing, transaction,
};

pub(crate) const READ: Plan = Plan {
    mode: Mode::ReadOnly,
    timed: false,
};
const WRITE: Plan = Plan {
    mode: Mode::ReadWrite,
    timed: false,
};
pub(crate) const TIMED_WRITE: Plan = Plan {
    mode: Mode::ReadWrite,
    timed: true,
};
/// How often a waiter looks up to see whether the server still lives.
pub(crate) const LONGEST_SLEEP: Duration = Duration::from_millis(100);

/// A tenant's keys, in shared memory. Clones share one attachment, which ends when the last of
/// them and the last [`View`] are dropped.
#[derive(Clone)]
pub struct Store(pub(crate) Arc<Lanes>);

impl Store {
    pub(crate) fn new(options: Options) -> Result<Self> {
        Ok(Self(Arc::new(Lanes::new(options)?)))
    }

    /// How the store's metadata is kept from this process's stray writes.
    pub fn protection(&self) -> Protection {
        Protection::available()
    }

    /// Sets `key` to a copy of `value`, like `SET`.
    pub fn put(&self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<()> {
        let (key, value) = (key.as_ref(), value.as_ref());
        // Such a write is too short to need the time.
        if value.len() <= hither_store::BUFFERED_BYTES {
            return self.0.run(WRITE, |lane| {
                Ok(lane.transaction.put_buffered(key, value, None)?)
            });
        }
        self.0
            .run(TIMED_WRITE, |lane| transaction::put(lane, key, value, None))
    }

    /// The same, for a key that expires after `ttl`.
    pub fn put_expiring(
        &self,
        key: impl AsRef<[u8]>,
        value: impl AsRef<[u8]>,
        ttl: Duration,
    ) -> Result<()> {
        let (key, value) = (key.as_ref(), value.as_ref());
        self.0.run(TIMED_WRITE, |lane| {
            transaction::put(lane, key, value, Some(ttl))
        })
    }

    /// Sets `key` to `parts` end to end, with one copy. The value starts on a page however small it is.
    pub fn put_aligned(
        &self,
        key: impl AsRef<[u8]>,
        parts: &[&[u8]],
        ttl: Option<Duration>,
    ) -> Result<()> {
        let key = key.as_ref();
        let pieces: Vec<_> = (parts.iter().copied().map(hither_store::Piece::Bytes)).collect();
        self.0.run(TIMED_WRITE, |lane| {
            let deadline_ms = transaction::deadline_ms(lane, ttl);
            let put = lane.transaction.put_apart(key, &pieces, deadline_ms);
            Ok(lane.attachment.drive(put)??)
        })
    }

    /// Sets `key` to a value that lasts only while some process has a [`View`] of it, and returns
    /// the first. The key goes when the last view is dropped or its process dies.
    pub fn put_ephemeral(&self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<View> {
        let mut buffer = self.create(key, value.as_ref().len())?;
        buffer.copy_from_slice(value.as_ref());
        buffer.seal_ephemeral()
    }

    /// A copy of the value of `key`.
    pub fn get(&self, key: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>> {
        let key = key.as_ref();
        self.0.run(READ, |Lane { transaction, .. }| {
            Ok(transaction
                .string(key)?
                .map(|entry| transaction.bytes(entry).to_vec()))
        })
    }

    /// Shows `look` the value where it lies, which costs the same for any size. Until `look` returns,
    /// nothing that the tenant replaces is freed, so take a [`View`] for anything long.
    #[inline]
    pub fn read<T>(
        &self,
        key: impl AsRef<[u8]>,
        look: impl FnOnce(&[u8]) -> T,
    ) -> Result<Option<T>> {
        // The result is kept out here, so that it is never dropped with the key open.
        let (key, mut look, mut result) = (key.as_ref(), Some(look), None);
        self.0.run(READ, |lane| {
            let entry = lane.transaction.string(key)?;
            lane.transaction.verdict()?;
            if let Some(entry) = entry
                && let Some(look) = look.take()
            {
                let _shut = lane.attachment.store.shut();
                result = Some(look(lane.transaction.exposed(entry)));
            }
            Ok(())
        })?;
        Ok(result)
    }

    /// The value of `key` where it lies. It stays as it is whatever happens to the key or the server.
    #[inline]
    pub fn view(&self, key: impl AsRef<[u8]>) -> Result<Option<View>> {
        let (key, mut has_seen_it_go) = (key.as_ref(), false);
        self.0.run(READ, |lane| {
            let Some(entry) = lane.transaction.string(key)? else {
                return Ok(None);
            };
            let pin = lane.transaction.view(entry)?;
            if !pin.is_ephemeral() {
                return Ok(Some(View::lasting(pin)));
            }
            // Others may count on it as a holder already, so it must leave as one, which takes the lock.
            lane.transaction.unlock();
            let view = View::ephemeral(pin, lane.attachment.clone());
            let is_holder = lane
                .attachment
                .drive(lane.transaction.confirm(view.pin()))??;
            match is_holder || std::mem::replace(&mut has_seen_it_go, true) {
                // A value that has gone and is still there is a copy under another key.
                true => Ok(Some(view)),
                false => Err(hither_store::Error::Conflict.into()),
            }
        })
    }

    /// Whether `key` exists.
    pub fn contains(&self, key: impl AsRef<[u8]>) -> Result<bool> {
        let key = key.as_ref();
        self.0
            .run(READ, |lane| Ok(lane.transaction.get(key).is_some()))
    }

    /// Removes `key`, and returns whether it existed.
    pub fn delete(&self, key: impl AsRef<[u8]>) -> Result<bool> {
        let key = key.as_ref();
        self.0.run(WRITE, |lane| transaction::delete(lane, key))
    }

    /// A buffer of `size` bytes in the store, which becomes the value of `key` when it is sealed.
    pub fn create(&self, key: impl AsRef<[u8]>, size: usize) -> Result<Buffer> {
        Buffer::new(self.clone(), key.as_ref(), size)
    }

    /// Sleeps until `key` exists, whoever writes it, and returns its value.
    ///
    /// # Errors
    /// [`Error::TimedOut`] once `timeout` has passed.
    pub fn wait(&self, key: impl AsRef<[u8]>, timeout: Option<Duration>) -> Result<View> {
        let key = key.as_ref();
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        loop {
            if let Some(view) = self.view(key)? {
                return Ok(view);
            }
            let left = deadline.map_or(LONGEST_SLEEP, |it| {
                it.saturating_duration_since(Instant::now())
            });
            if left.is_zero() {
                return Err(Error::TimedOut);
            }
            let (attachment, armed) = self.0.run(READ, |Lane { attachment, .. }| {
                Ok((
                    attachment.clone(),
                    attachment.store.arm(attachment.store.class_of(key)),
                ))
            })?;
            if !self.contains(key)?
                && let Some(_open) = attachment.store.open()
            {
                attachment.store.sleep(armed, left.min(LONGEST_SLEEP));
            }
        }
    }

    /// Waits until every write so far, by anyone, is on the server's disk. Under `--fsync always` each
    /// write does that by itself.
    ///
    /// # Errors
    /// [`Error::Unsaved`] if the disk has failed, or the server has no `--dir`.
    pub fn sync(&self) -> Result<()> {
        self.0.run(READ, |lane| Ok(lane.attachment.clone()))?.sync()
    }

    /// Runs `body` as one transaction and returns its result. On a conflict it runs again, so it
    /// should do nothing else that lasts. If it fails or panics, nothing is written.
    pub fn transaction<T, E: From<Error>>(
        &self,
        mut body: impl FnMut(&mut Transaction<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        // Each attempt's outcome is kept out here, so that none is dropped with the key open.
        let (mut outcome, mut messages) = (None, Vec::new());
        let result = self.0.run(TIMED_WRITE, |lane| {
            let is_ok = Transaction::attempt(lane, |transaction| {
                outcome = None;
                let is_ok = outcome.insert(body(transaction)).is_ok();
                messages = std::mem::take(&mut transaction.messages);
                is_ok
            })?;
            is_ok.then_some(()).ok_or_else(|| Error::Retry.into())
        });
        if result.is_ok() {
            for message in &messages {
                self.send_message(message)
                    .map_err(|error| Error::Unpublished(error.to_string()))?;
            }
        }
        match (result, outcome) {
            (Ok(()), Some(outcome)) | (Err(Error::Retry), Some(outcome @ Err(_))) => outcome,
            (result, _) => Err(result.err().unwrap_or(Error::Retry).into()),
        }
    }

    /// Runs any data command in this process, and returns its RESP3 reply. A blocking pop sleeps
    /// until it has something or its timeout has passed, and `PUBLISH` goes through the server.
    ///
    /// # Errors
    /// [`Error::Command`] for an error reply.
    pub fn command(&self, words: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Value> {
        let words: OwnedArgs = words.into_iter().collect();
        let (spec, command, mode) = transaction::find(&words)?;
        if publishing::is_message(spec, &words)? {
            return self.send_message(&words);
        }
        if let Some(wait) = hither_commands::Wait::of(spec, words.args()) {
            return self.pop(command, &words, wait);
        }
        self.0
            .run(Plan { mode, timed: true }, |lane| -> Result<_, Fault> {
                transaction::execute(lane, command, &words)
            })
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("Store")
            .field(&self.0.options)
            .finish()
    }
}
