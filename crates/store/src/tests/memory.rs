//! Memory comes back: from expired, deleted, flushed and evicted keys, for values of any size.

use hither_limits::{KIB, MIB};

use super::Fixture;
use crate::{Error, Eviction, Mode, Piece, Transaction, block_on};

/// Writes small keys until the store is full, and returns how many fit.
fn fill(fixture: &Fixture) -> usize {
    let full = |&number: &usize| {
        fixture
            .put(format!("{number:030}"), &[1; 100], None)
            .is_err()
    };
    (0..).find(full).unwrap()
}

fn used_bytes(fixture: &Fixture) -> usize {
    fixture.store.usage().used_bytes
}

#[test]
fn a_key_of_130_bytes_costs_under_180() {
    let fixture = Fixture::new(64 * MIB, 0);
    let keys = fill(&fixture);
    assert!(
        used_bytes(&fixture) / keys < 180,
        "{} bytes",
        used_bytes(&fixture) / keys
    );
    assert!(used_bytes(&fixture) <= 60 * MIB);
}

#[test]
fn a_full_store_still_reads_deletes_and_sets_deadlines() {
    let fixture = Fixture::new(4 * MIB, 0);
    let keys = fill(&fixture);
    assert_eq!(
        fixture.put("large", &[0; MIB], None),
        Err(Error::OutOfMemory)
    );
    let key = format!("{:030}", 0);
    let set_deadline = |transaction: &mut Transaction| {
        let entry = transaction.get(key.as_bytes()).unwrap();
        transaction.put_entry(key.as_bytes(), entry, Some(u64::MAX - 1))
    };
    assert_eq!(fixture.run(set_deadline), Ok(()));
    (0..keys).for_each(|number| fixture.delete(format!("{number:030}")));
    assert_eq!(
        fixture.put("large", &vec![0; 2 * MIB + MIB / 2], None),
        Ok(())
    );
    fixture.tidy();
}

#[test]
fn deleting_every_other_small_key_makes_room_for_large_values() {
    let fixture = Fixture::new(16 * MIB, 0);
    let keys = fill(&fixture);
    (0..keys)
        .step_by(2)
        .for_each(|number| fixture.delete(format!("{number:030}")));
    for number in 0..6 {
        assert_eq!(
            fixture.put(format!("large{number}"), &[0; MIB], None),
            Ok(())
        );
    }
    assert!(
        (1..keys)
            .step_by(2)
            .all(|number| fixture.get(format!("{number:030}")) == Some(vec![1; 100]))
    );
    fixture.tidy();
}

#[test]
fn a_flushed_store_can_be_filled_again_at_once() {
    let fixture = Fixture::new(8 * MIB, 0);
    let keys = fill(&fixture);
    fixture.run(Transaction::flush).unwrap();
    assert!(fill(&fixture) > keys * 97 / 100);
    fixture.tidy();
}

#[test]
fn expired_keys_are_freed_though_nobody_reads_them() {
    let fixture = Fixture::new(32 * MIB, 0);
    let now_ms = fixture.advance(0);
    for number in 0..20_000u64 {
        fixture
            .put(
                number.to_le_bytes(),
                &[0; 300],
                Some(now_ms + 10 + number % 2 * 10),
            )
            .unwrap();
    }
    fixture.advance(11);
    let tidied = block_on(Transaction::new(fixture.store.clone()).tidy(true)).unwrap();
    assert_eq!(
        (tidied.expired, tidied.next_deadline_ms),
        (10_000, Some(now_ms + 20))
    );
    fixture.advance(10);
    fixture.tidy();
    assert_eq!(
        (fixture.count(), fixture.store.removed_keys()),
        (0, (20_000, 0))
    );
    assert!(
        used_bytes(&fixture) < 200 * KIB,
        "{} bytes",
        used_bytes(&fixture)
    );
}

#[test]
fn large_free_ranges_go_back_to_the_kernel() {
    let fixture = Fixture::new(64 * MIB, 0);
    fixture.put("large", &vec![1; 20 * MIB], None).unwrap();
    fixture.delete("large");
    assert!(fixture.store.usage().warm_bytes >= 20 * MIB);
    let mut transaction = Transaction::new(fixture.store.clone());
    while let Some(surplus) = block_on(transaction.take_surplus()).unwrap() {
        fixture.store.give_back(surplus);
    }
    assert!(fixture.store.usage().warm_bytes < 64 * KIB);
    fixture.tidy();
}

#[test]
fn a_pin_keeps_one_value_and_nothing_else() {
    let fixture = Fixture::new(64 * MIB, 0);
    fixture.put("key", &[1; MIB], None).unwrap();
    let mut reader = fixture.begin(Mode::ReadOnly);
    let pin = reader
        .get(b"key")
        .and_then(|entry| reader.pin(entry))
        .unwrap();
    drop(reader);
    (2..20).for_each(|byte| fixture.put("key", &vec![byte; MIB], None).unwrap());
    assert!(pin.as_ref() == [1; MIB] && used_bytes(&fixture) < 3 * MIB);
    drop(pin);
    fixture.tidy();
    assert!(used_bytes(&fixture) < 2 * MIB);
}

#[test]
fn appending_to_a_large_value_seldom_moves_it() {
    let fixture = Fixture::new(64 * MIB, 0);
    fixture.put("log", &[0; 100_000], None).unwrap();
    let mut places = Vec::new();
    for _ in 0..1000 {
        let append = |transaction: &mut Transaction| {
            let entry = transaction.get(b"log").unwrap();
            let pieces = [
                Piece::Stored(entry, 0..entry.len()),
                Piece::Bytes(&[1; 100]),
            ];
            block_on(transaction.put_pieces(b"log", &pieces, None)).map(|()| entry.place)
        };
        places.push(fixture.run(append).unwrap());
    }
    places.dedup();
    assert!(places.len() <= 5);
    assert_eq!(
        fixture.get("log").unwrap(),
        [[0; 100_000], [1; 100_000]].concat()
    );
}

#[test]
fn eviction_keeps_the_keys_that_are_in_use() {
    let fixture = Fixture::new(4 * MIB, 0);
    fixture.store.set_eviction(Eviction::AllKeys);
    (0..100).for_each(|number| {
        fixture
            .put(format!("hot{number}"), &[0; 100], None)
            .unwrap()
    });
    for number in 0..100_000 {
        fixture
            .put(format!("cold{number}"), &[0; 100], None)
            .unwrap();
        assert!(fixture.get(format!("hot{}", number % 100)).is_some());
    }
    assert!(fixture.count() > 17_000 && fixture.store.removed_keys().1 > 70_000);
    assert_eq!(fixture.put("large", &[0; MIB], None), Ok(()));
    assert!(
        fixture.count() > 9_000,
        "{} {:?}",
        fixture.count(),
        fixture.store.usage()
    );
    assert_eq!(
        fixture.put("too large", &vec![0; 5 * MIB], None),
        Err(Error::OutOfMemory)
    );
    assert!(fixture.get("large").is_some());
    fixture.tidy();
}

#[test]
fn volatile_eviction_spares_keys_without_a_deadline() {
    let fixture = Fixture::new(4 * MIB, 0);
    fixture.store.set_eviction(Eviction::Volatile);
    for number in 0..30_000 {
        fixture
            .put(format!("cached{number}"), &[0; 100], Some(u64::MAX - 1))
            .unwrap();
    }
    let kept = fill(&fixture);
    assert_eq!(fixture.count(), kept as u64);
    assert!(kept > 15_000);
}

#[test]
fn a_lowered_quota_refuses_writes_or_evicts() {
    let fixture = Fixture::new(8 * MIB, 0);
    fill(&fixture);
    fixture.store.account().set_quota(4 * MIB, false).unwrap();
    assert_eq!(
        fixture.put(format!("{:030}", 0), &[2; 100], None),
        Err(Error::OutOfMemory)
    );
    fixture.store.set_eviction(Eviction::AllKeys);
    fixture.tidy();
    assert!(
        (2 * MIB..3 * MIB).contains(&used_bytes(&fixture)),
        "{}",
        used_bytes(&fixture)
    );
}

#[test]
fn a_write_that_can_never_fit_evicts_nothing() {
    let fixture = Fixture::new(16 << 20, 1);
    fixture.store.set_eviction(Eviction::AllKeys);
    (0..1000).for_each(|key| fixture.put(format!("{key}"), &[0; 100], None).unwrap());
    let pieces = [Piece::Zeros(15 << 20)];
    let result = fixture.run(|it| block_on(it.put_pieces(b"large", &pieces, None)));
    assert_eq!((result, fixture.count()), (Err(Error::OutOfMemory), 1000));
}

#[test]
fn a_reply_that_finds_no_pin_fails_its_attempt() {
    let fixture = Fixture::new(8 * MIB, 0);
    fixture.put("large", &[0; MIB], None).unwrap();
    let mut reader = fixture.begin(Mode::ReadOnly);
    let entry = reader.get(b"large").unwrap();
    let pins: Vec<_> = (0..hither_limits::PINS)
        .map(|_| reader.pin(entry))
        .collect();
    assert_eq!(reader.verdict(), Ok(()));
    reader.pin(entry);
    assert_eq!(block_on(reader.commit()), Err(Error::TooManyPins));
    drop((pins, reader));
    fixture.tidy();
    assert_eq!(fixture.store.arena.timeline().pin_slots(), 0);
}
