//! What concurrent transactions may and may not see.

use std::{
    pin::pin,
    task::{Context, Waker},
    thread,
};

use hither_limits::{MIB, SNAPSHOT_AGE_MS, VERSIONS_PASSED};

use super::{Fixture, keys, read};
use crate::{Destination, Error, Mode, Transaction, block_on};

fn number(transaction: &mut Transaction, account: u32) -> i64 {
    read(transaction, account.to_le_bytes())
        .map_or(0, |it| i64::from_le_bytes(it.try_into().unwrap()))
}

/// Whether a writer that has done `reading` conflicts once `meanwhile` has happened.
fn conflicts(reading: impl Fn(&mut Transaction), meanwhile: impl Fn(&Fixture)) -> bool {
    let fixture = Fixture::new(8 * MIB, 0);
    fixture.put("kept", b"", None).unwrap();
    fixture
        .put("expiring", b"", Some(fixture.advance(0) + 10))
        .unwrap();
    let mut transaction = fixture.begin(Mode::ReadWrite);
    reading(&mut transaction);
    transaction.put_buffered(b"result", b"", None).unwrap();
    meanwhile(&fixture);
    let result = block_on(transaction.commit());
    drop(transaction);
    assert_eq!(fixture.get("result").is_some(), result.is_ok());
    result == Err(Error::Conflict)
}

#[test]
fn a_commit_conflicts_exactly_when_what_it_read_has_changed() {
    let get = |key: &'static str| move |it: &mut Transaction| drop(read(it, key));
    let put = |key: &'static str| move |it: &Fixture| it.put(key, b"new", None).unwrap();
    let list = |it: &mut Transaction| drop(keys(it, 10));
    let count = |it: &mut Transaction| assert_eq!(block_on(it.count()), 2);
    let expire = |it: &Fixture| assert_eq!((it.advance(11) > 0, it.get("expiring")), (true, None));
    assert!(conflicts(get("kept"), put("kept")));
    assert!(conflicts(get("kept"), |it| it.delete("kept")));
    assert!(conflicts(get("kept"), |it| it
        .run(Transaction::flush)
        .unwrap()));
    assert!(conflicts(get("absent"), put("absent")));
    assert!(conflicts(get("expiring"), expire));
    assert!(conflicts(list, put("phantom")));
    assert!(conflicts(list, expire));
    assert!(conflicts(count, |it| it.delete("kept")));
    assert!(!conflicts(get("kept"), put("other")));
    assert!(!conflicts(get("kept"), expire));
    assert!(!conflicts(count, put("kept")));
    assert!(!conflicts(|_| (), put("result")));
}

#[test]
fn concurrent_transfers_keep_the_total_in_every_snapshot() {
    const ACCOUNTS: u32 = 12;
    let fixture = &Fixture::new(8 * MIB, 0);
    let transfer = |random: &mut fastrand::Rng| {
        let (from, step, amount) = (
            random.u32(..ACCOUNTS),
            random.u32(1..ACCOUNTS),
            random.i64(1..3),
        );
        let noise = random.u32(100..3000).to_le_bytes();
        fixture.run(|transaction| {
            for (account, change) in [(from, -amount), ((from + step) % ACCOUNTS, amount)] {
                match number(transaction, account) + change {
                    0 => transaction.delete(&account.to_le_bytes())?,
                    sum => transaction.put_buffered(
                        &account.to_le_bytes(),
                        &sum.to_le_bytes(),
                        None,
                    )?,
                }
            }
            // Other keys come and go, so that segments split and move under the readers.
            match transaction.get(&noise) {
                Some(_) => transaction.delete(&noise),
                None => transaction.put_buffered(&noise, &[0; 50], None),
            }
        })
    };
    thread::scope(|scope| {
        let writers = [1, 2, 3].map(|seed| {
            let mut random = fastrand::Rng::with_seed(seed);
            scope.spawn(move || (0..20_000).try_for_each(|_| transfer(&mut random)))
        });
        let mut checked = 0;
        while checked < 100 || !writers.iter().all(|writer| writer.is_finished()) {
            let mut snapshot = fixture.begin(Mode::ReadOnly);
            let total: i64 = (0..ACCOUNTS)
                .map(|account| number(&mut snapshot, account))
                .sum();
            let counts = (checked % 64 == 0)
                .then(|| (block_on(snapshot.count()), keys(&mut snapshot, 100).len()));
            if snapshot.verdict().is_ok() {
                assert_eq!(total, 0);
                assert!(counts.is_none_or(|(counted, listed)| counted == listed as u64));
                checked += 1;
            }
        }
        writers
            .into_iter()
            .for_each(|writer| writer.join().unwrap().unwrap());
    });
    fixture.tidy();
}

#[test]
fn a_slow_transaction_that_conflicted_keeps_other_writers_out_until_it_commits() {
    let fixture = Fixture::new(8 * MIB, 0);
    let mut slow = fixture.begin(Mode::ReadWrite);
    assert_eq!((slow.get(b"key"), slow.check()), (None, Ok(())));
    fixture.put("key", b"1", None).unwrap();
    slow.put_buffered(b"key", b"2", None).unwrap();
    assert_eq!(block_on(slow.commit()), Err(Error::Conflict));
    assert!(block_on(slow.retry(Error::Conflict)));
    block_on(slow.begin(Mode::ReadWrite));
    slow.unlock();

    let mut other = fixture.begin(Mode::ReadWrite);
    other.put_buffered(b"key", b"3", None).unwrap();
    assert_eq!(other.try_commit(), None);
    fixture.advance(900);
    assert_eq!(slow.check(), Ok(()));
    fixture.advance(900);
    assert_eq!(other.try_commit(), None);
    // A holder that stops renewing the gate loses it.
    fixture.advance(200);
    assert_eq!(other.try_commit(), Some(Ok(())));
}

#[test]
fn a_snapshot_is_too_old_only_once_it_holds_something_back() {
    let fixture = Fixture::new(8 * MIB, 0);
    let mut snapshot = fixture.begin(Mode::ReadOnly);
    fixture.advance(SNAPSHOT_AGE_MS + 1);
    assert_eq!(snapshot.check(), Ok(()));
    fixture.put("key", b"", None).unwrap();
    assert_eq!(snapshot.check(), Err(Error::Conflict));
}

#[test]
fn a_scan_gets_past_a_hot_key_where_a_single_read_gives_up() {
    let fixture = Fixture::new(8 * MIB, 0);
    fixture.put("hot", b"first", None).unwrap();
    let mut snapshot = fixture.begin(Mode::ReadOnly);
    for _ in 0..3 * VERSIONS_PASSED {
        fixture.put("hot", b"later", None).unwrap();
    }
    assert_eq!(keys(&mut snapshot, 10), [b"hot"]);
    assert_eq!(snapshot.verdict(), Ok(()));
    snapshot.get(b"hot");
    assert_eq!(block_on(snapshot.commit()), Err(Error::Conflict));
}

#[test]
fn a_scan_meets_every_lasting_key_while_the_index_grows() {
    let fixture = Fixture::new(32 * MIB, 0);
    (0..2000).for_each(|number| fixture.put(format!("old{number}"), b"", None).unwrap());
    let (mut seen, mut cursor, mut added) = (std::collections::BTreeSet::new(), 0, 0..);
    loop {
        cursor = fixture.begin(Mode::ReadOnly).scan(cursor, 100, |key, _| {
            seen.extend(key.strip_prefix(b"old").map(<[u8]>::to_vec));
        });
        for number in added.by_ref().take(100).filter(|&number| number < 20_000) {
            fixture.put(format!("new{number}"), b"", None).unwrap();
        }
        if cursor == 0 {
            break;
        }
    }
    assert_eq!(seen.len(), 2000);
}

#[test]
fn a_watch_sees_an_absent_key_come_and_go() {
    let fixture = Fixture::new(8 * MIB, 0);
    let watch = fixture.begin(Mode::ReadOnly).watch(b"key");
    fixture.delete("key");
    assert!(fixture.begin(Mode::ReadOnly).is_unchanged(&watch));
    fixture.put("key", b"", None).unwrap();
    fixture.delete("key");
    fixture.tidy();
    assert!(!fixture.begin(Mode::ReadOnly).is_unchanged(&watch));
}

#[test]
fn transactions_follow_a_store_that_moves() {
    let fixture = Fixture::new(8 * MIB, 0);
    fixture.put("small", b"1", None).unwrap();
    fixture.put("large", &[7; MIB], None).unwrap();
    let mut before = fixture.begin(Mode::ReadWrite);
    let large = before.get(b"large").unwrap();
    let pin = before.pin(large).unwrap();
    before.put_buffered(b"small", b"lost", None).unwrap();

    let larger = fixture
        .store
        .relocate(Destination {
            capacity_bytes: 64 * MIB,
            ..Destination::default()
        })
        .unwrap();
    assert_eq!(larger.capacity_bytes(), 64 * MIB);
    assert_eq!(block_on(before.commit()), Err(Error::Conflict));
    drop(before);
    assert_eq!(fixture.get("large").unwrap(), [7; MIB]);
    assert_eq!(fixture.get("small").unwrap(), b"1");
    fixture.delete("large");
    fixture.tidy();
    assert!(larger.account().used_bytes() < MIB);
    assert_eq!(pin.as_ref(), [7; MIB]);
}

#[test]
fn one_snapshot_meets_each_key_once_while_segments_split() {
    for size in (1500..4000).step_by(100) {
        let fixture = Fixture::new(64 << 20, 1);
        (0..size).for_each(|key| fixture.put(format!("old{key}"), b"", None).unwrap());
        let mut reader = fixture.begin(Mode::ReadOnly);
        let (mut met, mut cursor, mut new) = (0, 0, 0..);
        loop {
            cursor = reader.scan(cursor, 256, |_, _| met += 1);
            if cursor == 0 {
                break;
            }
            for key in new.by_ref().take(100) {
                fixture.put(format!("new{key}"), b"", None).unwrap();
            }
        }
        assert_eq!(met, size);
    }
}

#[test]
fn a_commit_that_is_dropped_midway_leaves_no_writes() {
    let fixture = Fixture::new(64 << 20, 1);
    let mut writer = fixture.begin(Mode::ReadWrite);
    (0..10_000).for_each(|key| {
        writer
            .put_buffered(format!("{key}").as_bytes(), b"", None)
            .unwrap()
    });
    assert!(
        pin!(writer.commit())
            .poll(&mut Context::from_waker(Waker::noop()))
            .is_pending()
    );
    writer.abort();
    block_on(writer.begin(Mode::ReadWrite));
    writer.put_buffered(b"other", b"", None).unwrap();
    block_on(writer.commit()).unwrap();
    writer.release();
    assert_eq!(fixture.count(), 1);
}

#[test]
fn a_snapshot_is_not_the_latest_once_a_commit_may_be_on_its_way() {
    let fixture = Fixture::new(8 * MIB, 0);
    let mut watcher = fixture.begin(Mode::ReadOnly);
    assert!(watcher.watch(b"key").is_on_absence() && watcher.is_latest());
    let mut writer = Transaction::new(fixture.store.clone());
    block_on(writer.keep_lock()).unwrap();
    assert!(!watcher.is_latest());
    writer.unlock();
    assert!(watcher.is_latest());
    fixture.put("key", b"", None).unwrap();
    assert!(!watcher.is_latest());
}
