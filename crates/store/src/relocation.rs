//! Moving a tenant to a new arena: to grow, to shut attached clients out, or to start again empty.

use std::{
    io,
    sync::{Arc, atomic::Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use hither_arena::{Account, Arena, Extent, Owner, Urgency};

use crate::{
    Store, Transaction, block_on,
    feed::Cursor,
    root::{EVICTION, UNTIDY},
    store::random_seed,
};

/// How long a client that is being shut out may keep the lock without getting on, and in all.
const GRACE: Duration = Duration::from_secs(1);

const LONGEST_GRACE: Duration = Duration::from_secs(10);

/// The arena to move to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Destination {
    /// More is used if the data reaches further.
    pub capacity_bytes: usize,
    /// Whether clients can attach to it.
    pub shareable: bool,
    /// Whether to take the lock from a client that does not give it up.
    pub forced: bool,
    /// Whether to leave the data behind.
    pub empty: bool,
}

impl Store {
    /// Moves to a new arena, to which the server's transactions follow by themselves and clients by
    /// attaching again. Reads go on meanwhile and writes wait. It blocks for as long as copying
    /// everything takes, and needs room in the pool for the copy.
    pub fn relocate(self: &Arc<Self>, destination: Destination) -> io::Result<Arc<Self>> {
        // Until its last reader leaves, the old arena is the server's cost and not the tenant's.
        let leftover = Account::new(self.account().pool().clone(), usize::MAX);
        let mut transaction = Transaction::new(self.clone());
        let create = |least_bytes| {
            Arena::create(
                destination.capacity_bytes.max(least_bytes),
                self.account().clone(),
            )
        };
        let was_seized =
            destination.forced && !destination.empty && self.seize_lock(&mut transaction);
        let mut arena;
        let _frozen;
        // A corrupt arena has nothing worth a copy, and its lock may never be had.
        if destination.empty || self.is_corrupt() {
            arena = create(0)?;
            Self::format(&arena, random_seed()?)?;
            self.arena
                .charge_to(leftover, Urgency::Essential)
                .map_err(io::Error::other)?;
        } else {
            let hold = block_on(transaction.lock()).map_err(io::Error::other)?.hold;
            _frozen = self.freeze_feed();
            arena = create(self.arena.reach_bytes())?;
            // Shutting a client out must not depend on what memory it and others have left.
            let urgency = if destination.forced {
                Urgency::Essential
            } else {
                Urgency::Working
            };
            self.arena
                .charge_to(leftover, urgency)
                .map_err(io::Error::other)?;
            self.arena.copy_into(&hold.lock, &arena);
        }
        if !destination.shareable {
            arena.close_file();
        }
        arena.hint(UNTIDY, 0);
        arena.hint(EVICTION, self.eviction() as u64);
        let successor = Self::assemble(arena, self.clock.clone(), self.lineage.clone());
        self.hand_over(&successor, destination.empty);
        // A client that lost the lock may have woken up and written during the copy.
        let is_torn =
            || was_seized && block_on(Transaction::new(successor.clone()).audit()).is_err();
        if !destination.empty && (self.arena.is_corrupt() || is_torn()) {
            successor.arena.mark_corrupt();
        } else if !destination.empty {
            // The holders of ephemeral values stay behind with their pins.
            let held = self
                .arena
                .timeline()
                .pins()
                .filter(|pin| pin.is_extent)
                .map(|pin| Extent(pin.offset));
            let referenced = held
                .filter(|&extent| self.arena.ephemeral(extent).is_some())
                .collect();
            let _ =
                block_on(Transaction::new(successor.clone()).drop_holders(referenced, |_| true));
        }
        Ok(self.pass_to(successor))
    }

    /// Sends every reader and writer on to `successor`.
    pub(crate) fn pass_to(&self, successor: Arc<Self>) -> Arc<Self> {
        successor.limit_clients(0);
        // Clients must have stopped reading here before anything is written there.
        self.arena.retire();
        let successor = self.successor.get_or_init(|| successor).clone();
        successor.order(|_| {});
        successor.pass_on(u32::MAX);
        successor
    }

    /// Gets the lock past any gate, from a client if need be. Returns whether it had to be taken.
    fn seize_lock(&self, transaction: &mut Transaction) -> bool {
        let timeline = self.arena.timeline();
        let progress = || {
            (
                timeline.lock_owner(),
                timeline.version(),
                Cursor::tail(&self.arena),
            )
        };
        let (started, mut still) = (Instant::now(), (Instant::now(), progress()));
        while !transaction.try_lock_past_gate()
            && self.successor().is_none()
            && !self.arena.is_corrupt()
        {
            let is_ours = self.locked_here.load(Relaxed);
            // A writer that is getting on gets longer, but a client cannot put this off for ever.
            if is_ours || (progress() != still.1 && started.elapsed() < LONGEST_GRACE) {
                still = (Instant::now(), progress());
            }
            // A worker has the lock for a moment before it says so, and that is no reason to take it.
            let is_settled = |owner| {
                owner != Owner::SERVER
                    || (0..8).all(|_| {
                        thread::sleep(GRACE / 64);
                        !self.locked_here.load(Relaxed) && timeline.lock_owner() == Some(owner)
                    })
            };
            if still.0.elapsed() > GRACE
                && let Some(owner) = timeline.lock_owner().filter(|&owner| is_settled(owner))
                && block_on(transaction.take_lock_from(owner))
            {
                return true;
            }
            thread::sleep(Duration::from_micros(200));
        }
        false
    }
}
