//! Who pays for memory. Each tenant has an [`Account`] with a quota, all accounts draw on the
//! server's [`Pool`], and whatever holds memory for a tenant holds a [`Charge`] for it.
//!
//! New data stops short of each limit. The headroom that it leaves lets a full tenant still read,
//! call functions and delete.

use std::sync::{
    Arc, Mutex, MutexGuard, PoisonError,
    atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use hither_limits::MIB;

/// A quota, the server's memory or an arena is used up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("out of memory")]
pub struct OutOfMemory;

/// How far into a limit a request for memory may reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// New data, which leaves the headroom free.
    Data,
    /// Buffers, instances and other memory that is needed to work on data that is already there.
    Working,
    /// Small or short-lived memory without which nothing could be freed. No quota refuses it.
    Essential,
}

impl Urgency {
    fn share_of(self, limit_bytes: usize) -> usize {
        match self {
            Self::Data => {
                limit_bytes - (limit_bytes / 16).clamp((limit_bytes / 4).min(MIB), 256 * MIB)
            }
            Self::Working => limit_bytes,
            Self::Essential => usize::MAX,
        }
    }
}

/// The memory of all tenants together.
#[derive(Debug)]
pub struct Pool {
    limit_bytes: usize,
    used_bytes: AtomicUsize,
}

impl Pool {
    /// An unused pool.
    pub fn new(limit_bytes: usize) -> Arc<Self> {
        Arc::new(Self {
            limit_bytes,
            used_bytes: AtomicUsize::new(0),
        })
    }

    /// The size of the pool.
    pub fn limit_bytes(&self) -> usize {
        self.limit_bytes
    }

    /// What the accounts use or have reserved.
    pub fn used_bytes(&self) -> usize {
        self.used_bytes.load(Relaxed)
    }

    fn change(&self, from: usize, to: usize, urgency: Urgency) -> Result<(), OutOfMemory> {
        let most = urgency.share_of(self.limit_bytes);
        let changed = self.used_bytes.fetch_update(Relaxed, Relaxed, |used| {
            let after = (used - from).checked_add(to)?;
            (to <= from || after <= most).then_some(after)
        });
        changed.map(drop).map_err(|_| OutOfMemory)
    }
}

#[derive(Clone, Copy, Debug)]
struct Balance {
    quota_bytes: usize,
    used_bytes: usize,
    /// Whether the whole quota is taken from the pool, used or not.
    reserved: bool,
}

impl Balance {
    fn drawn_bytes(self) -> usize {
        match self.reserved {
            true => self.used_bytes.max(self.quota_bytes),
            false => self.used_bytes,
        }
    }
}

/// The memory of one tenant.
#[derive(Debug)]
pub struct Account {
    pool: Arc<Pool>,
    balance: Mutex<Balance>,
    overdrawn: AtomicBool,
    peak_bytes: AtomicUsize,
}

impl Account {
    /// An unused account that draws on `pool`.
    pub fn new(pool: Arc<Pool>, quota_bytes: usize) -> Arc<Self> {
        let balance = Mutex::new(Balance {
            quota_bytes,
            used_bytes: 0,
            reserved: false,
        });
        Arc::new(Self {
            pool,
            balance,
            overdrawn: AtomicBool::new(false),
            peak_bytes: AtomicUsize::new(0),
        })
    }

    /// An account that shares its pool with no other.
    pub fn standalone(quota_bytes: usize) -> Arc<Self> {
        Self::new(Pool::new(quota_bytes), quota_bytes)
    }

    /// The pool that this account draws on.
    pub fn pool(&self) -> &Arc<Pool> {
        &self.pool
    }

    /// The most that may be charged.
    pub fn quota_bytes(&self) -> usize {
        self.balance().quota_bytes
    }

    /// The sum of all charges.
    pub fn used_bytes(&self) -> usize {
        self.balance().used_bytes
    }

    /// The most that has been charged at one time.
    pub fn peak_bytes(&self) -> usize {
        self.peak_bytes.load(Relaxed)
    }

    /// Whether more is in use than the quota allows, as after the quota was lowered.
    #[inline]
    pub fn is_overdrawn(&self) -> bool {
        self.overdrawn.load(Relaxed)
    }

    /// How much more could be charged now.
    pub fn room_bytes(&self, urgency: Urgency) -> usize {
        let balance = *self.balance();
        let own = urgency
            .share_of(balance.quota_bytes)
            .saturating_sub(balance.used_bytes);
        let shared = urgency
            .share_of(self.pool.limit_bytes)
            .saturating_sub(self.pool.used_bytes());
        own.min(shared.saturating_add(balance.drawn_bytes() - balance.used_bytes))
    }

    /// How much would have to be freed before `wanted_bytes` more could be charged.
    pub fn shortfall_bytes(&self, wanted_bytes: usize, urgency: Urgency) -> usize {
        let balance = *self.balance();
        let own = balance
            .used_bytes
            .saturating_add(wanted_bytes)
            .saturating_sub(urgency.share_of(balance.quota_bytes));
        let shared = match balance.reserved {
            true => 0,
            false => self
                .pool
                .used_bytes()
                .saturating_add(wanted_bytes)
                .saturating_sub(urgency.share_of(self.pool.limit_bytes)),
        };
        own.max(shared)
    }

    /// Sets the quota, which may be below what is in use. A `reserved` quota is taken from the
    /// pool at once, so that no other tenant can use it up; only that can fail.
    pub fn set_quota(&self, quota_bytes: usize, reserved: bool) -> Result<(), OutOfMemory> {
        let mut balance = self.balance();
        let after = Balance {
            quota_bytes,
            reserved,
            ..*balance
        };
        self.settle(&mut balance, after, Urgency::Data)
    }

    fn change(&self, from: usize, to: usize, urgency: Urgency) -> Result<(), OutOfMemory> {
        let mut balance = self.balance();
        let used_bytes = (balance.used_bytes - from)
            .checked_add(to)
            .ok_or(OutOfMemory)?;
        if to > from && used_bytes > urgency.share_of(balance.quota_bytes) {
            return Err(OutOfMemory);
        }
        let after = Balance {
            used_bytes,
            ..*balance
        };
        self.settle(&mut balance, after, urgency)
    }

    fn settle(
        &self,
        now: &mut Balance,
        after: Balance,
        urgency: Urgency,
    ) -> Result<(), OutOfMemory> {
        self.pool
            .change(now.drawn_bytes(), after.drawn_bytes(), urgency)?;
        *now = after;
        if after.used_bytes > self.peak_bytes() {
            self.peak_bytes.store(after.used_bytes, Relaxed);
        }
        self.overdrawn
            .store(after.used_bytes > after.quota_bytes, Relaxed);
        Ok(())
    }

    fn balance(&self) -> MutexGuard<'_, Balance> {
        self.balance.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        let drawn_bytes = self.balance().drawn_bytes();
        let _ = self.pool.change(drawn_bytes, 0, Urgency::Essential);
    }
}

/// Memory that is held for a tenant, and is given back on drop.
#[derive(Debug)]
pub struct Charge {
    account: Arc<Account>,
    bytes: usize,
}

impl Charge {
    /// A charge of nothing.
    pub fn new(account: Arc<Account>) -> Self {
        Self { account, bytes: 0 }
    }

    /// The account that pays.
    pub fn account(&self) -> &Arc<Account> {
        &self.account
    }

    /// The amount.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Changes the amount of working memory. Lowering it never fails.
    #[inline]
    pub fn resize(&mut self, bytes: usize) -> Result<(), OutOfMemory> {
        self.resize_as(bytes, Urgency::Working)
    }

    /// Changes the amount. Lowering it never fails.
    #[inline]
    pub fn resize_as(&mut self, bytes: usize, urgency: Urgency) -> Result<(), OutOfMemory> {
        if bytes != self.bytes {
            self.account.change(self.bytes, bytes, urgency)?;
            self.bytes = bytes;
        }
        Ok(())
    }

    /// Moves the amount into a charge of its own.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.account.clone()))
    }

    /// Changes the amount to what is held already, whatever the quota says.
    #[inline]
    pub fn force(&mut self, bytes: usize) {
        let _ = self.resize_as(bytes, Urgency::Essential);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.force(0);
    }
}
