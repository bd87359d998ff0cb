//! How the port's one thread is shared: each tenant has a few requests at a time, and a small part
//! of a core.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use hither_limits::monitoring::{
    HTTP_ALL_TENANTS_REQUESTS, HTTP_CONNECTIONS, HTTP_OPERATOR_REQUESTS, HTTP_TENANT_CPU_PERCENT,
    HTTP_TENANT_REQUESTS,
};
use hyper::StatusCode;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{Bill, Viewer, answer::Refusal};

const _: () = assert!(HTTP_ALL_TENANTS_REQUESTS + HTTP_OPERATOR_REQUESTS < HTTP_CONNECTIONS);

/// How far a tenant may be ahead of its part, so that a page with all its files loads at once.
const CREDIT: Duration = Duration::from_secs(2);
/// Once tenants have this many requests under way, the other places go to those that have none.
const CROWDED_REQUESTS: usize = HTTP_ALL_TENANTS_REQUESTS / 2;

/// The operator is apart from the further logins of its tenant, which must not hold it up.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Party {
    Operator,
    /// By its serial number.
    Tenant(u64),
}

struct Debt {
    requests: usize,
    paid_at: Instant,
}

#[derive(Default)]
struct Ledger {
    debts: HashMap<Party, Debt>,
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
        let party = match viewer.is_operator {
            true => Party::Operator,
            false => Party::Tenant(viewer.tenant.serial()),
        };
        let debt = ledger.debts.entry(party).or_insert(Debt {
            requests: 0,
            paid_at: now,
        });
        let (most, most_in_all) = match (party, debt.requests) {
            (Party::Operator, _) => (HTTP_OPERATOR_REQUESTS, usize::MAX),
            (Party::Tenant(_), 0) => (HTTP_TENANT_REQUESTS, HTTP_ALL_TENANTS_REQUESTS),
            (Party::Tenant(_), _) => (HTTP_TENANT_REQUESTS, CROWDED_REQUESTS),
        };
        let are_all_taken = ledger.tenants_requests >= most_in_all;
        if debt.requests >= most || are_all_taken {
            let cause = match are_all_taken {
                true => "The server is answering too many requests. Try again.".to_owned(),
                false => format!("This tenant already has {most} requests under way. Try again."),
            };
            return Err(Refusal(StatusCode::TOO_MANY_REQUESTS, cause));
        }
        debt.requests += 1;
        ledger.tenants_requests += usize::from(party != Party::Operator);
        Ok(Turn {
            turns: self.clone(),
            party,
            bill: viewer.bill.clone(),
        })
    }
}

/// One of a tenant's requests.
pub(crate) struct Turn {
    turns: Turns,
    party: Party,
    bill: Bill,
}

impl Turn {
    /// When the tenant will be within its part again, unless it is now.
    pub fn start(&self) -> Option<Instant> {
        let paid_at = self.with_debt(|debt| debt.paid_at)?;
        (paid_at.checked_sub(CREDIT)).filter(|&start| start > Instant::now())
    }

    /// Counts time that the request has taken.
    pub fn charge(&self, cost: Duration) {
        (self.bill)(cost);
        if self.party != Party::Operator {
            let owed = cost * 100 / HTTP_TENANT_CPU_PERCENT;
            self.with_debt(|debt| debt.paid_at = debt.paid_at.max(Instant::now()) + owed);
        }
    }

    fn with_debt<T>(&self, visit: impl FnOnce(&mut Debt) -> T) -> Option<T> {
        self.turns.0.lock().debts.get_mut(&self.party).map(visit)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.with_debt(|debt| debt.requests -= 1);
        self.turns.0.lock().tenants_requests -= usize::from(self.party != Party::Operator);
    }
}
