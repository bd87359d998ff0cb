//! Committing, and what to do when that fails.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use hither_arena::{Moment, Owner, Urgency};
use hither_limits::KEY_BYTES;

use super::{Mode, Transaction, apply::Applied};
use crate::{
    Error,
    entry::NEVER,
    pace::yield_now,
    record::Content,
    writer::{Abandoning, Writer},
};

/// A quick transaction closes the gate after this many conflicts, and a slow one after its first.
const CONFLICTS_BEFORE_GATE: u32 = 3;

/// What has gone wrong in the attempts at the current transaction.
#[derive(Debug, Default)]
pub(super) struct Trouble {
    conflicts: u32,
    shortages: u32,
    /// Whether an attempt has had to yield.
    pub slow: bool,
    /// The token with which this transaction has closed the gate.
    pub gate: Option<u32>,
    /// About the memory that the last attempt asked for.
    pub wanted_bytes: usize,
    /// The values that it gives another key, which a journal writes again.
    pub moved_bytes: usize,
}

impl Transaction {
    /// Ends the attempt, making all its writes visible or none. After an error comes
    /// [`Self::retry`] or [`Self::abort`].
    #[inline]
    pub async fn commit(&mut self) -> Result<(), Error> {
        match self.try_commit() {
            Some(result) => result,
            None => Box::pin(self.commit_slowly()).await,
        }
    }

    /// Commits if that needs no waiting and no yielding. Otherwise it does nothing.
    #[inline(always)]
    pub fn try_commit(&mut self) -> Option<Result<(), Error>> {
        let result = match self.writes.len() {
            0 if !self.publishes_reads() => self.verdict(),
            1 if self.is_admitted() => self.commit_one()?,
            _ => return None,
        };
        Some(self.conclude(result))
    }

    /// Sets `key` and commits, for an attempt that does nothing else. That saves the copy into the write
    /// set. It returns false, having written nothing, if it would have to wait or has failed.
    #[inline(always)]
    pub fn try_put_alone(&mut self, key: &[u8], bytes: &[u8]) -> bool {
        let is_alone = self.mode == Mode::ReadWrite && self.writes.is_empty() && !self.has_read;
        let may_write = self.is_admitted() && !self.charge.account().is_overdrawn();
        if !(is_alone && may_write && key.len() <= KEY_BYTES) {
            return false;
        }
        let (keyspace, hash, deadline_ms) = (self.keyspace, self.store.hash(key), NEVER);
        let is_trusted = self.try_lock().is_some() && self.verdict().is_ok();
        let Some(mut writer) = self.writer().filter(|_| is_trusted) else {
            return false;
        };
        let content = Content::Bytes { bytes, deadline_ms };
        let result = writer.write(keyspace, hash, key, content, Urgency::Data);
        self.activity.writes += u64::from(result.is_ok());
        self.publish();
        self.conclude(result.map_err(Error::from)).is_ok()
    }

    /// Ends a failed attempt and prepares for another. Returns false, with the transaction aborted,
    /// if that could not do better.
    pub async fn retry(&mut self, error: Error) -> bool {
        self.end_attempt();
        self.current = false;
        let wanted_bytes = std::mem::take(&mut self.trouble.wanted_bytes);
        let again = match error {
            // A snapshot that cannot move on would be too old each time.
            Error::Conflict if self.is_limited() && self.trouble.conflicts > 0 => false,
            Error::Conflict => {
                // However a conflict comes about, trying again and again must not keep the worker.
                if self.trouble.conflicts > CONFLICTS_BEFORE_GATE {
                    self.unlock();
                    yield_now().await;
                }
                self.overcome_conflict().await
            }
            Error::OutOfMemory => {
                self.open_gate();
                self.trouble.shortages += 1;
                self.relieve(wanted_bytes, self.trouble.shortages).await
            }
            Error::Corrupt => {
                self.store.call_journal(crate::Call::Changed);
                false
            }
            _ => false,
        };
        if !again {
            self.abort();
        }
        again
    }

    /// About the memory that the last attempt asked for.
    pub fn wanted_bytes(&self) -> usize {
        self.trouble.wanted_bytes
    }

    async fn overcome_conflict(&mut self) -> bool {
        static TOKENS: AtomicU32 = AtomicU32::new(1);
        self.activity.conflicts += 1;
        self.trouble.conflicts += 1;
        // A quick attempt that runs again with the lock still held cannot conflict. Only one that
        // gives the lock up, or never had it, needs to keep other writers out.
        if self.trouble.conflicts < CONFLICTS_BEFORE_GATE && !self.trouble.slow {
            return true;
        }
        self.let_go();
        let token = self.trouble.gate.unwrap_or_else(|| {
            self.store
                .arena
                .process()
                .gate_token(TOKENS.fetch_add(1, Relaxed))
        });
        match self.lock().await {
            Ok(writer) => {
                let now_ms = writer.store.clock.now_ms();
                writer
                    .arena
                    .timeline()
                    .close_gate(&mut writer.hold.lock, token, now_ms);
                self.trouble.gate = Some(token);
                true
            }
            Err(error) => error == Error::Conflict,
        }
    }

    #[inline(always)]
    pub(super) fn end_trouble(&mut self) {
        self.open_gate();
        self.trouble = Trouble::default();
    }

    #[inline(always)]
    fn open_gate(&mut self) {
        if let Some(token) = self.trouble.gate.take() {
            self.store.arena.timeline().open_gate(token);
        }
    }

    #[inline(always)]
    fn conclude(&mut self, result: Result<(), Error>) -> Result<(), Error> {
        let (arena, me) = (&self.store.arena, self.store.arena.process());
        let was_robbed =
            me != Owner::SERVER && self.hold.is_some() && arena.timeline().lock_owner() != Some(me);
        let result = if was_robbed {
            Err(Error::Interrupted)
        } else {
            result
        };
        if result.is_ok() {
            self.dispatch_messages();
        }
        self.end_attempt();
        match result {
            Ok(()) => self.end_trouble(),
            Err(_) => self.current = false,
        }
        result
    }

    /// The common case: one write, with nothing to check.
    fn commit_one(&mut self) -> Option<Result<(), Error>> {
        let now = self.try_lock().map(|writer| writer.moment())?;
        if now != self.moment && !self.reads.is_empty() {
            return None;
        }
        // A single write that fails has linked nothing, though the index may have grown.
        let result = match self.verdict().and_then(|()| self.apply(0)) {
            Ok(Applied::Done) => Ok(()),
            Ok(Applied::IsTree) => self.plant_at_once(0)?,
            Err(error) => Err(error),
        };
        self.publish();
        Some(result)
    }

    async fn commit_slowly(&mut self) -> Result<(), Error> {
        let result = self.validate_and_apply().await;
        if result.is_err() {
            self.abandon().await;
        } else {
            self.publish();
        }
        self.conclude(result)
    }

    pub(super) async fn abandon(&mut self) {
        let mut progress = Abandoning::default();
        while self
            .writer()
            .is_some_and(|mut writer| !writer.abandon(&mut progress, 64))
        {
            self.pace_locked(8000).await;
        }
    }

    async fn validate_and_apply(&mut self) -> Result<(), Error> {
        self.verdict()?;
        self.await_admission().await?;
        if self.trouble.moved_bytes > 0 && self.store.owes_too_much(self.trouble.moved_bytes) {
            self.outwait_journal().await;
        }
        let now = self.lock().await?.moment();
        self.validate(now).await?;
        for index in 0..self.writes.len() {
            if self.writes.stands(index) && self.apply(index)? == Applied::IsTree {
                self.plant(index).await?;
            }
            self.pace_locked(300 + self.writes.get(index).0.cost_ns())
                .await;
        }
        Ok(())
    }

    async fn validate(&mut self, now: Moment) -> Result<(), Error> {
        if now == self.moment {
            return Ok(());
        }
        if !self.reads.ranges_hold(&self.store.arena, self.moment, now) {
            return Err(Error::Conflict);
        }
        for index in 0..self.reads.len() {
            if !self.reads.read_holds(&self.store.arena, index, now) {
                return Err(Error::Conflict);
            }
            self.pace_locked(200).await;
        }
        Ok(())
    }

    /// Advances the clock, moves the snapshot up to it, and does a share of the reclaiming.
    #[inline(always)]
    fn publish(&mut self) {
        let Some(mut writer) = self.writer() else {
            return;
        };
        writer.commit();
        let moment = writer.moment();
        self.move_snapshot(moment);
        if let Some(mut writer) = self.writer() {
            writer.reclaim_if_due();
        }
    }

    #[inline(always)]
    pub(super) fn writer(&mut self) -> Option<Writer<'_>> {
        Some(Writer::new(&self.store, self.hold.as_mut()?))
    }
}
