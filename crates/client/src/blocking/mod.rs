//! The blocking client: the async one, run on the calling thread.

mod commands;
mod runtime;
mod subscription;
mod transaction;

use std::{fmt, os::fd::OwnedFd, sync::Arc, time::Duration};

use runtime::Runtime;
use socket2::SockRef;
pub use subscription::Subscription;
pub use transaction::Watch;

use crate::{AsyncClient, Error, Options, Pipeline, Placement, Result, Value, transport::Parts};

/// A blocking client. Clones are cheap and share one connection: give one to each thread.
///
/// Any command works. One that changes its connection, such as `SELECT` or `WATCH`, first moves a
/// client that has clones to a connection of its own.
///
/// Its methods panic within async code, which should use [`AsyncClient`].
pub struct Client {
    inner: AsyncClient,
    /// Counts the clients that share the connection.
    sharers: Arc<()>,
    runtime: Runtime,
}

impl Client {
    /// Connects to a URL of a form that [`Options::from_url`] reads.
    pub fn connect(url: &str) -> Result<Self> {
        Self::open(&Options::from_url(url)?)
    }

    pub(crate) fn open(options: &Options) -> Result<Self> {
        let runtime = Runtime::new().map_err(|cause| Error::Connect {
            address: options.address.to_string(),
            cause,
        })?;
        Ok(Self {
            inner: runtime.run(AsyncClient::open(options))?,
            sharers: Arc::default(),
            runtime,
        })
    }

    /// A clone whose calls run where `placement` says.
    pub fn with_placement(&self, placement: Placement) -> Self {
        let mut clone = self.clone();
        clone.inner = clone.inner.with_placement(placement);
        clone
    }

    /// Where the calls of this client and its clones have run.
    pub fn placement_counts(&self) -> crate::PlacementCounts {
        self.inner.placement_counts()
    }

    /// A clone with another [`Options::request_timeout`].
    pub fn with_request_timeout(&self, timeout: impl Into<Option<Duration>>) -> Self {
        let mut clone = self.clone();
        clone.inner = clone.inner.with_request_timeout(timeout);
        clone
    }

    /// Moves this client to a new connection now, with the same login, keyspace and name. Nothing
    /// is sent again, and an open `WATCH` or `MULTI` is gone.
    pub fn reconnect(&mut self) -> Result<()> {
        self.detach();
        self.inner = self.runtime.run(self.inner.dedicated())?;
        Ok(())
    }

    /// Gives up the logged-in socket, in blocking mode, for an event loop of your own. There is
    /// none to give under TLS, after a failure, or while clones share it.
    pub fn into_socket(self) -> Option<OwnedFd> {
        let (socket, tls) = self.into_parts()?;
        tls.is_none().then_some(socket)
    }

    /// The same with the TLS session, for Hither's own load generator. It is not a stable API.
    #[doc(hidden)]
    pub fn into_parts(self) -> Option<Parts> {
        let timeout = self.inner.options().timeout;
        let (socket, tls) = self.runtime.run(self.inner.into_parts())?;
        SockRef::from(&socket).set_nonblocking(false).ok()?;
        SockRef::from(&socket).set_read_timeout(timeout).ok()?;
        Some((socket, tls))
    }

    fn detach(&mut self) {
        let _entered = self.runtime.enter();
        (self.inner, self.sharers) = (self.inner.detached(), Arc::default());
    }

    /// Runs one operation of the async client. `&mut self` means that no clone can be made meanwhile.
    fn run<T>(&mut self, operation: impl AsyncFnOnce(&AsyncClient) -> T) -> T {
        self.inner.is_dedicated = Arc::strong_count(&self.sharers) == 1;
        self.runtime.run(operation(&self.inner))
    }

    fn exchange(&mut self, commands: Pipeline) -> Result<Vec<Value>> {
        if commands.changes_connection() && Arc::strong_count(&self.sharers) > 1 {
            self.detach();
        }
        let blocks = commands.blocks;
        let replies = self.run(async |client| client.exchange(commands).await);
        if blocks && replies.is_err() {
            // One more turn closes the connection, where a pop would otherwise go on waiting.
            self.runtime.run(async {});
        }
        replies
    }
}

impl Clone for Client {
    /// While a `WATCH` or a `MULTI` is open, the clone gets a connection of its own.
    fn clone(&self) -> Self {
        let mut clone = Self {
            inner: self.inner.clone(),
            sharers: self.sharers.clone(),
            runtime: self.runtime.clone(),
        };
        if self.inner.is_dedicated && self.inner.is_in_transaction() {
            clone.detach();
        }
        clone
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("Client"))
            .field("options", &self.inner.options())
            .finish_non_exhaustive()
    }
}
