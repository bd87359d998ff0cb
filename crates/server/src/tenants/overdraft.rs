//! Buffers that a tenant holds although its quota, or the server's memory, has no room for them.
//!
//! A full tenant must still be able to connect, read and delete, so a little is allowed. The bound
//! is for all its connections together, and so more connections buy no more memory.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use hither_limits::connections::{LEAST_OVERDRAFT_BYTES, OVERDRAFT_BYTES, SERVER_OVERDRAFT_BYTES};
use hither_store::{Account, Charge, Urgency};

pub(crate) struct Overdraft {
    account: Arc<Account>,
    owed_bytes: AtomicUsize,
}

impl Overdraft {
    pub fn new(account: Arc<Account>) -> Arc<Self> {
        Arc::new(Self {
            account,
            owed_bytes: AtomicUsize::new(0),
        })
    }

    /// Whether more is owed than is allowed.
    pub fn is_exceeded(&self) -> bool {
        let pool = self.account.pool();
        let allowed_bytes = match pool.used_bytes() > pool.limit_bytes() + SERVER_OVERDRAFT_BYTES {
            true => LEAST_OVERDRAFT_BYTES,
            false => OVERDRAFT_BYTES,
        };
        self.owed_bytes.load(Relaxed) > allowed_bytes
    }
}

/// One connection's buffers on its tenant's account: paid for as far as there is room, and owed
/// beyond that.
pub(crate) struct Tab {
    overdraft: Arc<Overdraft>,
    paid: Charge,
    owed: Charge,
}

impl Tab {
    pub fn new(overdraft: Arc<Overdraft>) -> Self {
        Self {
            paid: Charge::new(overdraft.account.clone()),
            owed: Charge::new(overdraft.account.clone()),
            overdraft,
        }
    }

    #[inline]
    pub fn overdraft(&self) -> &Arc<Overdraft> {
        &self.overdraft
    }

    #[inline]
    pub fn owes(&self) -> bool {
        self.owed.bytes() > 0
    }

    #[inline]
    pub fn resize(&mut self, bytes: usize) {
        if self.owes() || self.paid.bytes() != bytes {
            self.settle(bytes);
        }
    }

    fn settle(&mut self, bytes: usize) {
        let before_bytes = self.owed.bytes();
        self.owed.force(0);
        if self.paid.resize(bytes).is_err() {
            let room_bytes = self.overdraft.account.room_bytes(Urgency::Working);
            self.paid.force(bytes.min(self.paid.bytes() + room_bytes));
        }
        self.owed.force(bytes - self.paid.bytes());
        if self.owed.bytes() != before_bytes {
            let change = self.owed.bytes().wrapping_sub(before_bytes);
            self.overdraft.owed_bytes.fetch_add(change, Relaxed);
        }
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        self.resize(0);
    }
}
