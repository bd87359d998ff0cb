//! What the holder of the writer lock can do.
//!
//! Each change is linked at once with the next version, which no snapshot accepts, and noted in the
//! feed. [`Writer::commit`] shows them all with one store. [`Writer::abandon`] unlinks them instead,
//! and leaves them to be freed like anything else that a reader may be passing.

mod abandon;
mod ephemeral;
mod growth;
mod planting;
mod reclaim;
mod records;

use hither_arena::{Arena, Moment, Offset, WriterLock};

pub(crate) use self::{
    abandon::Abandoning,
    ephemeral::ephemeral_name,
    planting::{Planting, Site},
    reclaim::bury,
};
use crate::{Store, feed::Cursor, root::FEED_COMMITTED};

/// The writer lock, with the start of the commit in progress.
#[derive(Debug)]
pub(crate) struct Hold {
    pub lock: WriterLock,
    /// The feed from here on is not committed.
    uncommitted: Cursor,
    /// Whether there may be something new to tidy.
    pub changed: bool,
    /// The classes of the keys that may have been created, for whoever waits.
    pub written_classes: u32,
}

impl Hold {
    /// Takes over from a process that died with the lock. Its commit is for [`Writer::abandon`].
    pub fn inherit(arena: &Arena, mut lock: WriterLock) -> Self {
        arena.repair_step(&mut lock);
        Self {
            lock,
            uncommitted: Cursor(Offset(arena.load(FEED_COMMITTED))),
            changed: true,
            written_classes: u32::MAX,
        }
    }

    #[inline]
    pub fn new(arena: &Arena, lock: WriterLock) -> Self {
        Self {
            lock,
            uncommitted: Cursor::tail(arena),
            changed: false,
            written_classes: 0,
        }
    }
}

pub(crate) struct Writer<'a> {
    pub store: &'a Store,
    pub arena: &'a Arena,
    pub hold: &'a mut Hold,
}

impl<'a> Writer<'a> {
    #[inline(always)]
    pub fn new(store: &'a Store, hold: &'a mut Hold) -> Self {
        let arena = &store.arena;
        Self { store, arena, hold }
    }

    #[inline(always)]
    pub fn moment(&self) -> Moment {
        self.arena.timeline().locked_moment(&self.hold.lock)
    }

    /// Whether anything has changed since the last commit.
    #[inline(always)]
    pub fn is_pending(&self) -> bool {
        self.hold.uncommitted != Cursor::tail(self.arena)
    }

    /// Shows readers every change since the last commit.
    #[inline(always)]
    pub fn commit(&mut self) {
        if self.is_pending() {
            self.arena.timeline().commit(&mut self.hold.lock);
            self.hold.uncommitted = Cursor::tail(self.arena);
            self.arena.hint(FEED_COMMITTED, self.hold.uncommitted.0.0);
            self.hold.changed = true;
        }
    }
}
