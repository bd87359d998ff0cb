//! Several operations as one, and the steps that a single operation shares with them.

use std::{marker::PhantomData, time::Duration};

use hither_commands::{DataCommand, Flags, Route, Spec};
use hither_resp::{Decoder, OwnedArgs, Protocol, Value, Writer};
use hither_store::Mode;

use crate::{Error, Result, error::Fault, lane::Lane};

/// One attempt at a [`Store::transaction`](crate::Store::transaction). It reads one snapshot with
/// its own writes on top, and nobody else sees those until it has ended.
pub struct Transaction<'a> {
    lane: &'a mut Lane,
    /// Why the attempt must be given up, whatever its closure goes on to do.
    setback: Option<hither_store::Error>,
    /// The commands that publish, which are sent once it has committed.
    pub(crate) messages: Vec<OwnedArgs>,
    this_thread: PhantomData<*const ()>,
}

impl Transaction<'_> {
    /// Calls the application with the key closed and the lock free.
    pub(crate) fn attempt<T>(
        lane: &mut Lane,
        body: impl FnOnce(&mut Transaction<'_>) -> T,
    ) -> Result<T, Fault> {
        lane.transaction.unlock();
        let shut = lane.attachment.store.shut();
        // A binding's coroutines may reach it while this stack has been swapped out.
        let mut transaction = Box::new(Transaction {
            lane,
            setback: None,
            messages: Vec::new(),
            this_thread: PhantomData,
        });
        let result = body(&mut transaction);
        drop(shut);
        let forked = transaction.lane.attachment.store.open().is_none();
        match transaction
            .setback
            .or(forked.then_some(hither_store::Error::Conflict))
        {
            Some(setback) => Err(setback.into()),
            None => Ok(result),
        }
    }

    /// A copy of the value of `key`.
    pub fn get(&mut self, key: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>> {
        let key = key.as_ref();
        self.step(|Lane { transaction, .. }| {
            Ok(transaction
                .string(key)?
                .map(|entry| transaction.bytes(entry).to_vec()))
        })
    }

    /// Sets `key` to a copy of `value`.
    pub fn put(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<()> {
        let (key, value) = (key.as_ref(), value.as_ref());
        self.step(|lane| put(lane, key, value, None))
    }

    /// The same, for a key that expires after `ttl`.
    pub fn put_expiring(
        &mut self,
        key: impl AsRef<[u8]>,
        value: impl AsRef<[u8]>,
        ttl: Duration,
    ) -> Result<()> {
        let (key, value) = (key.as_ref(), value.as_ref());
        self.step(|lane| put(lane, key, value, Some(ttl)))
    }

    /// Removes `key`, and returns whether it existed.
    pub fn delete(&mut self, key: impl AsRef<[u8]>) -> Result<bool> {
        let key = key.as_ref();
        self.step(|lane| delete(lane, key))
    }

    /// Runs any data command. One that fails takes back only its own writes. As in `MULTI`, a
    /// blocking pop does not wait, and `PUBLISH` returns `QUEUED`: it is sent after the commit.
    pub fn command(&mut self, words: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Value> {
        let words: OwnedArgs = words.into_iter().collect();
        let (spec, command, _) = find(&words)?;
        if crate::publishing::is_message(spec, &words)? {
            self.messages.push(words);
            return Ok(Value::Simple("QUEUED".to_owned()));
        }
        self.step(|lane| {
            let savepoint = lane.transaction.savepoint();
            let result = execute(lane, command, &words);
            if result.is_err() {
                lane.attachment.drive(lane.transaction.rewind(savepoint))?;
            } else {
                lane.transaction.keep(savepoint);
            }
            result
        })
    }

    fn step<T>(&mut self, work: impl FnOnce(&mut Lane) -> Result<T, Fault>) -> Result<T> {
        use hither_store::Error::{Conflict, OutOfMemory};
        let _open = self
            .lane
            .attachment
            .store
            .open()
            .filter(|_| self.setback.is_none())
            .ok_or(Error::Retry)?;
        let result = work(self.lane);
        match self
            .lane
            .transaction
            .keep_up()
            .map_or_else(|error| Err(error.into()), |()| result)
        {
            Ok(value) => Ok(value),
            Err(Fault::Store(setback @ (Conflict | OutOfMemory))) => {
                self.setback = Some(setback);
                Err(Error::Retry)
            }
            Err(Fault::Store(error)) => Err(Error::from_store(error)),
            Err(Fault::Final(error)) => Err(*error),
        }
    }
}

/// When a key that lives for `ttl` from this attempt on expires.
pub(crate) fn deadline_ms(lane: &Lane, ttl: Option<Duration>) -> Option<u64> {
    const LATEST_MS: u128 = i64::MAX as u128;
    ttl.map(|ttl| (u128::from(lane.transaction.now_ms()) + ttl.as_millis()).min(LATEST_MS) as u64)
}

pub(crate) fn put(
    lane: &mut Lane,
    key: &[u8],
    value: &[u8],
    ttl: Option<Duration>,
) -> Result<(), Fault> {
    let deadline_ms = deadline_ms(lane, ttl);
    Ok(lane
        .attachment
        .drive(lane.transaction.put(key, value, deadline_ms))??)
}

#[inline]
pub(crate) fn delete(lane: &mut Lane, key: &[u8]) -> Result<bool, Fault> {
    let exists = lane.transaction.get(key).is_some();
    if exists {
        lane.transaction.delete(key)?;
    }
    Ok(exists)
}

/// The data command that `words` name.
pub(crate) fn find(words: &OwnedArgs) -> Result<(&'static Spec, DataCommand, Mode)> {
    if words.args().is_empty() {
        return Err(Error::Invalid(
            "a command needs at least its name".to_owned(),
        ));
    }
    let spec =
        hither_commands::lookup(words.args()).map_err(|error| Error::Command(error.to_string()))?;
    match spec.route {
        Route::Data(_) if spec.name == "select" => Err(Error::Invalid(
            "choose the keyspace with `Options::keyspace`".to_owned(),
        )),
        Route::Data(command) if spec.flags.contains(Flags::WRITE) => {
            Ok((spec, command, Mode::ReadWrite))
        }
        Route::Data(command) => Ok((spec, command, Mode::ReadOnly)),
        Route::Server(_) => {
            let name = spec.name;
            Err(Error::Invalid(format!(
                "'{name}' is not a data command, so it needs a connection to the server"
            )))
        }
    }
}

pub(crate) fn execute(
    lane: &mut Lane,
    command: DataCommand,
    words: &OwnedArgs,
) -> Result<Value, Fault> {
    let (mut out, keyspace) = (Writer::new(Protocol::Resp3), lane.transaction.keyspace());
    let result = lane.attachment.drive(hither_commands::execute(
        command,
        &mut lane.transaction,
        words.args(),
        &mut out,
    ));
    lane.transaction.select(keyspace);
    result??;
    lane.transaction.verdict()?;
    match Decoder::default().decode(&mut &out.to_vec()[..]) {
        Ok(Some(reply)) => Ok(reply),
        _ => Err(Error::Corrupt.into()),
    }
}
