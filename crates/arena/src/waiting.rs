//! Sleeping until something is written, whoever writes it.
//!
//! Keys fall into 32 classes. A waiter arms its class and then looks for its key; a writer commits
//! and then disarms the classes that it wrote. So a commit makes a system call only if it is awaited.

use std::{sync::atomic::Ordering::SeqCst, time::Duration};

use crate::{
    Arena, Owner,
    layout::{ARMED, WAKINGS},
};

/// The server's tasks sleep elsewhere than on the futex, so they have bits of their own.
const SERVER_SHIFT: u32 = 32;

/// What [`Arena::sleep`] needs to notice a waking that came before it.
#[derive(Clone, Copy, Debug)]
pub struct Armed {
    classes: u32,
    wakings: u32,
}

impl Arena {
    /// Asks to be woken by the next write to any of `classes`.
    pub fn arm(&self, classes: u32) -> Armed {
        let wakings = self.mapping.word(WAKINGS).load(SeqCst) as u32;
        let shift = if self.owner == Owner::SERVER {
            SERVER_SHIFT
        } else {
            0
        };
        self.mapping.update(ARMED, |word| {
            word.fetch_or(u64::from(classes) << shift, SeqCst)
        });
        Armed { classes, wakings }
    }

    /// Blocks a client's thread until its classes are written, a signal comes, or `limit` passes.
    pub fn sleep(&self, armed: Armed, limit: Duration) {
        self.mapping
            .futex_wait(WAKINGS, armed.wakings, armed.classes, limit);
    }

    /// After a commit: wakes the clients that wait for `classes`. Returns whether the server does.
    #[inline]
    pub fn wake(&self, classes: u32) -> bool {
        let both = u64::from(classes) << SERVER_SHIFT | u64::from(classes);
        let armed = self
            .mapping
            .update(ARMED, |word| word.fetch_and(!both, SeqCst))
            & both;
        if armed as u32 != 0 {
            self.wake_clients(armed as u32);
        }
        armed >> SERVER_SHIFT != 0
    }

    /// Wakes the clients that wait for `classes`, armed or not.
    pub fn wake_clients(&self, classes: u32) {
        self.mapping
            .update(WAKINGS, |word| word.fetch_add(1, SeqCst));
        self.mapping.futex_wake(WAKINGS, classes);
    }
}
