//! All tenants: making, changing, finding and dropping them.

use std::{
    collections::BTreeMap,
    ops::Bound,
    sync::{
        Arc, OnceLock,
        atomic::{
            AtomicBool, AtomicU32, AtomicU64, AtomicUsize,
            Ordering::{Relaxed, SeqCst},
        },
    },
    time::{Duration, Instant},
};

use hither_journal::{Journal, Library, SavedTenant};
use hither_limits::{KIB, connections::TENANTS};
use hither_store::{Account, Pool, Store, Urgency};
use parking_lot::{Mutex, RwLock};

use super::{
    Login, Quotas, Tenant, journaling::Casualties, overdraft::Overdraft, tenant::Members, upkeep,
};
use crate::{
    executor::{Background, Executor, Signal, sleep},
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
    /// What the operator's tenant is allowed unless it is changed.
    pub operator_quotas: Quotas,
    pub journal: OnceLock<Arc<Journal>>,
    pub casualties: Arc<Casualties>,
    pub(super) wrong_passwords: AtomicU64,
}

impl Tenants {
    pub fn new(
        pool: Arc<Pool>,
        executor: Arc<Executor>,
        background: Background,
        functions: Arc<Functions>,
        operator_quotas: Quotas,
    ) -> Self {
        Self {
            all: RwLock::default(),
            pool,
            functions,
            executor,
            background,
            warm_bytes: Arc::default(),
            operator_quotas,
            journal: OnceLock::new(),
            casualties: Arc::default(),
            wrong_passwords: AtomicU64::new(0),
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

    /// The same for a walk that is in a hurry.
    pub fn page_after(&self, name: &str, count: usize) -> Vec<Arc<Tenant>> {
        let all = self.all.read();
        let later = all.range::<str, _>((Bound::Excluded(name), Bound::Unbounded));
        later.take(count).map(|it| it.1.clone()).collect()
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
        let tenant = self.assemble(name, login, quotas, store)?;
        let mut all = self.all.write();
        vacant(&all)?;
        if let Some(journal) = self.journal.get() {
            tenant.enrol(journal.add(&tenant.store(), self.enrolment(&tenant)));
        }
        self.start_upkeep(&tenant);
        all.insert(name.to_owned(), tenant.clone());
        Ok(tenant)
    }

    /// Brings back a tenant whose `store` has been loaded up to `version`, before anybody can connect.
    pub fn resume(
        &self,
        (saved, version): (&SavedTenant, u64),
        own: Login,
        store: Arc<Store>,
    ) -> Result<(), String> {
        let (profile, name) = (&saved.catalog.profile, &saved.catalog.profile.name);
        let tenant = self.assemble(name, own, self.saved_quotas(name, profile), store.clone())?;
        tenant.set_saved_logins(profile);
        if let Some(journal) = self.journal.get() {
            tenant.enrol(journal.resume((saved, version), &store, self.enrolment(&tenant)));
        }
        self.start_upkeep(&tenant);
        // Keys may have expired meanwhile.
        store.pass_on(0);
        if !saved.catalog.libraries.is_empty() {
            self.restore_libraries(&tenant, saved.catalog.libraries.clone());
        }
        self.all.write().insert(name.clone(), tenant);
        Ok(())
    }

    /// Replaces a tenant's libraries with saved ones, which a task of its own compiles. The signal
    /// tells why any did not.
    pub fn restore_libraries(
        &self,
        tenant: &Arc<Tenant>,
        libraries: BTreeMap<String, Library>,
    ) -> Arc<Signal<Vec<String>>> {
        let compiling = tenant.libraries.restore(libraries, tenant.cpu_limit());
        let (done, owner) = (Arc::new(Signal::default()), Arc::downgrade(tenant));
        let sender = done.clone();
        self.executor.spawn(tenant.share.clone(), |_| async move {
            let failures = compiling.await;
            if let Some(tenant) = owner.upgrade() {
                tenant.store().note_deployment();
                failures.iter().for_each(|it| {
                    tracing::error!(tenant = tenant.name, error = it, "cannot restore a library")
                });
            }
            sender.send(failures);
        });
        done
    }

    fn start_upkeep(&self, tenant: &Arc<Tenant>) {
        upkeep::start(
            tenant,
            &self.executor,
            self.background.clone(),
            self.warm_bytes.clone(),
        );
    }

    fn assemble(
        &self,
        name: &str,
        login: Login,
        quotas: Quotas,
        store: Arc<Store>,
    ) -> Result<Arc<Tenant>, String> {
        let account = store.account().clone();
        let share = self.executor.share(quotas.weight);
        let tenant = Arc::new(Tenant {
            name: name.to_owned(),
            libraries: Libraries::new(self.functions.clone(), account.clone()),
            overdraft: Overdraft::new(account.clone()),
            monitor: crate::monitor::Monitor::new(&account),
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
            journaling: Default::default(),
        });
        self.apply(&tenant, &|_| quotas).map(|()| tenant)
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
        tenant.journaling.is_dropped.store(true, SeqCst);
        tenant.note_change();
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

    /// Changes quotas in one step, and leaves the arena as it is.
    pub fn apply(&self, tenant: &Tenant, change: &dyn Fn(Quotas) -> Quotas) -> Result<(), String> {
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
        tenant.note_change();
        Ok(())
    }

    /// Runs `work` as a task of its own, and waits for it.
    pub(super) async fn detach<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> T {
        let done = Arc::new(Signal::default());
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
