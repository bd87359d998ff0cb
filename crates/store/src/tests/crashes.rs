//! A client dies after every single store of every operation that changes anything. Each time the
//! server recovers a copy of the arena, which must then hold all of the operation or none of it,
//! and leak nothing.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc, sync::Arc};

use hither_arena::at_every_store;
use hither_limits::{KIB, MIB};

use super::{
    collections::{KINDS, add, change},
    keys, read,
};
use crate::{
    Account, Clock, Error, Kind, Mode, Observer, Owner, Piece, Store, Transaction, block_on,
    store::Lineage,
};

const CLIENT: Owner = Owner(2);
type Contents = BTreeMap<(usize, Vec<u8>), (Vec<u8>, Option<u64>)>;

struct Nobody;

impl Observer for Nobody {
    fn changed(&self) {}
    fn grew(&self) {}
    fn awaited(&self, _: u32) {}
}

fn contents(store: &Arc<Store>) -> Contents {
    let (mut transaction, mut contents) = (Transaction::new(store.clone()), Contents::new());
    block_on(transaction.begin(Mode::ReadOnly));
    for keyspace in 0..2 {
        transaction.select(keyspace);
        for key in keys(&mut transaction, 256) {
            let deadline_ms = transaction.get(&key).unwrap().deadline_ms();
            contents.insert(
                (keyspace, key.clone()),
                (read(&mut transaction, key).unwrap(), deadline_ms),
            );
        }
    }
    contents
}

/// What the server makes of the arena if the client dies now.
fn recovered(server: &Store) -> Contents {
    let account = Account::standalone(64 * MIB);
    let wreck = Store::assemble(
        server.arena.wreck(account.clone()).unwrap(),
        Clock::System,
        Lineage::new(account),
    );
    let mut transaction = Transaction::new(wreck.clone());
    block_on(transaction.recover_from(CLIENT)).unwrap();
    assert_eq!(block_on(transaction.audit()), Ok(()));
    block_on(transaction.tidy(false)).unwrap();
    assert_eq!(block_on(transaction.audit()), Ok(()));
    assert!(wreck.holdings().is_empty() && !wreck.arena.has_orphans());
    contents(&wreck)
}

struct Rig {
    server: Arc<Store>,
    client: Transaction,
    crash_points: usize,
}

impl Rig {
    fn new(quota_bytes: usize) -> Self {
        let server = Store::create_shareable(4 * MIB, Account::standalone(quota_bytes)).unwrap();
        let file = server.file().unwrap().try_clone_to_owned().unwrap();
        let client = Transaction::new(Store::attach(file, CLIENT, Nobody).unwrap());
        Self {
            server,
            client,
            crash_points: 0,
        }
    }

    fn quietly<T>(&mut self, operation: impl FnOnce(&mut Transaction) -> T) -> T {
        let _open = self.client.store().open();
        let result = operation(&mut self.client);
        self.client.release();
        result
    }

    /// Crashes `operation` at every store. The outcomes must be the old state and then the new.
    fn crash<T>(&mut self, operation: impl FnOnce(&mut Transaction) -> T) -> T {
        let outcomes = Rc::new(RefCell::new((0, vec![recovered(&self.server)])));
        let (server, seen) = (self.server.clone(), outcomes.clone());
        let hook = move || {
            let (points, states) = &mut *seen.borrow_mut();
            *points += 1;
            states.push(recovered(&server));
            states.dedup();
        };
        let result = at_every_store(hook, || self.quietly(operation));
        let (points, states) = outcomes.take();
        assert!(states.len() <= 2, "a crash left part of an operation");
        assert!(states.last() == Some(&recovered(&self.server)));
        self.crash_points += points;
        result
    }

    fn commit(
        &mut self,
        body: impl FnOnce(&mut Transaction) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.crash(|transaction| attempt(transaction, body))
    }

    fn fill(&mut self, keys: std::ops::Range<u32>, value: &[u8]) {
        for key in keys {
            let put = |it: &mut Transaction| it.put_buffered(&key.to_le_bytes(), value, None);
            self.quietly(|transaction| attempt(transaction, put))
                .unwrap();
        }
    }
}

fn attempt(
    transaction: &mut Transaction,
    body: impl FnOnce(&mut Transaction) -> Result<(), Error>,
) -> Result<(), Error> {
    block_on(transaction.begin(Mode::ReadWrite));
    body(transaction).and_then(|()| block_on(transaction.commit()))
}

#[test]
fn single_writes_of_every_size() {
    let mut rig = Rig::new(2 * MIB);
    for (byte, length) in (1..).zip([0, 100, 100, 3000, 12 * KIB, 70 * KIB, 70 * KIB, 10]) {
        rig.commit(|it| {
            block_on(it.put(
                b"key",
                &vec![byte; length],
                (byte % 2 == 0).then_some(u64::MAX - 1),
            ))
        })
        .unwrap();
    }
    rig.commit(|it| block_on(it.put(&[7; 9000], b"a long key", None)))
        .unwrap();
    rig.commit(|it| it.delete(&[7; 9000])).unwrap();
    rig.commit(|it| it.delete(b"key")).unwrap();
    assert!(contents(&rig.server).is_empty() && rig.crash_points > 1000);
}

#[test]
fn shared_and_growing_values() {
    let mut rig = Rig::new(2 * MIB);
    rig.commit(|it| block_on(it.put(b"from", &[1; 20 * KIB], None)))
        .unwrap();
    for _ in 0..2 {
        rig.commit(|it| {
            let entry = it.get(b"from").unwrap();
            block_on(it.put_pieces(
                b"from",
                &[Piece::Stored(entry, 0..entry.len()), Piece::Zeros(10)],
                None,
            ))
        })
        .unwrap();
    }
    rig.commit(|it| {
        let entry = it.get(b"from").unwrap();
        it.put_entry(b"to", entry, None)
            .and_then(|()| it.delete(b"from"))
    })
    .unwrap();
    assert_eq!(
        contents(&rig.server)[&(0, b"to".to_vec())].0.len(),
        20 * KIB + 20
    );
}

#[test]
fn transactions_with_flushes_across_keyspaces() {
    let mut rig = Rig::new(2 * MIB);
    rig.fill(0..6, b"old");
    rig.commit(|it| {
        it.flush()?;
        (3..12u32).try_for_each(|key| it.put_buffered(&key.to_le_bytes(), b"new", None))?;
        it.select(1);
        it.put_buffered(b"other", b"keyspace", None)
    })
    .unwrap();
    assert_eq!(contents(&rig.server).len(), 10);
}

#[test]
fn a_transaction_that_is_itself_being_taken_back() {
    let mut rig = Rig::new(512 * KIB);
    rig.fill(0..6, b"old");
    let before = contents(&rig.server);
    let result = rig.commit(|it| {
        it.flush()?;
        // Each size needs a slab of its own, and the quota has room for only some.
        (1..16u32).try_for_each(|key| {
            it.put_buffered(&key.to_le_bytes(), &vec![0; 500 * key as usize], None)
        })
    });
    assert!(result == Err(Error::OutOfMemory) && contents(&rig.server) == before);
}

#[test]
fn the_write_that_splits_the_index() {
    let mut rig = Rig::new(2 * MIB);
    let depth = |store: &Store| {
        crate::keyspace::Keyspace::current(&store.arena, 0)
            .map(|it| it.directory(&store.arena).depth())
    };
    // A copy shows which write it will be, since both have the same seed.
    let account = Account::standalone(64 * MIB);
    let probe = Store::assemble(
        rig.server.arena.wreck(account.clone()).unwrap(),
        Clock::System,
        Lineage::new(account),
    );
    let mut probing = Transaction::new(probe.clone());
    let put = |key: u32| move |it: &mut Transaction| it.put_buffered(&key.to_le_bytes(), b"", None);
    let splitting = (0..)
        .find(|&key| attempt(&mut probing, put(key)).is_ok() && depth(&probe) == Some(1))
        .unwrap();
    rig.fill(0..splitting, b"");
    assert_eq!(depth(&rig.server), Some(0));
    rig.commit(put(splitting)).unwrap();
    assert_eq!(depth(&rig.server), Some(1));
}

#[test]
fn reclaiming_around_views() {
    let mut rig = Rig::new(2 * MIB);
    rig.fill(0..3, &[1; 3000]);
    rig.fill(3..4, &[1; 12 * KIB]);
    let views = rig.crash(|it| {
        block_on(it.begin(Mode::ReadOnly));
        [0u32, 3].map(|key| {
            it.get(&key.to_le_bytes())
                .map(|entry| it.view(entry).unwrap())
        })
    });
    rig.commit(|it| (0..4u32).try_for_each(|key| it.delete(&key.to_le_bytes())))
        .unwrap();
    assert!(rig.server.arena.has_orphans());
    rig.fill(0..4, &[2; 3000]);
    assert!(
        views
            .iter()
            .flatten()
            .all(|view| view.as_ref().iter().all(|&byte| byte == 1))
    );
    rig.crash(|_| drop(views));
    rig.commit(|it| (0..4u32).try_for_each(|key| it.delete(&key.to_le_bytes())))
        .unwrap();
    assert!(!rig.server.arena.has_orphans());
}

#[test]
fn buffers_and_ephemeral_values() {
    let mut rig = Rig::new(2 * MIB);
    for (key, ephemeral) in [(b"lasting", false), (b"passing", true)] {
        let mut pin = rig.crash(|it| block_on(it.reserve(5000))).unwrap();
        pin.canvas().unwrap().bytes_mut().unwrap().fill(9);
        rig.commit(|it| it.put_reserved(key, &pin, None, ephemeral))
            .unwrap();
        assert_eq!(contents(&rig.server)[&(0, key.to_vec())].0, [9; 5000]);
        assert_eq!(recovered(&rig.server).len(), 1);
        rig.crash(|it| block_on(it.release_ephemeral(&mut pin)))
            .unwrap();
        assert_eq!(contents(&rig.server).len(), 1);
    }
}

#[test]
fn collections_from_packed_to_trees_and_back_to_nothing() {
    for kind in KINDS {
        let mut rig = Rig::new(2 * MIB);
        rig.server.arena.hint(crate::root::JOURNAL, 1);
        for numbers in [0..3, 3..4, 4..130, 130..131, 131..170] {
            rig.commit(|it| add(it, b"key", kind, numbers, 4)).unwrap();
        }
        let shrink = |it: &mut Transaction| {
            change(it, b"key", kind, |it, all| {
                (0..150).try_for_each(|_| all.remove_at(it, 10))
            })
        };
        rig.commit(shrink).unwrap();
        rig.commit(|it| it.delete(b"key")).unwrap();
        rig.crash(|it| block_on(it.tidy(false))).unwrap();
        assert!(contents(&rig.server).is_empty() && rig.crash_points > 500);
    }
}

#[test]
fn a_tree_with_large_values_that_is_renamed_and_freed() {
    let mut rig = Rig::new(2 * MIB);
    rig.server.arena.hint(crate::root::JOURNAL, 1);
    rig.quietly(|it| attempt(it, |it| add(it, b"from", Kind::Hash, 0..70, 700)))
        .unwrap();
    rig.commit(|it| add(it, b"from", Kind::Hash, [3, 80], 20 * KIB))
        .unwrap();
    rig.commit(|it| {
        add(it, b"from", Kind::Hash, [3], 10)?;
        let entry = it.get(b"from").unwrap();
        it.put_entry(b"to", entry, None)
            .and_then(|()| it.delete(b"from"))
    })
    .unwrap();
    rig.commit(Transaction::flush).unwrap();
    rig.crash(|it| block_on(it.tidy(false))).unwrap();
    assert!(super::blocks(&rig.server) < 10);
}

#[test]
fn a_change_to_a_tree_that_is_itself_being_taken_back() {
    let mut rig = Rig::new(512 * KIB);
    rig.server.arena.hint(crate::root::JOURNAL, 1);
    rig.quietly(|it| attempt(it, |it| add(it, b"old", Kind::SortedSet, 0..140, 0)))
        .unwrap();
    let before = contents(&rig.server);
    let result = rig.commit(|it| {
        add(it, b"old", Kind::SortedSet, 140..150, 0)?;
        (1..16).try_for_each(|size| add(it, b"new", Kind::List, [size], 500 * size as usize))?;
        (1..16u8)
            .try_for_each(|key| it.put_buffered(&[key], &vec![0; 500 * key as usize + 250], None))
    });
    assert!(result == Err(Error::OutOfMemory) && contents(&rig.server) == before);
}
