//! Loading all tenants' keys at the start, side by side. No tenant's records can take the room that
//! the others need, or keep the server from starting.

use std::{
    cmp::Reverse,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use hither_journal::{Error, Loaded, Room, Saved, SavedTenant};
use hither_limits::MIB;
use hither_store::{Account, Loading, Pool, Store};

use crate::{
    StartError, human_size,
    tenants::{OPERATOR, Quotas, Tenants, is_confined},
};

const REPORT_PERIOD: Duration = Duration::from_millis(50);

/// Told how many bytes of keys have been loaded, and how many there are.
pub type Progress<'a> = &'a dyn Fn(u64, u64);

/// A saved tenant with its keys.
pub(super) struct Arrival<'a> {
    pub saved: &'a SavedTenant,
    pub store: Arc<Store>,
    /// The last commit that they show.
    pub version: u64,
    /// Whether they did not fit, so that the store is empty.
    pub is_left_out: bool,
}

struct Job<'a> {
    saved: &'a SavedTenant,
    quotas: Quotas,
    account: Arc<Account>,
}

/// Whatever fitted before must fit now, though it may lie differently. A server that starts over its
/// limit refuses new data until it is under it, and loses none.
pub(super) fn ample_bytes(tenants: &Tenants) -> usize {
    tenants.pool.limit_bytes().saturating_mul(5) / 4 + 16 * MIB
}

/// A tenant needs more only if its quota was lowered, or if its client has forged records.
pub(super) fn usual_bytes(quotas: Quotas) -> usize {
    2 * quotas.memory_bytes + 16 * MIB
}

pub(super) fn load_all<'a>(
    tenants: &Tenants,
    saved: &'a Saved,
    progress: Progress<'_>,
) -> Result<Vec<Arrival<'a>>, StartError> {
    let jobs = saved.tenants.iter().map(|saved| Job::new(tenants, saved));
    let mut jobs = jobs.collect::<Result<Vec<_>, _>>()?;
    jobs.sort_by_key(|job| Reverse(job.saved.bytes));
    let total_bytes = jobs.iter().map(|job| job.saved.bytes).sum();
    let report = || progress(saved.progress_bytes.load(Relaxed), total_bytes);
    let usual = side_by_side(&jobs, report, |job| {
        let (room_bytes, usual_bytes) = (job.room_bytes(tenants), usual_bytes(job.quotas));
        match job.name() != OPERATOR && usual_bytes < room_bytes {
            true => match job.load(tenants, saved, usual_bytes) {
                Err(Error::NoMemory(_)) => Ok(Err(job)),
                loaded => loaded.map(Ok),
            },
            false => job.load(tenants, saved, room_bytes).map(Ok),
        }
    })?;
    // Those that need more get what is left.
    let unusual = |job: &Job<'a>| match job.load(tenants, saved, job.room_bytes(tenants)) {
        Err(error @ Error::NoMemory(_)) => {
            tracing::error!(
                "{error}. It is out of service until then, or until TENANT RESET empties it"
            );
            job.leave_out(tenants)
        }
        loaded => loaded,
    };
    Ok((usual.into_iter().map(|it| it.or_else(unusual))).collect::<Result<_, _>>()?)
}

/// Does `work` on every core until the first failure, and calls `report` now and then.
fn side_by_side<'a, J: Sync, T: Send>(
    jobs: &'a [J],
    report: impl Fn(),
    work: impl Fn(&'a J) -> Result<T, Error> + Sync,
) -> Result<Vec<T>, Error> {
    let (next, work, (sender, results)) = (&AtomicUsize::new(0), &work, mpsc::channel());
    let threads = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(move |scope| {
        for sender in std::iter::repeat_n(sender, threads) {
            scope.spawn(move || {
                while (jobs.get(next.fetch_add(1, Relaxed)))
                    .is_some_and(|job| sender.send(work(job)).is_ok())
                {}
            });
        }
        let mut done = Vec::new();
        loop {
            match results.recv_timeout(REPORT_PERIOD) {
                Ok(result) => done.push(result?),
                Err(RecvTimeoutError::Disconnected) => return Ok(done),
                Err(RecvTimeoutError::Timeout) => {}
            }
            report();
        }
    })
}

impl<'a> Job<'a> {
    /// Reservations come before any data, which could otherwise take their room.
    fn new(tenants: &Tenants, saved: &'a SavedTenant) -> Result<Self, StartError> {
        let profile = &saved.catalog.profile;
        let (name, quotas) = (&profile.name, tenants.saved_quotas(&profile.name, profile));
        let account = Account::new(tenants.pool.clone(), quotas.memory_bytes);
        (account.set_quota(quotas.memory_bytes, is_confined(name, quotas))).map_err(|_| {
            let size = human_size(quotas.memory_bytes);
            StartError::Settings(format!(
                "the tenant '{name}' has ATTACH yes and so reserves {size}, which the server cannot spare; raise --memory"
            ))
        })?;
        Ok(Self {
            saved,
            quotas,
            account,
        })
    }

    fn name(&self) -> &'a str {
        &self.saved.catalog.profile.name
    }

    fn room_bytes(&self, tenants: &Tenants) -> usize {
        let reserved_bytes =
            self.quotas.memory_bytes * usize::from(is_confined(self.name(), self.quotas));
        (ample_bytes(tenants) + reserved_bytes).saturating_sub(tenants.pool.used_bytes())
    }

    fn load(
        &self,
        tenants: &Tenants,
        saved: &Saved,
        most_bytes: usize,
    ) -> Result<Arrival<'a>, Error> {
        let room = Room {
            pool: Pool::new(most_bytes),
            capacity_bytes: tenants.capacity_bytes(self.name(), self.quotas),
        };
        self.finish(saved.load(self.saved, &room)?, false)
    }

    fn leave_out(&self, tenants: &Tenants) -> Result<Arrival<'a>, Error> {
        let loading = Loading::new(
            tenants.capacity_bytes(self.name(), self.quotas),
            self.account.clone(),
        );
        let loading = loading.map_err(|_| Error::NoMemory(self.name().to_owned()))?;
        self.finish(
            Loaded {
                loading,
                version: 0,
            },
            true,
        )
    }

    fn finish(&self, loaded: Loaded, is_left_out: bool) -> Result<Arrival<'a>, Error> {
        let store = (loaded.loading).finish(self.account.clone(), self.quotas.attach);
        Ok(Arrival {
            saved: self.saved,
            store: store.map_err(|_| Error::NoMemory(self.name().to_owned()))?,
            version: loaded.version,
            is_left_out,
        })
    }
}
