//! How the port's one thread is shared: each tenant has a few requests at a time, and a small part
//! of a core.

use std::{future::poll_fn, pin::pin, sync::Arc, time::Duration};

use foldhash::HashMap;
use hither_limits::monitoring::{
    HTTP_ALL_TENANTS_REQUESTS, HTTP_CONNECTIONS, HTTP_OPERATOR_REQUESTS, HTTP_TENANT_CPU_PERCENT,
    HTTP_TENANT_REQUESTS,
};
use hyper::StatusCode;
use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};
use tokio::time::{Instant, sleep_until};

use crate::{Viewer, answer::Refusal};

const _: () = assert!(HTTP_ALL_TENANTS_REQUESTS + HTTP_OPERATOR_REQUESTS < HTTP_CONNECTIONS);

/// How far a tenant may be ahead of its part, so that a page with all its files loads at once.
const CREDIT: Duration = Duration::from_secs(2);
/// About what is not measured of a request: its system calls, its parsing and its password.
const REQUEST_COST: Duration = Duration::from_micros(100);

struct Debt {
    requests: usize,
    paid_at: Instant,
}

#[derive(Default)]
struct Ledger {
    /// By each tenant's serial number.
    debts: HashMap<u64, Debt>,
    tenants_requests: usize,
}

#[derive(Clone, Default)]
pub(crate) struct Turns(Arc<Mutex<Ledger>>);

impl Turns {
    pub fn claim(&self, viewer: &Viewer) -> Result<Turn, Refusal> {
        let (ledger, now) = (&mut *self.0.lock(), Instant::now());
        if ledger.debts.len() == ledger.debts.capacity() {
            (ledger.debts).retain(|_, debt| debt.requests > 0 || debt.paid_at > now);
            ledger.debts.reserve(ledger.debts.len());
        }
        let (serial, is_operator) = (viewer.tenant.serial(), viewer.is_operator);
        let debt = ledger.debts.entry(serial).or_insert(Debt {
            requests: 0,
            paid_at: now,
        });
        let (most, are_all_taken) = match is_operator {
            true => (HTTP_OPERATOR_REQUESTS, false),
            false => (
                HTTP_TENANT_REQUESTS,
                ledger.tenants_requests >= HTTP_ALL_TENANTS_REQUESTS,
            ),
        };
        if debt.requests >= most || are_all_taken {
            let cause = match are_all_taken {
                true => "The server is answering too many requests. Try again.".to_owned(),
                false => format!("This tenant already has {most} requests under way. Try again."),
            };
            return Err(Refusal(StatusCode::TOO_MANY_REQUESTS, cause));
        }
        debt.requests += 1;
        ledger.tenants_requests += usize::from(!is_operator);
        Ok(Turn {
            turns: self.clone(),
            serial,
            is_operator,
        })
    }
}

/// One of a tenant's requests.
pub(crate) struct Turn {
    turns: Turns,
    serial: u64,
    is_operator: bool,
}

impl Turn {
    /// Waits until the tenant is within its part.
    pub async fn wait(&self) {
        let paid_at = self.with_debt(|debt| debt.paid_at);
        let start = paid_at.and_then(|it| it.checked_sub(CREDIT));
        if let Some(start) = start.filter(|&it| it > Instant::now()) {
            sleep_until(start).await;
        }
    }

    /// Counts what the request took, and returns that with the part that cannot be measured.
    pub fn charge(&self, measured: Duration) -> Duration {
        let cost = measured + REQUEST_COST;
        if !self.is_operator {
            let owed = cost * 100 / HTTP_TENANT_CPU_PERCENT;
            self.with_debt(|debt| debt.paid_at = debt.paid_at.max(Instant::now()) + owed);
        }
        cost
    }

    fn with_debt<T>(&self, visit: impl FnOnce(&mut Debt) -> T) -> Option<T> {
        self.turns.0.lock().debts.get_mut(&self.serial).map(visit)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.with_debt(|debt| debt.requests -= 1);
        self.turns.0.lock().tenants_requests -= usize::from(!self.is_operator);
    }
}

/// The result of `work`, and the CPU time that it took, without that of whatever ran in its pauses.
pub(crate) async fn metered<T>(work: impl Future<Output = T>) -> (T, Duration) {
    let used = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    let (mut work, mut spent) = (pin!(work), Duration::ZERO);
    poll_fn(|context| {
        let before = used();
        let polled = work.as_mut().poll(context);
        spent += used().saturating_sub(before);
        polled.map(|result| (result, spent))
    })
    .await
}
