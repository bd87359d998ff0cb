//! Where to connect, as whom, and how long to wait.

use std::{fmt, path::PathBuf, time::Duration};

use crate::{Client, Protocol, Result};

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
    pub(crate) connect_timeout: Duration,
    pub(crate) timeout: Option<Duration>,
}

impl Options {
    /// Reads `redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]`, the same with `rediss://` for TLS,
    /// or `unix://[[USER]:PASSWORD@]/PATH`.
    ///
    /// Any of them takes the parameters `db`, `protocol` (2 or 3), `user`, `password` and `ca`.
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
            connect_timeout: Duration::from_secs(10),
            timeout: Some(Duration::from_secs(60)),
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
        self
    }

    /// How long to wait for a connection, and for each step of a TLS handshake. The default is 10 s.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.connect_timeout = at_least_a_tick(timeout);
        self
    }

    /// How long the server may stay silent while a reply is due. The default is 60 s; `None` is for ever.
    pub fn timeout(mut self, timeout: impl Into<Option<Duration>>) -> Self {
        self.timeout = timeout.into().map(at_least_a_tick);
        self
    }

    /// Connects, logs in and selects the keyspace.
    pub fn connect(&self) -> Result<Client> {
        Client::open(self.clone())
    }
}

/// To a socket, a timeout of zero means none at all.
fn at_least_a_tick(timeout: Duration) -> Duration {
    timeout.max(Duration::from_micros(1))
}

impl fmt::Debug for Options {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("Options"))
            .field("address", &self.address)
            .field("user", &self.user)
            .field("database", &self.database)
            .field("protocol", &self.protocol)
            .finish_non_exhaustive()
    }
}
