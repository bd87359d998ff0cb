//! A client may write anything into its arena. The server's code must then end, without a panic.

use std::{
    fs::File,
    os::unix::fs::FileExt,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    task::{Context, Waker},
};

use fastrand::Rng;
use hither_arena::Arena;
use hither_limits::{KIB, MIB};

use super::collections::KINDS;
use crate::{
    Account, Clock, Collection, Effect, Error, Eviction, Halt, Kind, Mode, Owner, Piece, Sink,
    Store, Transaction, block_on,
    feed::{CHUNK_BYTES, Change, Cursor},
    store::Lineage,
};

/// Work that yields cannot hold a worker, so it is enough to poll it for a while.
fn poll_a_while(future: impl Future) {
    let mut future = pin!(future);
    let _ = (0..40).any(|_| {
        future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
            .is_ready()
    });
}

/// Reads and changes a collection of whatever kind `key` has.
async fn use_collection(
    transaction: &mut Transaction,
    key: &[u8],
    random: &mut Rng,
) -> Result<(), Error> {
    let found = transaction
        .get(key)
        .and_then(|it| Collection::of(transaction, it));
    let mut all = found.unwrap_or_else(|| Collection::new(*random.choice(&KINDS).unwrap()));
    for _ in 0..*random.choice(&[1, 3, 80]).unwrap() {
        let (member, rank) = (random.u32(..3000).to_le_bytes(), random.usize(..=all.len()));
        let bytes = vec![1; if random.u8(..200) == 0 { 17 * KIB } else { 60 }];
        let value = transaction.value(&bytes).await?;
        match (all.kind(), random.u8(..12)) {
            (_, 0) => all.remove_at(transaction, rank)?,
            (_, 1) => {
                let (mut up, mut down) = (
                    all.items(rank..rank + 99),
                    all.items_reversed(rank..rank + 99),
                );
                while let Some(item) = up.next(transaction).or_else(|| down.next(transaction)) {
                    assert!(item.member(transaction).len() <= 8 * MIB);
                }
            }
            (Kind::List | Kind::SortedSet, 2) => {
                all.remove_range(transaction, rank..rank + 4).await?
            }
            (Kind::List, _) => all.insert(transaction, rank, value)?,
            (_, 3) => drop(
                all.scan(transaction, random.u32(..).into())
                    .0
                    .next(transaction),
            ),
            (Kind::SortedSet, 4) => {
                assert!(all.count_before(transaction, &member, true) <= all.len())
            }
            (Kind::SortedSet, _) => all
                .put_score(transaction, &member, random.u8(..).into())
                .map(drop)?,
            (Kind::Set, _) => drop(all.add(transaction, &member)?),
            _ => drop(all.put(transaction, &member, value)?),
        }
    }
    transaction.save(key, all)
}

async fn operate(transaction: &mut Transaction, random: &mut Rng) {
    let key = random.u32(..400).to_le_bytes();
    let length = *random.choice(&[10, 10, 100, 2000, 20 * KIB]).unwrap();
    let choice = random.u8(..100);
    transaction.begin(Mode::ReadWrite).await;
    let deadline_ms = random
        .bool()
        .then(|| transaction.now_ms() + random.u64(..2) * 1_000_000);
    let _ = match (choice, transaction.get(&key)) {
        (0, _) => transaction.tidy(true).await.map(drop),
        (1, _) => transaction.recover_from(Owner(random.u16(..1024))).await,
        (2, _) => {
            transaction.relieve(length, 5).await;
            return;
        }
        (3, _) => return drop(transaction.take_surplus().await),
        (4, _) => return drop((transaction.count().await, transaction.store().holdings())),
        (5, _) => {
            transaction.scan(0, 100, |_, _| ());
            Ok(())
        }
        (6, _) if random.u8(..8) == 0 => transaction.flush(),
        (7, _) if random.u8(..4) == 0 => transaction.delete(&[key[0] % 6]),
        (..25, _) => transaction.delete(&key),
        (75.., _) => match use_collection(transaction, &[key[0] % 6], random).await {
            Ok(()) => Ok(()),
            Err(_) => return,
        },
        (..35, Some(entry)) if !entry.is_tree() => transaction.put_entry(b"copy", entry, None),
        (..45, Some(entry)) if entry.kind() == Kind::String => {
            assert_eq!(transaction.bytes(entry).len(), entry.len());
            let pieces = [Piece::Stored(entry, 0..entry.len()), Piece::Zeros(length)];
            transaction.put_pieces(&key, &pieces, None).await
        }
        _ => transaction.put(&key, &vec![1; length], deadline_ms).await,
    };
    let _ = transaction.commit().await;
}

/// Overwrites words that are in use, with garbage or with words that look right but are not.
fn scribble(file: &File, capacity_bytes: usize, random: &mut Rng) {
    let mut bytes = vec![0; capacity_bytes];
    file.read_exact_at(&mut bytes, 0).unwrap();
    let is_filler = |word: &[u8]| word == [0; 8] || word == [1; 8];
    let used: Vec<_> = bytes
        .chunks(8)
        .enumerate()
        .filter(|(_, word)| !is_filler(word))
        .collect();
    for _ in 0..random.usize(1..60) {
        let among = *random
            .choice(&[&used[1..80], &used[used.len() - 300..], &used[1..]])
            .unwrap();
        let (position, word) = random.choice(among).unwrap();
        let word = u64::from_le_bytes((*word).try_into().unwrap());
        let other = u64::from_le_bytes(random.choice(&used).unwrap().1.try_into().unwrap());
        let choices = [
            random.u64(..),
            word ^ (1 << random.u32(..64)),
            other,
            0,
            u64::MAX,
        ];
        file.write_all_at(
            &random.choice(choices).unwrap().to_le_bytes(),
            *position as u64 * 8,
        )
        .unwrap();
    }
}

#[test]
fn no_contents_make_the_store_panic_or_loop() {
    let mut found_corrupt = 0;
    for seed in 0..std::env::var("HITHER_SCRIBBLES").map_or(150, |count| count.parse().unwrap()) {
        let mut random = Rng::with_seed(seed);
        let (account, now_ms) = (
            Account::standalone(2 * MIB),
            Arc::new(AtomicU64::new(1_000_000)),
        );
        let arena = Arena::create(4 * MIB, account.clone()).unwrap();
        Store::format(&arena, seed).unwrap();
        let store = Store::assemble(arena, Clock::Manual(now_ms.clone()), Lineage::new(account));
        store.set_eviction(Eviction::AllKeys);
        let mut transaction = Transaction::new(store.clone());
        for _ in 0..500 {
            block_on(operate(&mut transaction, &mut random));
            transaction.release();
        }
        scribble(
            &File::from(store.file().unwrap().try_clone_to_owned().unwrap()),
            4 * MIB,
            &mut random,
        );
        for _ in 0..300 {
            now_ms.fetch_add(1, Relaxed);
            poll_a_while(operate(&mut transaction, &mut random));
            transaction.release();
        }
        found_corrupt += usize::from(store.is_corrupt());
    }
    assert!(found_corrupt > 30);
}

#[test]
fn a_write_that_is_running_when_its_tenant_is_dropped_still_ends() {
    let fixture = super::Fixture::new(2 * MIB, 0);
    fixture.store.retire();
    assert_eq!(fixture.put("key", b"value", None), Ok(()));
}

/// Takes strings up to so many bytes in all.
struct Disk(usize);

impl Sink for Disk {
    fn take(&mut self, effect: Effect<'_>) -> Result<(), Halt> {
        if let Effect::String { bytes, .. } = effect {
            self.0 = self.0.checked_sub(bytes.len()).ok_or(Halt::Refused)?;
        }
        Ok(())
    }
}

#[test]
fn a_feed_that_names_a_value_again_and_again_cannot_fill_the_disk() {
    type Damage = fn(&Arena, &[Cursor], Cursor);
    let repeat: Damage = |arena, items, large| {
        (items.iter()).for_each(|item| arena.hint(item.0, arena.load(large.0)));
    };
    let make_loop: Damage = |arena, _, large| {
        arena.hint(large.chunk() + (CHUNK_BYTES - 16), large.0.0);
    };
    let corrupt = Err(Halt::Corrupt);
    let cases: [(Damage, _); 3] = [
        (|_, _, _| (), Ok(true)),
        (repeat, corrupt),
        (make_loop, corrupt),
    ];
    for (damage, expected) in cases {
        let fixture = super::Fixture::new(4 * MIB, 0);
        let (arena, mut follower) = (&fixture.store.arena, fixture.store.follow(0, false, drop));
        let start = Cursor::tail(arena);
        let written = fixture.run(|transaction| {
            block_on(transaction.put(b"large", &vec![1; MIB], None))?;
            (0..100).try_for_each(|key| transaction.put_buffered(&[key], b"", None))
        });
        written.unwrap();
        let is_write = |change| matches!(change, Change::Write { .. });
        let writes = start.items(arena).filter(|item| is_write(item.2));
        let items = Vec::from_iter(writes.map(|item| item.0));
        damage(arena, &items, items[0]);
        let mut disk = Disk(3 * arena.capacity_bytes());
        assert_eq!(follower.copy(u64::MAX, &mut disk), expected);
    }
}
