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

use crate::{
    Account, Clock, Eviction, Mode, Owner, Piece, Store, Transaction, block_on, store::Lineage,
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
        (..25, _) => transaction.delete(&key),
        (..35, Some(entry)) => transaction.put_entry(b"copy", entry, None),
        (..45, Some(entry)) => {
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
