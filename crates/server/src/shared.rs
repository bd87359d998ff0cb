//! What every connection can reach.

use std::{net::SocketAddr, sync::Arc};

use crate::{
    Settings,
    capacity::Capacity,
    executor::{Background, Executor, Share},
    net::TlsAcceptor,
    tenants::Tenants,
};

pub(crate) struct Shared {
    pub settings: Settings,
    /// Where it listens, with the port that the kernel chose if the setting was 0.
    pub address: SocketAddr,
    pub tls_address: Option<SocketAddr>,
    pub tls: Option<TlsAcceptor>,
    /// Whether the operator has a password, without which there are no other logins.
    pub has_password: bool,
    /// Tells this run of the server from any other.
    pub run_id: String,
    pub executor: Arc<Executor>,
    /// Who pays for the time of connections that have not logged in.
    pub anonymous: Arc<Share>,
    /// Where large things are freed.
    pub disposer: Background,
    pub tenants: Tenants,
    pub datagrams: Option<Arc<crate::datagrams::Datagrams>>,
    /// What tells attached clients that the server lives, if it has a Unix socket.
    pub lifeline: Option<std::os::fd::OwnedFd>,
    pub capacity: Arc<Capacity>,
}
