//! What a writer does when memory has run out: first whatever loses no data, then eviction if the
//! tenant has chosen it.

use hither_arena::{LARGEST_BLOCK_BYTES, Owner, Urgency};
use hither_limits::{KIB, SNAPSHOT_AGE_MS};

use super::{BATCH, BATCH_NS};
use crate::{Error, Eviction, Transaction, feed::Cursor, pace::Patience};

/// Other writers may take the room that one has made, but not for ever.
const MOST_ROUNDS: u32 = 16;
/// Enough for a new slab and for a segment of the index beside it.
const MARGIN_BYTES: usize = 64 * KIB;
const CLIENT_SNAPSHOT_WAIT_MS: u64 = 100;
/// Samples in a row without a candidate that mean the counts are wrong. Each covers a segment.
const MOST_EMPTY_SAMPLES: usize = 1 << 22;

impl Transaction {
    /// Tries to make room for `wanted_bytes` more, outside any attempt. Returns whether asking for
    /// the memory again could succeed; `round` counts the calls for one request, from 1.
    pub async fn relieve(&mut self, wanted_bytes: usize, round: u32) -> bool {
        self.let_go();
        let Err(round) = self.relieve_backlog(wanted_bytes, round).await else {
            return true;
        };
        if round > MOST_ROUNDS || wanted_bytes > self.store.account().quota_bytes() {
            return false;
        }
        self.store.limit_clients(0);
        let result = self.find_room(wanted_bytes, round).await;
        self.store.limit_clients(wanted_bytes);
        self.unlock();
        result.unwrap_or_else(|error| error == Error::Conflict)
    }

    /// The same for an attached client, which may only have used up what it was allowed so far.
    pub async fn relieve_client(&mut self, wanted_bytes: usize, round: u32) -> bool {
        self.store.limit_clients(wanted_bytes);
        (round == 1 && self.has_room(wanted_bytes)) || self.relieve(wanted_bytes, round).await
    }

    async fn find_room(&mut self, wanted_bytes: usize, round: u32) -> Result<bool, Error> {
        let before = self.store.usage();
        let mut freed = self.expire().await?.1 > 0;
        freed |= self.collect_after_readers().await?;
        if self.store.eviction() == Eviction::Never || round > 1 {
            self.drain_quick_lists().await?;
            freed |= self.compact(32).await?;
        }
        let is_scattered = self.has_room(wanted_bytes);
        if is_scattered {
            // The quota is not what refused, so no one free run is long enough.
            let mut joins = 0..32 * BATCH;
            self.repeat(|writer| {
                joins.next().is_some() && writer.arena.join_free_runs(&mut writer.hold.lock)
            })
            .await?;
            freed = true;
        }
        // With other writers about there is always something to collect, so that counts only at first.
        if (freed || self.store.usage() != before) && round <= 2 {
            return Ok(true);
        }
        // Evicting a few keys usually frees blocks of the very size that is wanted, though no page.
        if wanted_bytes < LARGEST_BLOCK_BYTES && round <= 4 && !self.store.account().is_overdrawn()
        {
            let batch_bytes = (self.store.account().quota_bytes() / 256).min(16 * KIB);
            return self.evict(batch_bytes.max(2 * wanted_bytes)).await;
        }
        if is_scattered {
            return self.evict_for_a_run(wanted_bytes, round).await;
        }
        self.evict_for(wanted_bytes).await
    }

    /// Nothing says which keys lie beside free pages, so each round gives up twice as many as the last.
    async fn evict_for_a_run(&mut self, wanted_bytes: usize, round: u32) -> Result<bool, Error> {
        let most_bytes = wanted_bytes.max(self.store.usage().used_bytes / 16);
        let batch_bytes = wanted_bytes.saturating_mul(1 << round.saturating_sub(3));
        if !self.evict(batch_bytes.min(most_bytes).max(1)).await? {
            return Ok(false);
        }
        self.drain_quick_lists().await?;
        self.compact(32).await?;
        Ok(true)
    }

    fn has_room(&self, wanted_bytes: usize) -> bool {
        self.shortfall_bytes(wanted_bytes) == 0
    }

    pub(super) fn shortfall_bytes(&self, wanted_bytes: usize) -> usize {
        self.store
            .account()
            .shortfall_bytes(wanted_bytes.saturating_add(MARGIN_BYTES), Urgency::Data)
    }

    /// Evicts until whole pages for `wanted_bytes` are free. Returns whether it evicted anything.
    pub(super) async fn evict_for(&mut self, wanted_bytes: usize) -> Result<bool, Error> {
        let mut evicted = false;
        loop {
            // Keys are not given up for a write that could not fit even without any of them.
            let shortfall_bytes = self.shortfall_bytes(wanted_bytes);
            let hopeless =
                shortfall_bytes > self.store.usage().used_bytes.saturating_sub(MARGIN_BYTES);
            if hopeless || !self.evict(shortfall_bytes.max(1)).await? {
                return Ok(evicted);
            }
            evicted = true;
            self.drain_quick_lists().await?;
            self.compact(32).await?;
            if self.has_room(wanted_bytes) {
                return Ok(true);
            }
        }
    }

    /// Evicts about `wanted_bytes` of keys and frees them. Returns whether there were any.
    async fn evict(&mut self, wanted_bytes: usize) -> Result<bool, Error> {
        // Nothing could be freed, so every key would go in vain.
        if self.store.is_journal_stuck() {
            return Ok(false);
        }
        let (mut freed_bytes, mut empty_samples) = (0, 0);
        self.repeat(|writer| {
            let freed = writer.evict_some(wanted_bytes - freed_bytes);
            writer.commit();
            writer.reclaim_if_due();
            freed_bytes += freed.unwrap_or(0);
            empty_samples = if freed == Some(0) {
                empty_samples + 1
            } else {
                0
            };
            freed.is_some() && freed_bytes < wanted_bytes && empty_samples < MOST_EMPTY_SAMPLES
        })
        .await?;
        self.collect_after_readers().await?;
        Ok(freed_bytes > 0)
    }

    /// Frees everything that is garbage now, waiting for the snapshots that still see it. This is
    /// how a full feed delays writers.
    async fn collect_after_readers(&mut self) -> Result<bool, Error> {
        let version = self.store.arena.timeline().version();
        self.outwait_journal().await;
        let started_ms = self.store.clock.now_ms();
        let (mut freed, mut patience) = (false, Patience::default());
        loop {
            freed |= self.collect().await?;
            let arena = self.lock().await?.arena;
            let waiting = Cursor::head(arena)
                .item(arena)
                .is_some_and(|(oldest, _)| oldest <= version);
            // The server's own snapshots end by themselves, but a client may be stopped.
            let oldest = arena
                .timeline()
                .readers()
                .min_by_key(|&(_, version)| version);
            let patience_ms = match oldest.is_some_and(|(owner, _)| owner != Owner::SERVER) {
                true => CLIENT_SNAPSHOT_WAIT_MS,
                false => SNAPSHOT_AGE_MS,
            };
            if !waiting
                || self.store.is_journal_stuck()
                || self.store.clock.now_ms().abs_diff(started_ms) > patience_ms
            {
                return Ok(freed);
            }
            self.unlock();
            patience.wait().await;
            self.pace(BATCH_NS).await;
        }
    }
}
