//! Work that no request asks for: reclaiming, expiring, compacting and evicting. It is done in short
//! holds of the writer lock, by whoever looks after the store or by a writer that needs the room.

mod backlog;
mod compaction;
mod eviction;
mod expiry;
mod room;
mod trees;

use std::sync::{MutexGuard, PoisonError};

use hither_arena::Surplus;
use hither_limits::{KEYSPACES, KIB};

use crate::{
    Error, Eviction, Store, Transaction,
    collection::Trunk,
    entry::NEVER,
    feed::Cursor,
    index::{Directory, Position},
    keyspace::Keyspace,
    root::EARLIEST_MS,
    writer::Writer,
};

/// Items, records or blocks that one hold of the lock deals with.
const BATCH: usize = 128;
const BATCH_NS: usize = 10_000;

/// Where this process has got to in the work that it does in turns.
#[derive(Debug, Default)]
pub(crate) struct Chores {
    compaction: compaction::Compaction,
    eviction_hands: [Position; KEYSPACES],
}

/// A point in a walk over all keyspaces, as one word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Place(u64);

impl Place {
    fn keyspace(self) -> usize {
        (self.0 / Position::END.0) as usize
    }

    fn position(self) -> Position {
        Position(self.0 % Position::END.0)
    }

    fn directory(self, writer: &Writer<'_>) -> Option<Directory> {
        Some(Keyspace::current(writer.arena, self.keyspace())?.directory(writer.arena))
    }

    /// The start of the next part of the index at `depth`, unless that was the last keyspace's last.
    fn next(self, depth: u32) -> Option<Self> {
        let next = Self((self.0 - self.position().0).saturating_add(self.position().next(depth).0));
        (next.keyspace() < KEYSPACES).then_some(next)
    }
}

/// What a round of upkeep did and left.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tidied {
    /// When the next key may expire.
    pub next_deadline_ms: Option<u64>,
    /// Whether a snapshot is holding back something that will need freeing.
    pub held_back: bool,
    /// Keys that the expiry sweep looked at.
    pub examined: u64,
    /// Those that it removed.
    pub expired: u64,
}

impl Writer<'_> {
    /// How much to free in one turn. Each turn reads every pin, so with many it does more.
    fn batch(&self) -> usize {
        BATCH + self.arena.timeline().pin_slots() / 16
    }
}

impl Store {
    fn chores(&self) -> MutexGuard<'_, Chores> {
        self.chores.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Transaction {
    /// Does all the upkeep that is due, outside any attempt. Expired keys are looked for only if
    /// `sweep` says so, since finding few among many is costly.
    pub async fn tidy(&mut self, sweep: bool) -> Result<Tidied, Error> {
        self.release();
        self.store.arena.check_header();
        self.store.begin_tidying();
        let result = self.tidy_locked(sweep).await;
        self.release();
        result
    }

    async fn tidy_locked(&mut self, sweep: bool) -> Result<Tidied, Error> {
        let mut tidied = Tidied::default();
        self.store.limit_clients(0);
        let writer = self.lock().await?;
        writer.arena.timeline().shrink_pins(&mut writer.hold.lock);
        self.collect().await?;
        if sweep {
            (tidied.examined, tidied.expired) = self.expire().await?;
        }
        self.compact(8).await?;
        if self.store.eviction() != Eviction::Never && self.store.account().is_overdrawn() {
            self.evict_for(1).await?;
        }
        if self.store.usage().warm_bytes >= 256 * KIB {
            self.drain_quick_lists().await?;
        }
        self.collect().await?;
        self.store.limit_clients(0);
        let arena = &self.store.arena;
        tidied.held_back = Cursor::head(arena) != Cursor::tail(arena);
        tidied.next_deadline_ms = Some(arena.load(EARLIEST_MS)).filter(|&it| it != NEVER);
        Ok(tidied)
    }

    /// Sets a large free range aside for [`Store::give_back`], if there is one. It becomes
    /// available again with the next call or the next round of upkeep.
    pub async fn take_surplus(&mut self) -> Result<Option<Surplus>, Error> {
        self.collect().await?;
        let writer = self.lock().await?;
        let surplus = writer.arena.take_surplus(&mut writer.hold.lock);
        self.unlock();
        Ok(surplus)
    }

    /// Runs `work` under the lock until it returns false, letting others in between.
    async fn repeat(&mut self, mut work: impl FnMut(&mut Writer<'_>) -> bool) -> Result<(), Error> {
        // Only a loop in a corrupt list, or writers that never pause, can use up the rounds.
        let mut rounds = 0..self.store.capacity_bytes() / 256;
        while rounds.next().is_some() && work(&mut self.lock().await?) {
            self.verdict()?;
            self.pace(BATCH_NS).await;
        }
        // Callers have loops of their own, so even a single round counts.
        self.pace(BATCH_NS / 10).await;
        self.verdict()
    }

    /// Frees what no reader can reach, and returns whether there was any.
    async fn collect(&mut self) -> Result<bool, Error> {
        let before = self.store.usage();
        let mut items = 0;
        // Burying a tombstone adds an item of its own, so it takes two rounds to free one.
        for _ in 0..2 {
            self.repeat(|writer| {
                let most = writer.batch();
                let count = writer.reclaim(most);
                items += count;
                count == most
            })
            .await?;
        }
        self.repeat(|writer| writer.free_doomed(writer.batch()))
            .await?;
        if Trunk::doomed(&self.store.arena).next().is_some() {
            self.repeat(|writer| writer.free_doomed_trees(writer.batch() / 2))
                .await?;
        }
        // The first sweep may only finish one that a committer began.
        for _ in 0..2 * usize::from(self.store.arena.has_orphans()) {
            let mut ended = [false; 2];
            self.repeat(|writer| {
                let most = writer.batch();
                let now = writer.arena.sweep_orphans(&mut writer.hold.lock, most);
                ended = [ended[0] || now[0], ended[1] || now[1]];
                ended != [true; 2]
            })
            .await?;
        }
        Ok(items > 0 || self.store.usage() != before)
    }

    async fn drain_quick_lists(&mut self) -> Result<(), Error> {
        self.repeat(|writer| writer.arena.drain_quick_lists(&mut writer.hold.lock, BATCH) == BATCH)
            .await
    }
}
