//! What a tenant's commands have taken: counts and times for each, the slow ones, and spikes of latency.
//!
//! Each part is bounded and charged to the tenant, and holds nothing until it is first used.

mod commands;
mod events;
mod labels;
mod redaction;
mod slow_log;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use hither_store::Account;
use parking_lot::Mutex;

pub(crate) use self::{
    commands::{Commands, Fault},
    events::{Event, Events, Series},
    slow_log::{SlowEntry, SlowLog},
};

pub(crate) struct Monitor {
    /// Tells its tenant from any other that has had the same name.
    pub serial: u64,
    pub commands: Mutex<Commands>,
    pub slow_log: Mutex<SlowLog>,
    pub events: Mutex<Events>,
    pub labels: Mutex<labels::Labels>,
}

impl Monitor {
    pub fn new(account: &Arc<Account>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self {
            serial: NEXT.fetch_add(1, Relaxed),
            commands: Mutex::new(Commands::new(account.clone())),
            slow_log: Mutex::new(SlowLog::new(account.clone())),
            events: Mutex::new(Events::new(account.clone())),
            labels: Mutex::new(labels::Labels::new(account.clone())),
        }
    }
}
