//! Shows a [`Replica`] to the sandbox. Once a key is there, it is read and written by the same code
//! as on the server.

use std::ops::Range;

use hither_calls::data::{StoreData, needs_server};
use hither_resp::{Args, Attachment, Writer};
use hither_runtime::{Data, Failure};
use hither_store::Entry;

use crate::replica::Replica;

pub(crate) struct RemoteData;

impl Replica {
    #[inline]
    fn require(&mut self, key: &[u8]) -> Result<(), Failure> {
        self.provide(key)?.then_some(()).ok_or(Failure::Missing)
    }

    /// A deadline is compared with the time, to see whether it has passed.
    fn prepare_put(&mut self, bytes: usize, deadline_ms: Option<u64>) -> Result<(), Failure> {
        *self.has_used_time.get_mut() |= deadline_ms.is_some();
        self.hold(bytes)
    }

    /// Takes the keys that a command has looked for in the empty store.
    fn take_misses(&mut self) -> Result<Vec<(usize, Vec<u8>)>, Failure> {
        let keys = self.transaction.keys_read().ok_or(Failure::NeedsServer)?;
        let misses = Vec::from_iter(keys.map(|(keyspace, key)| (keyspace, key.to_vec())));
        self.transaction.begin_privately(self.transaction.now_ms());
        Ok(misses)
    }
}

impl Data for RemoteData {
    type Transaction = Replica;
    type Entry = Entry;
    const IS_REMOTE: bool = true;

    async fn fetch(replica: &mut Replica) -> Result<(), Failure> {
        replica.fetch().await
    }

    #[inline]
    fn get(replica: &mut Replica, key: &[u8]) -> Result<Option<Entry>, Failure> {
        replica.require(key)?;
        StoreData::get(&mut replica.transaction, key)
    }

    fn get_many<'k>(
        replica: &mut Replica,
        keys: impl Iterator<Item = &'k [u8]> + Clone,
        found: impl FnMut(Option<Entry>),
    ) -> Result<(), Failure> {
        let mut has_all = true;
        for key in keys.clone() {
            has_all &= replica.provide(key)?;
        }
        has_all.then_some(()).ok_or(Failure::Missing)?;
        StoreData::get_many(&mut replica.transaction, keys, found)
    }

    fn length(entry: Entry) -> usize {
        StoreData::length(entry)
    }

    fn bytes(replica: &Replica, entry: Entry) -> &[u8] {
        StoreData::bytes(&replica.transaction, entry)
    }

    fn deadline_ms(entry: Entry) -> Option<u64> {
        StoreData::deadline_ms(entry)
    }

    fn attach(_: &Replica, _: Entry, _: Range<usize>) -> Option<Attachment> {
        None
    }

    fn put_small(
        replica: &mut Replica,
        key: &[u8],
        value: &[u8],
        deadline_ms: Option<u64>,
    ) -> Result<(), Failure> {
        replica.prepare_put(key.len() + value.len(), deadline_ms)?;
        StoreData::put_small(&mut replica.transaction, key, value, deadline_ms)
    }

    async fn put(
        replica: &mut Replica,
        key: &[u8],
        value: &[u8],
        deadline_ms: Option<u64>,
    ) -> Result<(), Failure> {
        Self::put_small(replica, key, value, deadline_ms)
    }

    fn put_entry(
        replica: &mut Replica,
        key: &[u8],
        entry: Entry,
        deadline_ms: Option<u64>,
    ) -> Result<(), Failure> {
        replica.prepare_put(key.len() + entry.len(), deadline_ms)?;
        StoreData::put_entry(&mut replica.transaction, key, entry, deadline_ms)
    }

    fn delete(replica: &mut Replica, key: &[u8]) -> Result<bool, Failure> {
        replica.require(key)?;
        StoreData::delete(&mut replica.transaction, key)
    }

    /// Runs the command, and takes it back if it has looked for keys that are not here yet. So it
    /// fetches just what it reads, whichever command it is.
    async fn command(
        replica: &mut Replica,
        words: Args<'_>,
        read_only: bool,
        reply: &mut Writer,
    ) -> Result<bool, Failure> {
        if needs_server(words) {
            return Err(Failure::NeedsServer);
        }
        let (mark, selected) = (reply.mark(), replica.transaction.keyspace());
        loop {
            let transaction = &mut replica.transaction;
            let (savepoint, first) = (transaction.savepoint(), transaction.write_count());
            let outcome = StoreData::command(transaction, words, read_only, reply).await;
            replica.check_writes(first)?;
            let misses = replica.take_misses()?;
            if misses.is_empty() {
                replica.transaction.keep(savepoint);
                replica.has_used_time.set(true);
                return outcome;
            }
            reply.rewind(mark);
            replica.transaction.rewind(savepoint).await;
            for (keyspace, key) in misses {
                replica.transaction.select(keyspace);
                replica.provide(&key)?;
            }
            replica.transaction.select(selected);
            replica.fetch().await?;
        }
    }

    fn now_ms(replica: &Replica) -> u64 {
        replica.has_used_time.set(true);
        replica.transaction.now_ms()
    }

    fn check(_: &mut Replica) -> Result<(), Failure> {
        Ok(())
    }
}
