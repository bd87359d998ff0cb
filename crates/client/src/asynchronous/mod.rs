//! The async client. The blocking one is a thin layer over it.

mod commands;
mod pool;
mod side;
mod subscription;
mod transaction;

use std::{fmt, sync::Arc, time::Duration};

use pool::Pool;
use side::Side;
pub use subscription::{AsyncSubscription, Message};
pub use transaction::AsyncWatch;

use crate::{
    Error, Options, Pipeline, Placement, Result, Value, channel::Channel, deadline::Ticket,
    placement::Engine, transport::Parts,
};

/// A client for async code. Clones are cheap and share one connection.
///
/// Requests that are made at the same time go out together, so many tasks get the speed of a
/// pipeline without building one. Any of its futures may be dropped at any time: a request that has
/// not gone out by then never does, and the reply to one that has is discarded.
#[derive(Clone)]
pub struct AsyncClient {
    shared: Arc<Shared>,
    placement: Placement,
    ships_reads: bool,
    request_timeout: Option<Duration>,
    /// Whether any command goes on the one connection, even if it blocks or changes it.
    pub(crate) is_dedicated: bool,
    /// Present in the copy of a handle that serves one request with a time limit.
    ticket: Option<Ticket>,
}

struct Shared {
    channel: Channel,
    side: Side,
    pool: Arc<Pool>,
    engine: Arc<Engine>,
}

impl AsyncClient {
    /// Connects to a URL of a form that [`Options::from_url`] reads.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::open(&Options::from_url(url)?).await
    }

    pub(crate) async fn open(options: &Options) -> Result<Self> {
        let shared = Shared {
            channel: Channel::open(options.clone()).await?,
            side: Side::default(),
            pool: Pool::new(options.extra_connections),
            engine: Arc::default(),
        };
        Ok(Self {
            shared: Arc::new(shared),
            placement: options.placement,
            ships_reads: options.ships_reads,
            request_timeout: options.request_timeout,
            is_dedicated: false,
            ticket: None,
        })
    }

    /// A clone whose calls run where `placement` says.
    pub fn with_placement(&self, placement: Placement) -> Self {
        Self {
            placement,
            ..self.clone()
        }
    }

    /// Where the calls of this client and its clones have run.
    pub fn placement_counts(&self) -> crate::PlacementCounts {
        self.shared.engine.counts()
    }

    /// A clone with another [`Options::request_timeout`].
    pub fn with_request_timeout(&self, timeout: impl Into<Option<Duration>>) -> Self {
        Self {
            request_timeout: timeout.into(),
            ..self.clone()
        }
    }

    /// A client with a new connection of its own, which also takes the commands that change a
    /// connection, such as `SELECT`, `AUTH`, `WATCH` and a lone `MULTI`.
    pub async fn dedicated(&self) -> Result<Self> {
        let mut client = self.on(Channel::open(self.options()).await?);
        client.is_dedicated = true;
        Ok(client)
    }

    /// The same client with a connection that its first request will make.
    pub(crate) fn detached(&self) -> Self {
        self.on(Channel::lazy(self.options()))
    }

    fn on(&self, channel: Channel) -> Self {
        let shared = Shared {
            side: Side::default(),
            pool: Pool::new(channel.options().extra_connections),
            channel,
            engine: self.shared.engine.clone(),
        };
        Self {
            shared: Arc::new(shared),
            ..self.clone()
        }
    }

    pub(crate) fn options(&self) -> Options {
        self.shared.channel.options()
    }

    pub(crate) fn is_in_transaction(&self) -> bool {
        self.shared.channel.is_in_transaction()
    }

    pub(crate) async fn into_parts(self) -> Option<Parts> {
        Arc::into_inner(self.shared)?.channel.into_parts().await
    }

    /// One reply for each command, within the time limit.
    pub(crate) async fn exchange(&self, commands: Pipeline) -> Result<Vec<Value>> {
        commands.check()?;
        match self.request_timeout {
            _ if commands.is_empty() => Ok(Vec::new()),
            None => self.route(commands).await,
            // Boxed, so that the future of a request without a limit stays small.
            Some(_) => {
                Box::pin(self.limited(|client| async move { client.route(commands).await })).await
            }
        }
    }

    async fn route(&self, commands: Pipeline) -> Result<Vec<Value>> {
        if !self.is_dedicated && commands.changes_connection() {
            return Err(Error::Misuse(
                "this command would change a connection that others share; use the options, `transaction`, `watch` or `dedicated`",
            ));
        }
        if !self.is_dedicated && commands.blocks {
            return Box::pin(self.exchange_aside(commands)).await;
        }
        (self.shared.channel.exchange(commands, self.ticket.clone())).await
    }

    async fn exchange_aside(&self, commands: Pipeline) -> Result<Vec<Value>> {
        let lease = self.shared.pool.lease(self).await;
        let channel = &lease.client.shared.channel;
        let replies = channel.exchange(commands, self.ticket.clone()).await?;
        lease.give_back();
        Ok(replies)
    }

    /// Runs `work` on a copy of this handle, all of whose requests share one time limit.
    async fn limited<T, Work>(&self, work: impl FnOnce(Self) -> Work) -> Result<T>
    where
        Work: Future<Output = Result<T>>,
    {
        let mut client = self.clone();
        let Some(limit) = client.request_timeout.take() else {
            return work(client).await;
        };
        let ticket = client.ticket.insert(Ticket::default()).clone();
        let outcome = tokio::time::timeout(limit, work(client)).await;
        outcome.unwrap_or_else(|_| Err(ticket.expire(limit)))
    }
}

impl fmt::Debug for AsyncClient {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("AsyncClient"))
            .field("options", &self.options())
            .finish_non_exhaustive()
    }
}
