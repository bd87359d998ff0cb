//! All tenants: making, changing, finding and dropping them.

use std::{
    collections::BTreeMap,
    ops::Bound,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use hither_limits::{KIB, connections::TENANTS};
use hither_store::{Account, Pool, Store, Urgency};
use parking_lot::{Mutex, RwLock};

use super::{Login, Quotas, Tenant, overdraft::Overdraft, tenant::Members, upkeep};
use crate::{
    executor::{Background, Executor, sleep},
    functions::{Functions, Libraries},
    human_size,
};

/// The user and the tenant of the operator.
pub(crate) const OPERATOR: &str = "default";
/// What a new tenant takes before it has stored anything.
const EMPTY_TENANT_BYTES: usize = 64 * KIB;

pub(crate) struct Tenants {
    all: RwLock<BTreeMap<String, Arc<Tenant>>>,
    pub pool: Arc<Pool>,
    pub functions: Arc<Functions>,
    pub(super) executor: Arc<Executor>,
    background: Background,
    /// The free memory that all tenants keep for reuse.
    warm_bytes: Arc<AtomicUsize>,
}

impl Tenants {
    pub fn new(
        pool: Arc<Pool>,
        executor: Arc<Executor>,
        background: Background,
        functions: Arc<Functions>,
    ) -> Self {
        Self {
            all: RwLock::default(),
            pool,
            functions,
            executor,
            background,
            warm_bytes: Arc::default(),
        }
    }

    pub fn get(&self, name: &str) -> Option<Arc<Tenant>> {
        self.all.read().get(name).cloned()
    }

    pub fn count(&self) -> usize {
        self.all.read().len()
    }

    /// The tenant whose name comes next after `name`, so that a long walk can yield in between.
    pub fn after(&self, name: &str) -> Option<Arc<Tenant>> {
        let all = self.all.read();
        all.range::<str, _>((Bound::Excluded(name), Bound::Unbounded))
            .next()
            .map(|it| it.1.clone())
    }

    pub fn create(&self, name: &str, login: Login, quotas: Quotas) -> Result<Arc<Tenant>, String> {
        let vacant = |all: &BTreeMap<_, _>| match all.contains_key(name) {
            true => Err(format!("ERR tenant '{name}' already exists")),
            false if all.len() > TENANTS => {
                Err(format!("ERR a server holds at most {TENANTS} tenants"))
            }
            false => Ok(()),
        };
        vacant(&self.all.read())?;
        let account = Account::new(self.pool.clone(), quotas.memory_bytes);
        if account.room_bytes(Urgency::Data) < EMPTY_TENANT_BYTES {
            return Err("OOM the server has no memory left for another tenant".to_owned());
        }
        let create = if quotas.attach {
            Store::create_shareable
        } else {
            Store::create
        };
        let store = create(self.capacity_bytes(name, quotas), account.clone())
            .map_err(|error| format!("ERR cannot map memory for the tenant: {error}"))?;
        let share = self.executor.share(quotas.weight);
        let tenant = Arc::new(Tenant {
            name: name.to_owned(),
            libraries: Libraries::new(self.functions.clone(), account.clone()),
            overdraft: Overdraft::new(account.clone()),
            channels: crate::channels::Channels::new(
                account.clone(),
                self.executor.clone(),
                share.clone(),
            ),
            account,
            share,
            usage: Default::default(),
            waiters: Default::default(),
            file_ticket: Mutex::default(),
            attachments: Mutex::default(),
            store: Mutex::new(store),
            quotas: Mutex::new(quotas),
            cpu_limit_ms: AtomicU32::new(quotas.cpu_limit_ms),
            members: Mutex::new(Members {
                logins: [(String::new(), login)].into(),
                ..Default::default()
            }),
            upkeep: OnceLock::new(),
            moving: AtomicBool::new(false),
        });
        self.apply(&tenant, &|_| quotas)?;
        let mut all = self.all.write();
        vacant(&all)?;
        upkeep::start(
            &tenant,
            &self.executor,
            self.background.clone(),
            self.warm_bytes.clone(),
        );
        all.insert(name.to_owned(), tenant.clone());
        Ok(tenant)
    }

    /// Changes a tenant's quotas. If its arena does not suit them, the data moves to a new one.
    pub async fn change(
        &self,
        tenant: &Arc<Tenant>,
        change: &(dyn Fn(Quotas) -> Quotas + Sync),
    ) -> Result<(), String> {
        let before = tenant.quotas();
        // The new quotas come first, so that nobody attaches to an arena that is being left.
        self.apply(tenant, change)?;
        let fitted = self.fit_arena(tenant, before).await;
        if fitted.is_err() {
            self.apply(tenant, &|_| before)?;
        }
        fitted
    }

    /// Removes a tenant, closes its connections, and waits until its memory is back.
    pub async fn remove(&self, name: &str) -> bool {
        let Some(tenant) = self.all.write().remove(name) else {
            return false;
        };
        tenant.members.lock().logins.clear();
        let background = self.background.clone();
        // It must finish even if the connection that asked for it closes.
        self.detach(async move {
            tenant.for_each_task(|task| task.cancel()).await;
            tenant.upkeep.get().inspect(|task| task.cancel());
            tenant.store().retire();
            tenant
                .attached()
                .into_iter()
                .filter_map(|(_, client)| client.task)
                .for_each(|task| task.cancel());
            tenant.libraries.flush();
            let (store, account) = (tenant.store(), tenant.account.clone());
            drop_last(tenant, &background).await;
            drop_last(store, &background).await;
            // The reservation need not wait for a last buffer or compiler to let go of the account.
            let _ = account.set_quota(0, false);
        })
        .await;
        true
    }

    fn apply(&self, tenant: &Tenant, change: &dyn Fn(Quotas) -> Quotas) -> Result<(), String> {
        let mut current = tenant.quotas.lock();
        let quotas = change(*current);
        // An attached client can fill its arena without asking, so its memory must be there.
        let reserved = quotas.attach && tenant.name != OPERATOR;
        tenant.account.set_quota(quotas.memory_bytes, reserved).map_err(|_| {
            let wanted = human_size(quotas.memory_bytes);
            format!("OOM a tenant with ATTACH yes reserves its whole quota, and the server has no {wanted} to spare")
        })?;
        self.executor.set_weight(&tenant.share, quotas.weight);
        tenant.cpu_limit_ms.store(quotas.cpu_limit_ms, Relaxed);
        tenant.store().set_eviction(quotas.eviction);
        tenant.store().limit_clients(0);
        *current = quotas;
        Ok(())
    }

    /// Runs `work` as a task of its own, and waits for it.
    pub(super) async fn detach<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> T {
        let done = Arc::new(crate::executor::Signal::default());
        let sender = done.clone();
        self.executor.spawn(self.executor.share(1), |_| async move {
            sender.send(work.await)
        });
        done.receive().await
    }
}

/// Waits for other owners to let go, so that the freeing falls to `background` and not to a worker.
pub(super) async fn drop_last<T: Send + Sync + 'static>(shared: Arc<T>, background: &Background) {
    const PATIENCE: Duration = Duration::from_secs(10);
    let started = Instant::now();
    while Arc::strong_count(&shared) > 1 && started.elapsed() < PATIENCE {
        sleep(Duration::from_millis(1).max(started.elapsed() / 8)).await;
    }
    background.run(move || drop(shared)).await;
}
