mod collections;
mod corruption;
mod crashes;
mod isolation;
mod many;
mod memory;
mod model;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use crate::{Account, Clock, Error, Mode, Store, Transaction, block_on};

/// A store whose time a test sets.
struct Fixture {
    store: Arc<Store>,
    now_ms: Arc<AtomicU64>,
}

impl Fixture {
    fn new(quota_bytes: usize, seed: u64) -> Self {
        let now_ms = Arc::new(AtomicU64::new(1_000_000));
        let (account, clock) = (
            Account::standalone(quota_bytes),
            Clock::Manual(now_ms.clone()),
        );
        let store = Store::create_with(2 * quota_bytes, account, clock, seed).unwrap();
        Self { store, now_ms }
    }

    fn begin(&self, mode: Mode) -> Transaction {
        let mut transaction = Transaction::new(self.store.clone());
        block_on(transaction.begin(mode));
        transaction
    }

    /// Runs `body` as the server would: again and again until it commits or cannot.
    fn run<T>(
        &self,
        mut body: impl FnMut(&mut Transaction) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut transaction = Transaction::new(self.store.clone());
        loop {
            block_on(transaction.begin(Mode::ReadWrite));
            let result = body(&mut transaction);
            match result.and_then(|value| block_on(transaction.commit()).map(|()| value)) {
                Err(error) if block_on(transaction.retry(error)) => {}
                result => return result,
            }
        }
    }

    fn put(
        &self,
        key: impl AsRef<[u8]>,
        value: &[u8],
        deadline_ms: Option<u64>,
    ) -> Result<(), Error> {
        self.run(|transaction| block_on(transaction.put(key.as_ref(), value, deadline_ms)))
    }

    fn delete(&self, key: impl AsRef<[u8]>) {
        self.run(|transaction| transaction.delete(key.as_ref()))
            .unwrap();
    }

    fn get(&self, key: impl AsRef<[u8]>) -> Option<Vec<u8>> {
        read(&mut self.begin(Mode::ReadOnly), key)
    }

    fn count(&self) -> u64 {
        block_on(self.begin(Mode::ReadOnly).count())
    }

    fn advance(&self, by_ms: u64) -> u64 {
        self.now_ms.fetch_add(by_ms, Ordering::Relaxed) + by_ms
    }

    /// The blocks that are allocated, of which an empty store has a few.
    fn blocks(&self) -> usize {
        blocks(&self.store)
    }

    /// Does the upkeep, then checks the whole store.
    fn tidy(&self) {
        let mut transaction = Transaction::new(self.store.clone());
        block_on(transaction.tidy(true)).unwrap();
        assert_eq!(block_on(transaction.audit()), Ok(()));
    }
}

fn blocks(store: &Arc<Store>) -> usize {
    let mut transaction = Transaction::new(store.clone());
    let writer = block_on(transaction.lock()).unwrap();
    writer.arena.audit(&writer.hold.lock).unwrap().blocks.len()
}

fn read(transaction: &mut Transaction, key: impl AsRef<[u8]>) -> Option<Vec<u8>> {
    let entry = transaction.get(key.as_ref())?;
    Some(match crate::Collection::of(transaction, entry) {
        Some(collection) => {
            let pairs = collections::pairs(transaction, &collection).into_iter();
            pairs
                .flat_map(|(member, value)| [member, value, vec![0]])
                .flatten()
                .collect()
        }
        None => transaction.bytes(entry).to_vec(),
    })
}

fn keys(transaction: &mut Transaction, wanted: usize) -> Vec<Vec<u8>> {
    let (mut keys, mut cursor) = (Vec::new(), 0);
    loop {
        cursor = transaction.scan(cursor, wanted, |key, _| keys.push(key.to_vec()));
        if cursor == 0 {
            keys.sort();
            return keys;
        }
    }
}
