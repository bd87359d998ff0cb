//! Shows the store and its commands to the sandbox.
//!
//! No method returns with the tenant's writer lock held, since guest code runs next.

use std::{cell::Cell, ops::Range};

use hither_commands::{Error, Flags, Route};
use hither_resp::{Args, Attachment, Writer};
use hither_runtime::{Data, Failure};
use hither_store::{Charge, Entry, Kind, Pin, Transaction, WrongKind};

thread_local! {
    static READS_AT_PAUSE: Cell<Option<u64>> = const { Cell::new(None) };
}

/// The reads that the transaction of the call just polled had counted, if the guest paused. Whoever
/// polls a call has lent it the transaction, and cannot look for itself.
#[inline]
pub fn take_reads_at_pause() -> Option<u64> {
    READS_AT_PAUSE.take()
}

/// A store in this process's memory.
pub struct StoreData;

/// How a call ends when its transaction cannot go on.
#[cold]
pub fn failure(error: hither_store::Error) -> Failure {
    match error {
        hither_store::Error::Conflict => Failure::Conflict,
        hither_store::Error::OutOfMemory => Failure::OutOfMemory,
        hither_store::Error::ReadOnly => Failure::ReadOnly,
        other => Failure::Error(Error::from(other).to_string()),
    }
}

/// The error reply for a failure, in which the store's own errors can be recognised again.
#[cold]
pub fn error(failure: Failure) -> Error {
    match failure {
        Failure::Conflict => hither_store::Error::Conflict.into(),
        Failure::OutOfMemory => hither_store::Error::OutOfMemory.into(),
        other => Error::new(other.to_string()),
    }
}

/// The sandbox's own reads see only strings.
#[cold]
fn wrong_kind(error: WrongKind) -> Failure {
    Failure::Error(Error::from(error).to_string())
}

impl Data for StoreData {
    type Transaction = Transaction;
    type Entry = Entry;

    #[inline(always)]
    fn get(transaction: &mut Transaction, key: &[u8]) -> Result<Option<Entry>, Failure> {
        transaction.string(key).map_err(wrong_kind)
    }

    #[inline(always)]
    fn get_many<'k>(
        transaction: &mut Transaction,
        keys: impl Iterator<Item = &'k [u8]> + Clone,
        mut found: impl FnMut(Option<Entry>),
    ) -> Result<(), Failure> {
        let mut are_strings = true;
        transaction.get_many(keys, |entry| {
            are_strings &= entry.is_none_or(|entry| entry.kind() == Kind::String);
            found(entry);
        });
        are_strings
            .then_some(())
            .ok_or_else(|| wrong_kind(WrongKind))
    }

    #[inline(always)]
    fn length(entry: Entry) -> usize {
        entry.len()
    }

    #[inline(always)]
    fn bytes(transaction: &Transaction, entry: Entry) -> &[u8] {
        transaction.bytes(entry)
    }

    fn deadline_ms(entry: Entry) -> Option<u64> {
        entry.deadline_ms()
    }

    fn attach(transaction: &Transaction, entry: Entry, range: Range<usize>) -> Option<Attachment> {
        Some(Box::new(Part(transaction.pin(entry)?, range)))
    }

    #[inline]
    fn put_small(
        transaction: &mut Transaction,
        key: &[u8],
        value: &[u8],
        deadline_ms: Option<u64>,
    ) -> Result<(), Failure> {
        transaction
            .put_buffered(key, value, deadline_ms)
            .map_err(failure)
    }

    async fn put(
        transaction: &mut Transaction,
        key: &[u8],
        value: &[u8],
        deadline_ms: Option<u64>,
    ) -> Result<(), Failure> {
        let outcome = transaction.put(key, value, deadline_ms).await;
        transaction.unlock();
        outcome.map_err(failure)
    }

    fn put_entry(
        transaction: &mut Transaction,
        key: &[u8],
        entry: Entry,
        deadline_ms: Option<u64>,
    ) -> Result<(), Failure> {
        transaction
            .put_entry(key, entry, deadline_ms)
            .map_err(failure)
    }

    #[inline]
    fn can_share(transaction: &Transaction, entry: Entry) -> bool {
        transaction.can_share(entry)
    }

    async fn copy_entry(
        transaction: &mut Transaction,
        key: &[u8],
        entry: Entry,
        deadline_ms: Option<u64>,
    ) -> Result<(), Failure> {
        let outcome = transaction.copy_entry(key, entry, deadline_ms).await;
        transaction.unlock();
        outcome.map_err(failure)
    }

    fn delete(transaction: &mut Transaction, key: &[u8]) -> Result<bool, Failure> {
        let exists = transaction.get(key).is_some();
        if exists {
            transaction.delete(key).map_err(failure)?;
        }
        Ok(exists)
    }

    async fn command(
        transaction: &mut Transaction,
        words: Args<'_>,
        read_only: bool,
        reply: &mut Writer,
    ) -> Result<bool, Failure> {
        let (command, writes) = match find_command(words) {
            Ok(found) => found,
            Err(refusal) => {
                refusal.reply(reply);
                return Ok(false);
            }
        };
        if transaction.store().is_attached() && needs_server(words) {
            return Err(Failure::NeedsServer);
        }
        if writes && read_only {
            return Err(Failure::ReadOnly);
        }
        let (mark, savepoint) = (reply.mark(), transaction.savepoint());
        let outcome = hither_commands::execute(command, transaction, words, reply).await;
        transaction.unlock();
        if let Err(error) = outcome {
            if let Some(error) = error.store().filter(|error| !error.is_about_arguments()) {
                return Err(failure(error));
            }
            // The function may carry on, so the command must have done nothing.
            transaction.rewind(savepoint).await;
            reply.rewind(mark);
            error.reply(reply);
        } else {
            transaction.keep(savepoint);
        }
        Ok(writes)
    }

    fn now_ms(transaction: &Transaction) -> u64 {
        transaction.now_ms()
    }

    fn check(transaction: &mut Transaction) -> Result<(), Failure> {
        READS_AT_PAUSE.set(Some(transaction.activity().reads()));
        transaction.check().map_err(failure)
    }
}

/// Whether `words` are a command that reaches the server's connections, and so runs nowhere else.
pub fn needs_server(words: Args<'_>) -> bool {
    hither_commands::lookup(words).is_ok_and(|spec| spec.group == hither_commands::Group::PubSub)
}

/// The data command that `words` name, and whether it writes.
fn find_command(words: Args<'_>) -> Result<(hither_commands::DataCommand, bool), Error> {
    let spec = hither_commands::lookup(words)?;
    match spec.route {
        Route::Data(command) if spec.allowed_in_function() => {
            Ok((command, spec.flags.contains(Flags::WRITE)))
        }
        _ => Err(Error::new(format!(
            "ERR Command '{}' is not allowed from a function",
            spec.name
        ))),
    }
}

struct Part(Pin, Range<usize>);

impl AsRef<[u8]> for Part {
    fn as_ref(&self) -> &[u8] {
        self.0.as_ref().get(self.1.clone()).unwrap_or_default()
    }
}

/// The memory of one instance, on its tenant's account.
pub struct InstanceCharge(pub Charge);

impl hither_runtime::Charge for InstanceCharge {
    fn resize(&mut self, bytes: usize) -> Result<(), Failure> {
        self.0.resize(bytes).map_err(|_| Failure::OutOfMemory)
    }
}
