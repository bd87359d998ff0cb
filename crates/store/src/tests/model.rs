//! Seeded random transactions, compared with a map. Old snapshots stay open meanwhile, and must go
//! on matching the map as it was.

use std::collections::BTreeMap;

use fastrand::Rng;
use hither_limits::MIB;

use super::{Fixture, keys, read};
use crate::{Error, Mode, Piece, Transaction, block_on};

type Value = (std::rc::Rc<[u8]>, Option<u64>);
type Model = BTreeMap<(usize, Vec<u8>), Value>;

fn random_key(random: &mut Rng) -> Vec<u8> {
    let number = random.u32(..if random.clone().bool() { 30 } else { 3000 });
    let width = if number.is_multiple_of(97) {
        9000
    } else {
        number as usize % 40
    };
    format!("{number:0width$}").into_bytes()
}

fn random_value(random: &mut Rng) -> Vec<u8> {
    let most = *random
        .choice(&[1, 40, 40, 200, 200, 200, 1500, 9000, 17_000, 70_000])
        .unwrap();
    let first = random.u8(..);
    (0..random.usize(..most))
        .map(|index| first.wrapping_add(index as u8))
        .collect()
}

fn compare(transaction: &mut Transaction, model: &Model, random: &mut Rng) {
    let keyspace = transaction.keyspace();
    let expected: Vec<_> = model
        .iter()
        .filter(|((number, _), _)| *number == keyspace)
        .collect();
    let expected_keys: Vec<_> = expected.iter().map(|((_, key), _)| key.clone()).collect();
    assert!(keys(transaction, random.usize(1..400)) == expected_keys);
    assert!(block_on(transaction.count()) >= expected.len() as u64);
    for ((_, key), (value, deadline_ms)) in expected {
        let entry = transaction.get(key).unwrap();
        assert!(transaction.bytes(entry) == &**value && entry.deadline_ms() == *deadline_ms);
    }
}

fn operate(
    transaction: &mut Transaction,
    model: &mut Model,
    random: &mut Rng,
) -> Result<(), Error> {
    let key = random_key(random);
    let name = (transaction.keyspace(), key.clone());
    let deadline_ms = (random.u8(..4) == 0).then(|| transaction.now_ms() + random.u64(..300));
    match random.u32(..1000) {
        0 if random.u8(..4) == 0 => {
            transaction.flush()?;
            model.retain(|(keyspace, _), _| *keyspace != name.0);
        }
        0..3 => compare(transaction, model, random),
        3..30 => transaction.select(random.usize(..2)),
        30..200 => {
            transaction.delete(&key)?;
            model.remove(&name);
        }
        200..300 => {
            assert!(read(transaction, &key).as_deref() == model.get(&name).map(|it| &*it.0))
        }
        300..400 => {
            let Some(entry) = transaction.get(&key) else {
                return Ok(());
            };
            let target = if random.bool() {
                key
            } else {
                random_key(random)
            };
            transaction.put_entry(&target, entry, deadline_ms)?;
            model.insert((name.0, target), (model[&name].0.clone(), deadline_ms));
        }
        400..500 => {
            let Some(entry) = transaction.get(&key).filter(|it| it.len() < 100_000) else {
                return Ok(());
            };
            let (zeros, tail) = (random.usize(..3), random_value(random));
            let pieces = [
                Piece::Stored(entry, 0..entry.len()),
                Piece::Zeros(zeros),
                Piece::Bytes(&tail),
            ];
            block_on(transaction.put_pieces(&key, &pieces, None))?;
            let value = [&model[&name].0[..], &vec![0; zeros], &tail].concat();
            model.insert(name, (value.into(), None));
        }
        _ => {
            let value = random_value(random);
            block_on(transaction.put(&key, &value, deadline_ms))?;
            model.insert(name, (value.into(), deadline_ms));
        }
    }
    Ok(())
}

fn transact(
    transaction: &mut Transaction,
    model: &mut Model,
    random: &mut Rng,
) -> Result<(), Error> {
    for _ in 0..*random.choice(&[1, 1, 1, 3, 10, 60]).unwrap() {
        let undone = (random.u8(..60) == 0).then(|| (transaction.savepoint(), model.clone()));
        for _ in 0..if undone.is_some() { 12 } else { 1 } {
            operate(transaction, model, random)?;
        }
        if let Some((savepoint, before)) = undone {
            block_on(transaction.rewind(savepoint));
            *model = before;
        }
    }
    block_on(transaction.commit())
}

/// Returns how many transactions ran out of memory.
fn run(quota_bytes: usize, seed: u64) -> usize {
    let (fixture, mut random) = (Fixture::new(quota_bytes, seed), Rng::with_seed(seed));
    let mut transaction = Transaction::new(fixture.store.clone());
    let (mut model, mut snapshots, mut shortages) = (Model::new(), Vec::new(), 0);
    for round in 0..1500 {
        if random.u8(..8) == 0 {
            transaction.release();
            let now_ms = fixture.advance(random.u64(..5));
            model.retain(|_, (_, deadline_ms)| deadline_ms.is_none_or(|it| it >= now_ms));
            match random.u8(..12) {
                0 => snapshots.push((fixture.begin(Mode::ReadOnly), model.clone())),
                1 | 2 if !snapshots.is_empty() => {
                    let (mut snapshot, then) =
                        snapshots.swap_remove(random.usize(..snapshots.len()));
                    compare(&mut snapshot, &then, &mut random);
                }
                3 => fixture.tidy(),
                _ => {}
            }
        }
        let mut changed = model.clone();
        block_on(transaction.begin(Mode::ReadWrite));
        match transact(&mut transaction, &mut changed, &mut random) {
            Ok(()) => model = changed,
            Err(error) => {
                assert_eq!(error, Error::OutOfMemory, "seed {seed}, round {round}");
                shortages += 1;
                transaction.abort();
            }
        }
    }
    drop((transaction, snapshots));
    fixture.tidy();
    compare(&mut fixture.begin(Mode::ReadOnly), &model, &mut random);
    assert_eq!(
        fixture.count(),
        model.keys().filter(|name| name.0 == 0).count() as u64
    );
    shortages
}

#[test]
fn the_store_matches_a_map() {
    for seed in 0..3 {
        assert_eq!(run(512 * MIB, seed), 0);
    }
}

#[test]
fn a_transaction_that_runs_out_of_memory_midway_leaves_nothing() {
    for seed in 10..14 {
        assert!(run(4 * MIB, seed) > 20);
    }
}
