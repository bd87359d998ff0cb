//! When a tenant's store is tidied. The work is a task like any other, at the tenant's own cost,
//! and it sleeps while nothing is written and no key is due.

use std::{
    sync::{
        Arc, Weak,
        atomic::{
            AtomicBool, AtomicUsize,
            Ordering::{AcqRel, Relaxed, Release},
        },
    },
    time::{Duration, Instant},
};

use hither_limits::{KIB, MIB};
use hither_store::{Clock, Error, Observer, Store, Tidied, Transaction};

use super::Tenant;
use crate::executor::{Background, Executor, Signal, sleep, within};

/// Changes that come within this time are dealt with together.
const PAUSE: Duration = Duration::from_millis(100);
/// Free memory is kept for reuse until the tenant has been quiet for this long.
const QUIET: Duration = Duration::from_secs(1);
/// Deadlines follow the time of day, which can be set, so a long sleep is taken in parts.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
/// A sweep that finds few expired keys waits this many times as long as it took.
const SWEEP_RESTS: u32 = 30;

#[derive(Clone)]
struct Bell {
    changed: Arc<Signal<()>>,
    tenant: Weak<Tenant>,
    background: Background,
    collapsing: Arc<AtomicBool>,
}

impl Observer for Bell {
    fn changed(&self) {
        self.changed.send(());
    }

    fn awaited(&self, classes: u32) {
        if let Some(tenant) = self.tenant.upgrade().filter(|_| classes != 0) {
            tenant.waiters.wake(classes);
        }
    }

    fn grew(&self) {
        let large = |tenant: &Arc<Tenant>| tenant.account.used_bytes() >= Store::HUGE_BYTES;
        if self.tenant.upgrade().as_ref().is_some_and(large) && !self.collapsing.swap(true, AcqRel)
        {
            let bell = self.clone();
            self.background.submit(move || bell.collapse());
        }
    }
}

impl Bell {
    fn name_lock_holder(&self) {
        let Some(tenant) = self.tenant.upgrade() else {
            return;
        };
        let holder = tenant
            .attached()
            .into_iter()
            .find(|(owner, _)| Some(*owner) == tenant.store().lock_owner());
        if let Some((_, client)) = holder {
            tracing::warn!(
                tenant = tenant.name,
                "process {} holds the writer lock, and may be stopped",
                client.pid
            );
        }
    }

    /// Does a little, then queues again behind other tenants' work.
    fn collapse(&self) {
        self.collapsing.store(false, Release);
        let Some(tenant) = self.tenant.upgrade() else {
            return;
        };
        let started = Instant::now();
        let more = tenant.store().make_huge();
        tenant.share.bill(started.elapsed());
        if more {
            self.grew();
        }
    }
}

pub(super) fn start(
    tenant: &Arc<Tenant>,
    executor: &Arc<Executor>,
    background: Background,
    all_warm_bytes: Arc<AtomicUsize>,
) {
    let bell = Bell {
        changed: Arc::default(),
        tenant: Arc::downgrade(tenant),
        background,
        collapsing: Arc::default(),
    };
    let store = tenant.store();
    store.observe(bell.clone());
    store.set_post(tenant.channels.clone());
    let hoard = Hoard {
        all_bytes: all_warm_bytes,
        own_bytes: 0,
    };
    let task = executor.spawn(tenant.share.clone(), |_| look_after(store, bell, hoard));
    let _ = tenant.upkeep.set(task);
}

async fn look_after(store: Arc<Store>, bell: Bell, mut hoard: Hoard) {
    let mut transaction = Box::new(Transaction::new(store));
    let (mut next_round, mut next_sweep) = (None, Instant::now());
    let mut corrupt = false;
    loop {
        let changed = match next_round {
            Some(time) => within(time, bell.changed.receive()).await.is_some(),
            None => {
                bell.changed.receive().await;
                true
            }
        };
        if changed {
            sleep(PAUSE).await;
        }
        let started = Instant::now();
        let quiet = !changed && next_round.is_some_and(|time| time >= QUIET);
        let tidied = match Box::pin(round(
            &mut transaction,
            &bell,
            &mut hoard,
            started >= next_sweep,
            quiet,
        ))
        .await
        {
            Ok(tidied) => tidied,
            Err(Error::Corrupt) => {
                transaction.release();
                transaction
                    .store()
                    .call_journal(hither_store::Call::Changed);
                if let Some(tenant) = bell
                    .tenant
                    .upgrade()
                    .filter(|tenant| tenant.ledger().is_none())
                    .filter(|_| !std::mem::replace(&mut corrupt, true))
                {
                    tracing::error!(
                        tenant = tenant.name,
                        "the memory of a tenant is corrupt; TENANT RESET empties it"
                    );
                }
                next_round = None;
                continue;
            }
            Err(Error::Busy) => {
                bell.name_lock_holder();
                Tidied {
                    held_back: true,
                    ..Tidied::default()
                }
            }
            Err(_) => Tidied {
                held_back: true,
                ..Tidied::default()
            },
        };
        transaction.release();
        corrupt = false;
        if tidied.examined > 8 * tidied.expired {
            next_sweep = Instant::now() + started.elapsed() * SWEEP_RESTS;
        }
        let until_due = tidied.next_deadline_ms.map(|deadline_ms| {
            let left = Duration::from_millis(deadline_ms.saturating_sub(Clock::System.now_ms()));
            left.max(next_sweep.saturating_duration_since(Instant::now()))
                .clamp(PAUSE, LONGEST_SLEEP)
        });
        let until_quiet =
            (!quiet && transaction.store().usage().warm_bytes >= 64 * KIB).then_some(QUIET);
        next_round = [until_due, until_quiet, tidied.held_back.then_some(PAUSE)]
            .into_iter()
            .flatten()
            .min();
    }
}

async fn round(
    transaction: &mut Transaction,
    bell: &Bell,
    hoard: &mut Hoard,
    sweep: bool,
    quiet: bool,
) -> Result<Tidied, Error> {
    let tidied = transaction.tidy(sweep).await?;
    let mut gave_back = false;
    while hoard.is_excessive(transaction.store()) || quiet {
        let Some(surplus) = transaction.take_surplus().await? else {
            break;
        };
        let store = transaction.store().clone();
        bell.background.run(move || store.give_back(surplus)).await;
        gave_back = true;
    }
    bell.grew();
    if gave_back {
        transaction.tidy(false).await.map(|_| tidied)
    } else {
        Ok(tidied)
    }
}

/// The free memory that one tenant keeps for reuse. No quota counts it, so all tenants together may
/// keep only a part of what the server has to spare.
struct Hoard {
    all_bytes: Arc<AtomicUsize>,
    own_bytes: usize,
}

impl Hoard {
    /// Whether a busy tenant keeps more than reuse is worth, or than the server can spare.
    fn is_excessive(&mut self, store: &Store) -> bool {
        let (usage, pool) = (store.usage(), store.account().pool());
        self.set(usage.warm_bytes);
        let spare_bytes = pool.limit_bytes().saturating_sub(pool.used_bytes());
        usage.warm_bytes > (usage.used_bytes / 4).max(32 * MIB).min(spare_bytes / 16)
            || self.all_bytes.load(Relaxed) > spare_bytes / 2
    }

    fn set(&mut self, bytes: usize) {
        let change = bytes.wrapping_sub(std::mem::replace(&mut self.own_bytes, bytes));
        self.all_bytes.fetch_add(change, Relaxed);
    }
}

impl Drop for Hoard {
    fn drop(&mut self) {
        self.set(0);
    }
}
