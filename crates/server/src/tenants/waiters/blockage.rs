//! Whether a connection is blocked, and `CLIENT UNBLOCK`'s way to end that.

use std::{
    sync::atomic::{
        AtomicU8,
        Ordering::{AcqRel, Acquire, Release as Publish},
    },
    time::Duration,
};

use crate::executor::sleep;

const FREE: u8 = 0;
const ASLEEP: u8 = 1;
/// It may be about to take something, and then it must not be said to have been unblocked.
const LOOKING: u8 = 2;

/// How another connection ends a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Release {
    Timeout = 3,
    Error = 4,
}

#[derive(Debug, Default)]
pub(crate) struct Blockage(AtomicU8);

impl Blockage {
    pub fn is_blocked(&self) -> bool {
        matches!(self.0.load(Acquire), ASLEEP | LOOKING)
    }

    /// For the connection itself, when it starts to wait and after each look in vain.
    pub fn block(&self) {
        self.0.store(ASLEEP, Publish);
    }

    /// For the connection itself, before each look. It fails if the wait has been ended.
    pub fn look(&self) -> Result<(), Release> {
        match self.0.compare_exchange(ASLEEP, LOOKING, AcqRel, Acquire) {
            Ok(_) => Ok(()),
            Err(state) if state == Release::Error as u8 => Err(Release::Error),
            Err(_) => Err(Release::Timeout),
        }
    }

    /// For the connection itself, when its wait is over.
    pub fn end(&self) {
        self.0.store(FREE, Publish);
    }

    /// Ends the wait, and returns whether there was one. The connection is still to be nudged.
    pub async fn release(&self, how: Release) -> bool {
        loop {
            match self.0.compare_exchange(ASLEEP, how as u8, AcqRel, Acquire) {
                Err(LOOKING) => sleep(Duration::from_millis(1)).await,
                outcome => return outcome.is_ok(),
            }
        }
    }
}
