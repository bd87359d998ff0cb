//! Seeded random changes to collections of every kind and size, beside plain vectors.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use hither_limits::MIB;

use super::{KINDS, Pairs, pair, pairs};
use crate::{Collection, Error, Kind, Mode, Transaction, Value, block_on, tests::Fixture};

type Model = BTreeMap<Vec<u8>, (Kind, Pairs)>;

/// What one run draws from.
#[derive(Clone, Copy)]
struct Shape {
    members: u32,
    scores: u32,
    /// One value or member in this many is large.
    large: u32,
}

fn score_of(bytes: &[u8]) -> f64 {
    f64::from_le_bytes(bytes.try_into().unwrap())
}

fn random_member(random: &mut Rng, shape: Shape) -> Vec<u8> {
    let number = random.u32(..shape.members);
    let padding = match number % shape.large {
        1 => 100 + number as usize * 37 % 3000,
        _ => number as usize % 40,
    };
    match number {
        0 => Vec::new(),
        _ => [number.to_string().as_bytes(), &vec![b'-'; padding]].concat(),
    }
}

fn random_value(random: &mut Rng, shape: Shape) -> Vec<u8> {
    let most = match random.u32(..shape.large) {
        0 => *random.choice(&[200, 3000, 20_000, 70_000]).unwrap(),
        _ => 90,
    };
    vec![random.u8(..); random.usize(..most)]
}

fn random_score(random: &mut Rng, shape: Shape) -> f64 {
    match random.u8(..40) {
        0 if shape.scores > 1 => *random
            .choice(&[f64::INFINITY, -f64::INFINITY, -0.0, 0.1])
            .unwrap(),
        _ => f64::from(random.u32(..shape.scores)) - f64::from(shape.scores / 2),
    }
}

fn position(items: &Pairs, kind: Kind, member: &[u8]) -> Result<usize, usize> {
    match kind {
        Kind::SortedSet => items.iter().position(|it| it.0 == member).ok_or(0),
        _ => items.binary_search_by(|it| it.0.as_slice().cmp(member)),
    }
}

fn rank(items: &Pairs, member: &[u8], score: f64) -> usize {
    items.partition_point(|it| (score_of(&it.1), it.0.as_slice()) < (score, member))
}

fn put(
    transaction: &mut Transaction,
    (collection, items): (&mut Collection, &mut Pairs),
    random: &mut Rng,
    shape: Shape,
) -> Result<(), Error> {
    let (kind, member) = (collection.kind(), random_member(random, shape));
    let bytes = if kind == Kind::Set {
        Vec::new()
    } else {
        random_value(random, shape)
    };
    let value = block_on(transaction.value(&bytes))?;
    if kind == Kind::List {
        let anywhere = random.usize(..=items.len());
        let index = *random.choice(&[0, items.len(), anywhere]).unwrap();
        if index < items.len() && random.u8(..8) == 0 {
            items[index].1 = bytes.clone();
            return collection.replace(transaction, index, value);
        }
        items.insert(index, (Vec::new(), bytes.clone()));
        return collection.insert(transaction, index, value);
    }
    let found = position(items, kind, &member);
    let old = found.ok().map(|index| items.remove(index).1);
    if kind == Kind::SortedSet {
        let score = random_score(random, shape);
        let reported = collection.put_score(transaction, &member, score)?;
        assert_eq!(reported, old.as_deref().map(score_of));
        items.insert(
            rank(items, &member, score),
            (member, score.to_le_bytes().into()),
        );
    } else {
        assert_eq!(collection.put(transaction, &member, value)?, old.is_none());
        items.insert(found.unwrap_or_else(|index| index), (member, bytes.clone()));
    }
    Ok(())
}

fn remove(
    transaction: &mut Transaction,
    (collection, items): (&mut Collection, &mut Pairs),
    random: &mut Rng,
    shape: Shape,
) -> Result<(), Error> {
    let (kind, rank) = (collection.kind(), random.usize(..=items.len()));
    if matches!(kind, Kind::List | Kind::SortedSet) && random.u8(..200) == 0 {
        let end = random.usize(rank..=items.len().min(rank + items.len() / 3 + 5));
        items.drain(rank..end);
        return block_on(collection.remove_range(transaction, rank..end));
    }
    if kind != Kind::List && random.bool() {
        let member = random_member(random, shape);
        let found = position(items, kind, &member).map(|index| items.remove(index));
        assert_eq!(collection.remove(transaction, &member)?, found.is_ok());
        return Ok(());
    }
    if let Some(item) = collection.at(transaction, rank) {
        let item = pair(transaction, kind, item);
        let index = if kind == Kind::List {
            Ok(rank)
        } else {
            position(items, kind, &item.0)
        };
        assert_eq!(items.remove(index.unwrap()), item);
    }
    collection.remove_at(transaction, rank)
}

fn probe(
    transaction: &Transaction,
    collection: &Collection,
    items: &Pairs,
    random: &mut Rng,
    shape: Shape,
) {
    let (kind, member) = (collection.kind(), random_member(random, shape));
    assert_eq!(collection.len(), items.len());
    if kind != Kind::List {
        let found = collection
            .find(transaction, &member)
            .map(|it| pair(transaction, kind, it));
        assert_eq!(
            found.as_ref(),
            position(items, kind, &member)
                .ok()
                .map(|index| &items[index])
        );
    }
    if kind == Kind::SortedSet {
        let (score, or_equal) = (random_score(random, shape), random.bool());
        assert_eq!(
            collection.rank(transaction, &member, score),
            rank(items, &member, score)
        );
        let below = items.partition_point(|it| {
            score_of(&it.1) < score || (or_equal && score_of(&it.1) == score)
        });
        assert_eq!(collection.count_below(transaction, score, or_equal), below);
        if shape.scores == 1 {
            let before = items.partition_point(|it| it.0 < member || (or_equal && it.0 == member));
            assert_eq!(
                collection.count_before(transaction, &member, or_equal),
                before
            );
        }
    }
    if matches!(kind, Kind::List | Kind::SortedSet) {
        let start = random.usize(..=items.len());
        let ranks = start..items.len().min(start + 80);
        let mut reversed = collection.items_reversed(ranks.clone());
        let found =
            std::iter::from_fn(|| reversed.next(transaction)).map(|it| pair(transaction, kind, it));
        assert!(found.eq(items[ranks].iter().rev().cloned()));
    }
}

/// One command's worth of changes to one key.
fn operate(
    transaction: &mut Transaction,
    model: &mut Model,
    random: &mut Rng,
    (shape, is_growing): (Shape, bool),
) -> Result<(), Error> {
    let kind = *random.choice(&KINDS).unwrap();
    let [key, other] = [0, 1].map(|_| vec![kind as u8, u8::from(random.u8(..8) == 0)]);
    if let Some(entry) = transaction.get(&key).filter(|_| random.u8(..25) == 0) {
        model.insert(other.clone(), model[&key].clone());
        if key == other || random.bool() {
            transaction.put_entry(&other, entry, random.bool().then_some(u64::MAX - 1))?;
            return if key == other {
                Ok(())
            } else {
                model
                    .remove(&key)
                    .map_or(Ok(()), |_| transaction.delete(&key))
            };
        }
        return block_on(transaction.copy_entry(&other, entry, None));
    }
    let mut collection = transaction.collection(&key, kind).unwrap();
    let items = &mut model.entry(key.clone()).or_insert((kind, Vec::new())).1;
    for _ in 0..*random
        .choice(&[1, 1, 1, 4, shape.members / 16 + 1])
        .unwrap()
    {
        match (random.u8(..6) == 0) != is_growing {
            true => put(transaction, (&mut collection, items), random, shape)?,
            false => remove(transaction, (&mut collection, items), random, shape)?,
        }
    }
    probe(transaction, &collection, items, random, shape);
    model.retain(|_, (_, items)| !items.is_empty());
    transaction.save(&key, collection)
}

/// Commands under nested savepoints, of which some are taken back.
fn transact(
    transaction: &mut Transaction,
    model: &mut Model,
    random: &mut Rng,
    (phase, depth): ((Shape, bool), u32),
) -> Result<(), Error> {
    for _ in 0..*random.choice(&[1, 1, 2, 4]).unwrap() {
        if depth == 0 || random.u8(..4) > 0 {
            operate(transaction, model, random, phase)?;
            continue;
        }
        let (savepoint, before) = (
            transaction.savepoint(),
            random.bool().then(|| model.clone()),
        );
        transact(transaction, model, random, (phase, depth - 1))?;
        match before {
            Some(before) => {
                block_on(transaction.rewind(savepoint));
                *model = before;
            }
            None => transaction.keep(savepoint),
        }
    }
    Ok(())
}

fn assert_holds(transaction: &mut Transaction, model: &Model) {
    assert_eq!(block_on(transaction.count()), model.len() as u64);
    for (key, (kind, items)) in model {
        let collection = transaction.collection(key, *kind).unwrap();
        assert!(pairs(transaction, &collection) == *items, "{key:?}");
        if *kind != Kind::List {
            let (mut cursor, mut members) = (0, BTreeSet::new());
            loop {
                let mut some;
                (some, cursor) = collection.scan(transaction, cursor);
                while let Some(item) = some.next(transaction) {
                    members.insert(item.member(transaction).to_vec());
                }
                if cursor == 0 {
                    break;
                }
            }
            assert_eq!(members.len(), items.len());
        }
    }
}

/// Returns the greatest height of a tree.
fn run(seed: u64, shape: Shape, rounds: u32) -> u8 {
    let (fixture, mut random) = (Fixture::new(256 * MIB, seed), Rng::with_seed(seed));
    let (mut model, mut height) = (Model::new(), 0);
    let mut old = (fixture.begin(Mode::ReadOnly), model.clone());
    assert_eq!(old.0.get(b"a read ties it to its snapshot"), None);
    let mut transaction = Transaction::new(fixture.store.clone());
    for round in 0..rounds {
        block_on(transaction.begin(Mode::ReadWrite));
        let phase = (shape, round < rounds / 2 || round > rounds * 9 / 10);
        transact(&mut transaction, &mut model, &mut random, (phase, 2)).unwrap();
        block_on(transaction.commit()).unwrap();
        if round % (rounds / 10) == 0 {
            transaction.release();
            fixture.tidy();
            assert_holds(&mut old.0, &old.1);
            old = (fixture.begin(Mode::ReadOnly), model.clone());
            for (key, (kind, _)) in &model {
                height = height.max(old.0.collection(key, *kind).unwrap().main.height);
            }
        }
    }
    assert_holds(&mut transaction, &model);
    drop((old, transaction));
    fixture.run(Transaction::flush).unwrap();
    fixture.tidy();
    assert!(fixture.blocks() < 10);
    height
}

#[test]
fn around_the_size_at_which_a_collection_is_unpacked() {
    for seed in 0..6 {
        let shape = Shape {
            members: 40 + 30 * seed as u32,
            scores: [1, 5, 1000][seed as usize % 3],
            large: 400,
        };
        assert!(run(seed, shape, 1500) <= 2);
    }
}

#[test]
fn with_many_large_values_and_members() {
    for seed in 0..2 {
        assert!(
            run(
                seed,
                Shape {
                    members: 300,
                    scores: 1 + 20 * seed as u32,
                    large: 5
                },
                500
            ) >= 1
        );
    }
}

#[test]
fn with_several_levels_of_branches() {
    for (seed, scores) in [(0, 1), (1, 100_000)] {
        assert!(
            run(
                seed,
                Shape {
                    members: 6000,
                    scores,
                    large: 300
                },
                400
            ) >= 2
        );
    }
}

#[test]
fn what_is_not_a_packed_collection_is_refused() {
    let fixture = Fixture::new(16 * MIB, 1);
    let put = |kind, bytes: &[u8]| fixture.run(|it| it.put_packed(b"key", kind, bytes, None));
    for (kind, bytes) in [
        (Kind::String, &b"\x01\x01\x01a"[..]),
        (Kind::Set, b""),
        (Kind::Set, b"\x00"),
        (Kind::Set, b"\x02\x01\x01a"),
        (Kind::Set, b"\x01\x01\x01ab"),
        (Kind::Set, b"\x02\x01\x01a\x01\x01a"),
        (Kind::Set, b"\x01\x02\x01va"),
        (Kind::List, b"\x01\x01\x01a"),
        (
            Kind::List,
            b"\x01\x00\x00\0\0\x10\0\0\0\0\0\x09\0\0\0\0\0\0\0",
        ),
        (Kind::SortedSet, b"\x02\x01\x01b\x01\x01a"),
        (Kind::SortedSet, b"\x01\x03\x01\x7f\xf8a"),
    ] {
        assert_eq!(put(kind, bytes), Err(Error::Malformed), "{bytes:?}");
    }
    assert_eq!(put(Kind::SortedSet, b"\x02\x01\x01b\x02\x01\x40a"), Ok(()));
    let mut transaction = fixture.begin(Mode::ReadOnly);
    let collection = transaction.collection(b"key", Kind::SortedSet).unwrap();
    assert_eq!(
        collection
            .find(&transaction, b"a")
            .unwrap()
            .score(&transaction),
        2.0
    );
    let too_long = vec![0; 64 * 1024];
    let refused = Collection::new(Kind::Hash).put(&mut transaction, &too_long, Value::EMPTY);
    assert_eq!(refused, Err(Error::MemberTooLong));
}
