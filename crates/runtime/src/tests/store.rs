//! A store that is only a map, and an account that is only a number.

use std::{
    collections::HashMap,
    future::poll_fn,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    task::Poll,
};

use hither_resp::{Args, Attachment, Writer};

use crate::{Charge, Data, Failure};

/// Values of at least this size are attached to a reply instead of copied.
pub const ATTACHED_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Entry {
    index: usize,
    length: usize,
    deadline_ms: Option<u64>,
}

#[derive(Default)]
pub struct Map {
    entries: HashMap<Vec<u8>, Entry>,
    values: Vec<Vec<u8>>,
    /// How many checks pass before one reports a conflict.
    pub checks_left: Option<usize>,
}

impl Map {
    pub fn set(&mut self, key: &[u8], value: &[u8], deadline_ms: Option<u64>) {
        let entry = Entry {
            index: self.values.len(),
            length: value.len(),
            deadline_ms,
        };
        self.values.push(value.to_vec());
        self.entries.insert(key.to_vec(), entry);
    }

    pub fn value(&self, key: &[u8]) -> Option<(&[u8], Option<u64>)> {
        let entry = self.entries.get(key)?;
        Some((&self.values[entry.index], entry.deadline_ms))
    }
}

async fn yield_once() {
    let mut is_due = true;
    poll_fn(|context| match std::mem::take(&mut is_due) {
        true => {
            context.waker().wake_by_ref();
            Poll::Pending
        }
        false => Poll::Ready(()),
    })
    .await;
}

impl Data for Map {
    type Transaction = Self;
    type Entry = Entry;

    fn get(map: &mut Self, key: &[u8]) -> Result<Option<Entry>, Failure> {
        Ok(map.entries.get(key).copied())
    }

    fn get_many<'k>(
        map: &mut Self,
        keys: impl Iterator<Item = &'k [u8]> + Clone,
        found: impl FnMut(Option<Entry>),
    ) -> Result<(), Failure> {
        assert!(keys.clone().count() <= 32);
        keys.map(|key| map.entries.get(key).copied())
            .for_each(found);
        Ok(())
    }

    fn length(entry: Entry) -> usize {
        entry.length
    }

    fn bytes(map: &Self, entry: Entry) -> &[u8] {
        &map.values[entry.index]
    }

    fn deadline_ms(entry: Entry) -> Option<u64> {
        entry.deadline_ms
    }

    fn attach(map: &Self, entry: Entry, range: Range<usize>) -> Option<Attachment> {
        (entry.length >= ATTACHED_BYTES)
            .then(|| Box::new(map.values[entry.index][range].to_vec()) as _)
    }

    fn put_small(
        map: &mut Self,
        key: &[u8],
        value: &[u8],
        deadline_ms: Option<u64>,
    ) -> Result<(), Failure> {
        assert!(value.len() <= 16 << 10);
        map.set(key, value, deadline_ms);
        Ok(())
    }

    async fn put(
        map: &mut Self,
        key: &[u8],
        value: &[u8],
        deadline_ms: Option<u64>,
    ) -> Result<(), Failure> {
        yield_once().await;
        map.set(key, value, deadline_ms);
        Ok(())
    }

    fn put_entry(
        map: &mut Self,
        key: &[u8],
        entry: Entry,
        deadline_ms: Option<u64>,
    ) -> Result<(), Failure> {
        map.entries.insert(
            key.to_vec(),
            Entry {
                deadline_ms,
                ..entry
            },
        );
        Ok(())
    }

    fn delete(map: &mut Self, key: &[u8]) -> Result<bool, Failure> {
        Ok(map.entries.remove(key).is_some())
    }

    /// Every command yields, and replies with its own words.
    async fn command(
        _: &mut Self,
        words: Args<'_>,
        _: bool,
        reply: &mut Writer,
    ) -> Result<bool, Failure> {
        yield_once().await;
        reply.array(words.len());
        for word in words {
            reply.bulk_attached(Box::new(word.to_vec()));
        }
        Ok(false)
    }

    fn now_ms(_: &Self) -> u64 {
        1_234_567
    }

    fn check(map: &mut Self) -> Result<(), Failure> {
        if let Some(left) = &mut map.checks_left {
            *left = left.checked_sub(1).ok_or(Failure::Conflict)?;
        }
        Ok(())
    }
}

#[derive(Clone)]
pub struct Account {
    used_bytes: Arc<AtomicUsize>,
    pub quota_bytes: usize,
}

impl Account {
    pub fn unlimited() -> Self {
        Self {
            used_bytes: Arc::default(),
            quota_bytes: usize::MAX,
        }
    }

    pub fn used_bytes(&self) -> usize {
        self.used_bytes.load(Relaxed)
    }

    pub fn charge(&self) -> Box<dyn Charge> {
        Box::new(Held(self.clone(), 0))
    }
}

struct Held(Account, usize);

impl Charge for Held {
    fn resize(&mut self, bytes: usize) -> Result<(), Failure> {
        let Self(account, held) = self;
        if bytes > *held && account.used_bytes() - *held + bytes > account.quota_bytes {
            return Err(Failure::OutOfMemory);
        }
        account
            .used_bytes
            .fetch_add(bytes.wrapping_sub(*held), Relaxed);
        *held = bytes;
        Ok(())
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.0.used_bytes.fetch_sub(self.1, Relaxed);
    }
}
