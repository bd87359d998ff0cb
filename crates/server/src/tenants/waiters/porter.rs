//! The task that finds out which awaited keys a write concerned.
//!
//! A writer, which may be another process, names only the classes of its keys. The porter looks at
//! the awaited keys of those classes once for all writes meanwhile, at the tenant's own cost, so a
//! waiter is not woken by a write to another key.

use std::{
    ops::Bound::{Excluded, Included},
    sync::{
        Arc, Weak,
        atomic::{AtomicU32, Ordering::AcqRel},
    },
};

use hither_store::{Mode, Transaction, yield_now};

use super::{Name, Tenant, Waiters, Wanted};
use crate::executor::{Executor, Signal, Task};

/// The lines that are fetched in one hold of the lock.
const STRIDE: usize = 32;

#[derive(Default)]
struct Bell {
    classes: AtomicU32,
    rung: Signal<()>,
}

pub(super) struct Porter {
    bell: Arc<Bell>,
    task: Arc<Task>,
}

impl Porter {
    pub fn start(tenant: &Arc<Tenant>, executor: &Arc<Executor>) -> Self {
        let bell = Arc::new(Bell::default());
        let task = executor.spawn(tenant.share.clone(), |_| {
            run(Arc::downgrade(tenant), bell.clone())
        });
        Self { bell, task }
    }

    pub fn ring(&self, classes: u32) {
        if self.bell.classes.fetch_or(classes, AcqRel) == 0 {
            self.bell.rung.send(());
        }
    }
}

impl Drop for Porter {
    fn drop(&mut self) {
        self.task.cancel();
    }
}

async fn run(tenant: Weak<Tenant>, bell: Arc<Bell>) {
    loop {
        bell.rung.receive().await;
        let classes = bell.classes.swap(0, AcqRel);
        let Some(tenant) = tenant.upgrade() else {
            return;
        };
        // It keeps no transaction while it sleeps, since that would keep an arena that was left.
        let mut transaction = Box::new(Transaction::new(tenant.store()));
        for class in (0..u32::BITS)
            .map(|bit| 1 << bit)
            .filter(|it| classes & it != 0)
        {
            look_at_class(&tenant.waiters, &mut transaction, class).await;
        }
        drop((transaction, tenant));
        if bell.classes.fetch_or(0, AcqRel) != 0 {
            yield_now().await;
        }
    }
}

async fn look_at_class(waiters: &Waiters, transaction: &mut Transaction, class: u32) {
    let (mut from, mut lines) = (
        Included((class, 0)),
        Vec::<(Name, Arc<[u8]>, Wanted)>::new(),
    );
    loop {
        lines.clear();
        let all = || waiters.lines.lock();
        lines.extend(
            all()
                .range((from, Included((class, u64::MAX))))
                .take(STRIDE)
                .map(|(name, line)| (*name, line.key.clone(), line.wanted)),
        );
        let Some(&(last, ..)) = lines.last() else {
            return;
        };
        if let Included(_) = from {
            transaction.let_go();
            transaction.store().arm(class);
        }
        transaction.begin(Mode::ReadOnly).await;
        for (name, key, wanted) in &lines {
            transaction.select(wanted.keyspace);
            // If the look cannot be trusted, the waiter finds out why.
            if wanted.is(transaction.get(key)) || transaction.verdict().is_err() {
                let first = all()
                    .get(name)
                    .and_then(|line| line.tasks.values().next().cloned());
                first.inspect(|task| task.nudge());
            }
            transaction.pace(200 + key.len() / 4).await;
        }
        transaction.abort();
        if lines.len() < STRIDE {
            return;
        }
        from = Excluded(last);
    }
}
