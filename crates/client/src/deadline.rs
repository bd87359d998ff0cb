//! Time limits that can say whether the request went out.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU8, Ordering::Relaxed},
    },
    time::Duration,
};

use crate::{Error, Result};

const WAITING: u8 = 0;
const SENT: u8 = 1;
const WITHDRAWN: u8 = 2;

/// Settles the race between a connection that is about to send and a caller whose time is up.
#[derive(Clone, Default)]
pub(crate) struct Ticket(Arc<AtomicU8>);

impl Ticket {
    /// Whether the request may be sent. If so, it can no longer be withdrawn.
    pub fn claim(&self) -> bool {
        self.0.compare_exchange(WAITING, SENT, Relaxed, Relaxed) != Err(WITHDRAWN)
    }

    /// The error of a request that has run out of time.
    pub fn expire(&self, limit: Duration) -> Error {
        match self
            .0
            .compare_exchange(WAITING, WITHDRAWN, Relaxed, Relaxed)
        {
            Ok(_) => Error::Unsent(limit),
            Err(_) => Error::Timeout(limit),
        }
    }
}

/// Fails with [`Error::Timeout`] if there is a limit and `work` outlasts it.
pub(crate) async fn within<T>(
    limit: Option<Duration>,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    match limit {
        Some(limit) => (tokio::time::timeout(limit, work).await).or(Err(Error::Timeout(limit)))?,
        None => work.await,
    }
}
