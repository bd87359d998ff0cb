//! Where to attach, and as whom.

use std::{fmt, path::PathBuf};

use crate::{Error, Result, Store};

/// Where to attach, and as whom.
#[derive(Clone)]
pub struct Options {
    pub(crate) socket: PathBuf,
    pub(crate) login: Option<(String, String)>,
    pub(crate) keyspace: usize,
}

impl Options {
    /// The server whose Unix socket is at `socket`, without a login, in keyspace 0.
    pub fn new(socket: impl Into<PathBuf>) -> Self {
        Self {
            socket: socket.into(),
            login: None,
            keyspace: 0,
        }
    }

    /// Logs in as a tenant, as `tenant/login`, or as `default`.
    #[must_use]
    pub fn login(self, user: impl Into<String>, password: impl Into<String>) -> Self {
        Self {
            login: Some((user.into(), password.into())),
            ..self
        }
    }

    /// Works in this numbered keyspace, as after `SELECT`.
    #[must_use]
    pub fn keyspace(self, keyspace: usize) -> Self {
        Self { keyspace, ..self }
    }

    /// Attaches.
    pub fn attach(&self) -> Result<Store> {
        if self.keyspace >= hither_store::KEYSPACES {
            let most = hither_store::KEYSPACES - 1;
            return Err(Error::Invalid(format!(
                "keyspaces are numbered from 0 to {most}"
            )));
        }
        Store::new(self.clone())
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Options")
            .field("socket", &self.socket)
            .field("user", &self.login.as_ref().map(|(user, _)| user))
            .field("keyspace", &self.keyspace)
            .finish()
    }
}
