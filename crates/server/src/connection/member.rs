//! What a connection holds once it has logged in. All that it can reach belongs to one tenant.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use hither_store::Transaction;

use super::{durable::Durable, multi::Multi, stopwatch::Stopwatch};
use crate::{
    channels::Subscriber,
    functions::Caller,
    placement::Placer,
    shared::Shared,
    tenants::{Card, Role, Seat, Tally},
};

pub(super) struct Member {
    pub transaction: Transaction,
    pub caller: Caller,
    pub placer: Placer,
    pub multi: Multi,
    /// Nothing unless it subscribes to something.
    pub subscriber: Option<Box<Subscriber>>,
    pub durable: Durable,
    /// Nothing unless it has asked for a token.
    pub link: Option<Box<crate::datagrams::Link>>,
    pub role: Role,
    /// What the current batch has done.
    pub tally: Tally,
    pub stopwatch: Stopwatch,
    /// Work that was done without a chance to yield, and that the batch has yet to count.
    pub extra_work_ns: usize,
    pub card: Arc<Card>,
    pub shared: Arc<Shared>,
    pub seat: Seat,
}

impl Member {
    pub fn new(shared: Arc<Shared>, card: Arc<Card>, seat: Seat, role: Role) -> Self {
        let tenant = &seat.tenant;
        Self {
            transaction: Transaction::new(tenant.store()),
            caller: Caller::new(tenant.libraries.clone()),
            placer: Placer::new(card.ends.transport, card.task.clone()),
            multi: Multi::new(tenant.account.clone()),
            subscriber: None,
            link: None,
            role,
            tally: Tally::default(),
            stopwatch: Stopwatch::new(&card.task),
            durable: Durable::new(tenant),
            extra_work_ns: 0,
            card,
            shared,
            seat,
        }
    }

    /// Tries to make room for `wanted_bytes` of buffers, outside any attempt. Returns whether asking
    /// again could succeed; `round` counts the calls for one request, from 1.
    pub async fn make_room(&mut self, wanted_bytes: usize, round: u32) -> bool {
        const LAST_RESORT_ROUNDS: u32 = 4;
        let relieved = self.transaction.relieve(wanted_bytes, round).await;
        self.transaction.release();
        relieved || (round <= LAST_RESORT_ROUNDS && self.free_what_is_idle().await)
    }

    /// Before an `OOM`: drops idle instances, which are only a cache, and waits for memory that is
    /// on its way to being freed. Returns whether there was any.
    pub async fn free_what_is_idle(&mut self) -> bool {
        self.transaction.let_go();
        self.seat.tenant.libraries.shed() | self.shared.disposer.catch_up().await
    }

    /// Lets go of the lock, the snapshot and the instance, and books what the batch did.
    pub fn end_batch(&mut self) {
        self.transaction.release();
        self.caller.release();
        self.placer.end_batch(self.tally.commands);
        let activity = self.transaction.take_activity();
        self.seat.tenant.usage.add(Tally {
            hits: activity.hits,
            misses: activity.misses,
            writes: activity.writes,
            conflicts: activity.conflicts,
            ..std::mem::take(&mut self.tally)
        });
        self.card
            .keyspace
            .store(self.transaction.keyspace(), Relaxed);
        self.card.queued.store(
            self.multi.queued().map_or(-1, |count| count as isize),
            Relaxed,
        );
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.end_batch();
        self.note_answered();
        self.multi.discard();
    }
}
