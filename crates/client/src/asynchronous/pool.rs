//! Connections that one caller at a time borrows, for a blocking command or a `WATCH`.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{AsyncClient, Shared};
use crate::{Transport, channel::Channel};

/// Connections that stay open while nobody has borrowed them.
const IDLE_CONNECTIONS: usize = 16;

pub(super) struct Pool {
    permits: Arc<Semaphore>,
    /// Each with the revision of the owner's options from which it was made.
    idle: Mutex<Vec<(u64, Arc<Shared>)>>,
}

/// Dropping a lease closes its connection, whose state is then unknown.
pub(super) struct Lease {
    pub client: AsyncClient,
    pool: Arc<Pool>,
    revision: u64,
    _permit: OwnedSemaphorePermit,
}

impl Pool {
    pub fn new(connections: usize) -> Arc<Self> {
        Arc::new(Self {
            permits: Arc::new(Semaphore::new(connections)),
            idle: Mutex::default(),
        })
    }

    /// A dedicated client like `owner`.
    pub async fn lease(self: &Arc<Self>, owner: &AsyncClient) -> Lease {
        let permit = self.permits.clone().acquire_owned().await;
        let revision = owner.shared.channel.revision();
        let mut idle = self.idle();
        idle.retain(|(made_from, shared)| *made_from == revision && shared.channel.is_open());
        let mut client = match idle.pop() {
            Some((_, shared)) => AsyncClient {
                shared,
                ..owner.clone()
            },
            None => owner.on(Channel::lazy(owner.options().transport(Transport::Tcp))),
        };
        client.is_dedicated = true;
        Lease {
            client,
            pool: self.clone(),
            revision,
            _permit: permit.expect("nothing closes the semaphore"),
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(u64, Arc<Shared>)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Lease {
    /// Keeps the connection for the next caller, unless this one changed it or kept a handle to it.
    pub fn give_back(self) {
        let shared = self.client.shared;
        let is_unchanged = shared.channel.revision() == 0 && !shared.channel.is_in_transaction();
        let mut idle = self.pool.idle();
        if is_unchanged && Arc::strong_count(&shared) == 1 && idle.len() < IDLE_CONNECTIONS {
            idle.push((self.revision, shared));
        }
    }
}
