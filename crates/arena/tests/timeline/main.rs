//! The real `Timeline` under loom, which tries the interleavings of a few threads and the stale
//! reads that their orderings allow. `proofs/README.md` says what that leaves trusted.

mod memory;
mod store;

use std::panic::catch_unwind;

use hither_arena::{Owner, Version};
use loom::thread::{JoinHandle, spawn};

use crate::{
    memory::Fault,
    store::{KEYS, Store},
};

const CLIENT: Owner = Owner(2);
/// How loom reports two accesses to plain memory that nothing orders.
const RACE: &str = "Causality violation";
const FREED: &str = "read freed memory";

type Model = fn(&Store);

/// Tries every run in which threads are preempted at most `preemptions` times.
fn explore(model: Model, preemptions: usize, fault: Option<Fault>) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(move || model(&Store::new(fault)));
}

fn holds(model: Model, preemptions: usize) {
    explore(model, preemptions, None);
}

/// Requires `model` to fail with one of `reasons`.
fn catches(model: Model, fault: Fault, reasons: &[&str]) {
    let panic = catch_unwind(|| explore(model, 3, Some(fault))).expect_err("no run failed");
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap();
    assert!(reasons.iter().any(|it| text.contains(it)), "{text}");
}

fn start<T: 'static>(store: &Store, body: fn(&Store) -> T) -> JoinHandle<T> {
    let store = store.for_owner(CLIENT);
    spawn(move || body(&store))
}

/// Adds one to both keys and reclaims, unless the lock is taken. Returns whether it did.
fn write(store: &Store) -> bool {
    let Some(mut lock) = store.timeline().try_lock() else {
        return false;
    };
    (0..KEYS).for_each(|key| store.increment(&mut lock, key));
    store.timeline().commit(&mut lock);
    store.reclaim(&mut lock);
    store.timeline().unlock(lock);
    true
}

/// Where every commit adds one to both keys, each must equal the version.
fn read(store: &Store) {
    let (slot, version) = store.enter();
    assert_eq!(store.values(version), [version.0; KEYS], "a torn commit");
    store.timeline().leave(slot);
}

/// Once the threads have ended, both keys have `value` and everything else can be freed.
fn settles_at(store: &Store, value: u64) {
    let mut lock = store.timeline().try_lock().expect("the lock is free");
    store.reclaim(&mut lock);
    assert_eq!(store.values(store.timeline().version()), [value; KEYS]);
    assert_eq!(store.live_records(), KEYS);
}

fn reader_and_writer(store: &Store) {
    let reader = start(store, read);
    assert!(write(store) && write(store));
    reader.join().unwrap();
    settles_at(store, 2);
}

fn two_readers_and_writer(store: &Store) {
    let readers = [start(store, read), start(store, read)];
    assert!(write(store));
    readers.into_iter().for_each(|it| it.join().unwrap());
    settles_at(store, 1);
}

fn two_writers(store: &Store) {
    let other = start(store, write);
    let commits = u64::from(write(store)) + u64::from(other.join().unwrap());
    assert!(commits > 0);
    settles_at(store, commits);
}

/// A client dies halfway through a commit, with a snapshot and a pin. Version 1 is the empty one.
fn abandoned_commit(store: &Store) {
    let dead = store.for_owner(Owner(3));
    let _held = (dead.enter(), dead.pin(0, 0));
    dead.increment(&mut dead.timeline().try_lock().unwrap(), 0);
    let reader = start(store, |store| {
        let (slot, version) = store.enter();
        assert_eq!(store.values(version), [version.0.saturating_sub(1); KEYS]);
        store.timeline().leave(slot);
    });
    let timeline = store.timeline();
    assert!(timeline.take_lock_from(CLIENT).is_none());
    let mut lock = timeline.take_lock_from(Owner(3)).unwrap();
    store.abandon(&mut lock);
    timeline.forget_reader(Owner(3));
    timeline.forget_pins(Owner(3));
    store.reclaim(&mut lock);
    timeline.unlock(lock);
    assert!(write(store));
    reader.join().unwrap();
    settles_at(store, 1);
}

fn version_and_time(store: &Store) {
    let reader = start(store, |store| {
        let mut moment = store.timeline().moment()?;
        if store.has(Fault::TimeReadApart) {
            moment.time_ms = store.timeline().moment()?.time_ms;
        }
        Some((moment.version.0, moment.time_ms))
    });
    let timeline = store.timeline();
    let mut lock = timeline.try_lock().unwrap();
    for time_ms in [10, 20] {
        timeline.commit(&mut lock);
        timeline.commit_time(&mut lock, time_ms);
    }
    let states = [(0, 0), (1, 0), (1, 10), (2, 10), (2, 20)];
    let seen = reader.join().unwrap();
    assert!(seen.is_none_or(|it| states.contains(&it)), "never a state");
}

/// Pins a value in its snapshot, and reads it after.
fn view(store: &Store) {
    let (slot, version) = store.enter();
    let record = store.find(0, version);
    let mut pin = store.pin(1, record);
    store.timeline().leave(slot);
    if store.has(Fault::PinFromPin) {
        let first = std::mem::replace(&mut pin, store.pin(0, record));
        store.timeline().unpin(first);
    }
    assert_eq!(Version(store.value(record)), version);
    store.timeline().unpin(pin);
}

fn view_and_writer(store: &Store) {
    let viewer = start(store, view);
    assert!(write(store));
    viewer.join().unwrap();
    settles_at(store, 1);
}

fn view_and_shrinking(store: &Store) {
    let timeline = store.timeline();
    timeline.unpin(store.pin(3, 0));
    let viewer = start(store, view);
    let mut lock = timeline.try_lock().unwrap();
    timeline.shrink_pins(&mut lock);
    timeline.unlock(lock);
    assert!(write(store));
    viewer.join().unwrap();
    settles_at(store, 1);
}

#[test]
fn a_reader_sees_whole_commits_and_no_freed_memory() {
    holds(reader_and_writer, 3);
}

#[test]
fn readers_that_race_for_a_slot_are_both_protected() {
    holds(two_readers_and_writer, 1);
}

#[test]
fn the_lock_loses_no_update() {
    holds(two_writers, 3);
}

#[test]
fn a_dead_clients_commit_is_never_seen_and_leaks_nothing() {
    holds(abandoned_commit, 3);
}

#[test]
fn a_moment_is_a_state_that_existed() {
    holds(version_and_time, 3);
}

#[test]
fn a_pin_keeps_its_value_after_the_snapshot() {
    holds(view_and_writer, 3);
}

#[test]
fn shrinking_the_table_hides_no_pin() {
    holds(view_and_shrinking, 3);
}

#[test]
fn a_horizon_without_its_fence_is_caught() {
    catches(reader_and_writer, Fault::NoFenceInHorizon, &[RACE, FREED]);
}

#[test]
fn a_snapshot_without_a_second_read_of_the_clock_is_caught() {
    catches(reader_and_writer, Fault::NoSecondClockRead, &[RACE, FREED]);
}

#[test]
fn an_unlock_without_release_is_caught() {
    catches(two_writers, Fault::RelaxedStores, &[RACE]);
}

#[test]
fn freeing_an_abandoned_record_at_once_is_caught() {
    catches(abandoned_commit, Fault::FreeAbandonedAtOnce, &[RACE, FREED]);
}

#[test]
fn a_time_read_apart_from_its_version_is_caught() {
    catches(version_and_time, Fault::TimeReadApart, &["never a state"]);
}

#[test]
fn reading_the_pins_before_the_snapshots_is_caught() {
    catches(view_and_writer, Fault::PinsBeforeSnapshots, &[RACE, FREED]);
}

#[test]
fn a_pin_that_only_another_pin_protects_is_caught() {
    catches(view_and_writer, Fault::PinFromPin, &[RACE, FREED]);
}
