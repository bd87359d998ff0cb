//! Where to connect, as whom, and how long to wait.

use std::{fmt, path::PathBuf, time::Duration};

use tokio::sync::Semaphore;

use crate::{AsyncClient, Client, Placement, Protocol, Result, Transport, transport::TrustCache};

/// Adding `Duration::MAX` to the present would overflow.
const LONGEST_WAIT: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

/// Where a server listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Address {
    Tcp { host: String, port: u16, tls: bool },
    Unix(PathBuf),
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp { host, port, .. } if host.contains(':') => {
                write!(formatter, "[{host}]:{port}")
            }
            Self::Tcp { host, port, .. } => write!(formatter, "{host}:{port}"),
            Self::Unix(path) => path.display().fmt(formatter),
        }
    }
}

/// The settings of a connection: those of a URL, changed by the methods below.
///
/// ```no_run
/// # use std::time::Duration;
/// let client = hither_client::Options::from_url("rediss://store.example:6380/2")?
///     .user("shop")
///     .password("secret")
///     .ca_file("ca.pem")
///     .timeout(Duration::from_secs(2))
///     .connect()?;
/// # Ok::<(), hither_client::Error>(())
/// ```
#[derive(Clone)]
pub struct Options {
    pub(crate) address: Address,
    pub(crate) user: Option<String>,
    pub(crate) password: Option<String>,
    pub(crate) database: u32,
    pub(crate) protocol: Protocol,
    pub(crate) ca_file: Option<PathBuf>,
    pub(crate) trust: TrustCache,
    pub(crate) name: Option<String>,
    pub(crate) placement: Placement,
    pub(crate) ships_reads: bool,
    pub(crate) transport: Transport,
    pub(crate) interface: Option<String>,
    pub(crate) busy_poll: Duration,
    pub(crate) connect_timeout: Duration,
    pub(crate) timeout: Option<Duration>,
    pub(crate) request_timeout: Option<Duration>,
    pub(crate) reconnects: bool,
    pub(crate) queue_length: usize,
    pub(crate) extra_connections: usize,
}

impl Options {
    /// Reads `redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]`, the same with `rediss://` for TLS,
    /// or `unix://[[USER]:PASSWORD@]/PATH`.
    ///
    /// Any of them takes the parameters `db`, `protocol` (2 or 3), `user`, `password`, `ca`,
    /// `name`, `placement`, `transport`, `interface` and `busy_poll_us`.
    pub fn from_url(url: &str) -> Result<Self> {
        crate::url::parse(url)
    }

    pub(crate) fn new(address: Address) -> Self {
        Self {
            address,
            user: None,
            password: None,
            database: 0,
            protocol: Protocol::Resp3,
            ca_file: None,
            trust: TrustCache::default(),
            name: None,
            placement: Placement::default(),
            ships_reads: true,
            transport: Transport::default(),
            interface: None,
            busy_poll: Duration::ZERO,
            connect_timeout: Duration::from_secs(10),
            timeout: Some(Duration::from_secs(60)),
            request_timeout: None,
            reconnects: true,
            queue_length: 4096,
            extra_connections: 256,
        }
    }

    /// Logs in as this tenant, or as `tenant/login`. The default is `default`, the operator.
    pub fn user(mut self, user: impl Into<String>) -> Self {
        self.user = Some(user.into());
        self
    }

    /// Logs in with this password.
    pub fn password(mut self, password: impl Into<String>) -> Self {
        self.password = Some(password.into());
        self
    }

    /// Whether the URL or [`Self::password`] gave a password.
    pub fn has_password(&self) -> bool {
        self.password.is_some()
    }

    /// Selects this keyspace. The default is 0.
    pub fn database(mut self, database: u32) -> Self {
        self.database = database;
        self
    }

    /// Speaks this version of the protocol. The default is RESP3.
    pub fn protocol(mut self, protocol: Protocol) -> Self {
        self.protocol = protocol;
        self
    }

    /// Trusts only the certificates in this PEM file, and not those of the system.
    pub fn ca_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.ca_file = Some(path.into());
        self.trust = TrustCache::default();
        self
    }

    /// Names each connection, for `CLIENT LIST`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Where `fcall` and `fcall_ro` run. The default is [`Placement::Adaptive`].
    pub fn placement(mut self, placement: Placement) -> Self {
        self.placement = placement;
        self
    }

    /// Whether a call that is handed back brings the values that the server has read for it, which
    /// saves fetching them. The default is yes.
    pub fn ships_reads(mut self, ships_reads: bool) -> Self {
        self.ships_reads = ships_reads;
        self
    }

    /// How requests travel. The default is [`Transport::Tcp`].
    pub fn transport(mut self, transport: Transport) -> Self {
        self.transport = transport;
        self
    }

    /// The network interface that leads to the server, for [`Transport::Xdp`].
    pub fn interface(mut self, name: impl Into<String>) -> Self {
        self.interface = Some(name.into());
        self
    }

    /// How long to poll for a reply before sleeping, on any transport. It trades CPU time for
    /// latency. The default is not at all.
    pub fn busy_poll(mut self, time: Duration) -> Self {
        self.busy_poll = time;
        self
    }

    /// How long to wait for a connection, for its TLS handshake, and for a lost server to come
    /// back. The default is 10 s.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.connect_timeout = timeout.min(LONGEST_WAIT);
        self
    }

    /// How long the server may stay silent while a reply is due, before the connection counts as
    /// lost. Blocking commands are exempt. The default is 60 s; `None` is for ever.
    pub fn timeout(mut self, timeout: impl Into<Option<Duration>>) -> Self {
        self.timeout = timeout.into().map(|timeout| timeout.min(LONGEST_WAIT));
        self
    }

    /// How long one command, pipeline or call may take in all, waiting for a connection included.
    /// It fails only that request. The default is `None`, for ever.
    pub fn request_timeout(mut self, timeout: impl Into<Option<Duration>>) -> Self {
        self.request_timeout = timeout.into();
        self
    }

    /// Whether a lost connection is replaced by itself, which is the default. If not, every later
    /// request fails with [`Error::Closed`](crate::Error::Closed).
    pub fn auto_reconnect(mut self, reconnects: bool) -> Self {
        self.reconnects = reconnects;
        self
    }

    /// How many requests may await their replies on one connection. As many again are queued, and
    /// further callers wait their turn. A pipeline counts as one. The default is 4,096.
    pub fn queue_length(mut self, requests: usize) -> Self {
        self.queue_length = requests.clamp(1, Semaphore::MAX_PERMITS);
        self
    }

    /// How many connections a client and its clones may use at once for blocking commands and
    /// `watch`. Further callers wait their turn. The default is 256.
    pub fn extra_connections(mut self, connections: usize) -> Self {
        self.extra_connections = connections.clamp(1, Semaphore::MAX_PERMITS);
        self
    }

    /// Connects, logs in and selects the keyspace.
    pub fn connect(&self) -> Result<Client> {
        Client::open(self)
    }

    /// The same for async code. It needs a Tokio runtime with its I/O and time drivers enabled.
    pub async fn connect_async(&self) -> Result<AsyncClient> {
        AsyncClient::open(self).await
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("Options"))
            .field("address", &self.address)
            .field("user", &self.user)
            .field("database", &self.database)
            .field("protocol", &self.protocol)
            .field("placement", &self.placement)
            .field("transport", &self.transport)
            .finish_non_exhaustive()
    }
}
