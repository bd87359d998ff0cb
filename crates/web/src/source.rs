//! All that the metrics port knows of the server. No method may wait.

use std::{io, net::SocketAddr, os::unix::net::UnixStream, sync::Arc, time::Duration};

use crate::{AttachedClient, Figure, FunctionReading, Pulse, Reading};

/// Whether the server should be sent requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// It is reading its directory, and knows no login yet.
    Loading,
    /// It serves reads and writes.
    Ready,
    /// It serves reads only.
    DiskFault,
    /// It is about to end.
    Stopping,
}

/// Counts CPU time that was spent for a tenant. It may be held for long, and may outlast the tenant.
pub type Bill = Arc<dyn Fn(Duration) + Send + Sync>;

/// A login whose password was right.
pub struct Viewer {
    /// Its own tenant.
    pub tenant: Box<dyn Watched>,
    /// The name of its role.
    pub role: &'static str,
    /// Whether it may see every tenant's figures.
    pub is_operator: bool,
    /// Takes the time that its requests cost.
    pub bill: Bill,
}

/// The server.
pub trait Source: Send + Sync {
    /// Whether it should be sent requests.
    fn condition(&self) -> Condition;
    /// How long a worker has been seen to leave a task waiting. Asking is what makes it look.
    fn stall(&self) -> Duration;
    /// Whether the operator has a password, without which there are no other logins.
    fn has_password(&self) -> bool;
    /// Checks a login as `AUTH` does.
    fn log_in(&self, user: &[u8], password: &[u8], peer: SocketAddr) -> Option<Viewer>;
    /// The tenant of this name.
    fn tenant(&self, name: &str) -> Option<Box<dyn Watched>>;
    /// Up to `count` tenants whose names come after `name`, in order.
    fn tenants_after(&self, name: &str, count: usize) -> Vec<Box<dyn Watched>>;
    /// What only the operator may see.
    fn figures(&self) -> Vec<Figure>;
    /// Opens an ordinary connection that has not logged in, for the client at `peer`.
    fn connect(&self, peer: SocketAddr, local: SocketAddr) -> io::Result<UnixStream>;
}

/// One tenant. Holding it delays the end of a tenant that is being dropped, so hold it briefly.
pub trait Watched: Send + Sync {
    /// Its name.
    fn name(&self) -> &str;
    /// Tells it from any other tenant that has had its name.
    fn serial(&self) -> u64;
    /// The figures that the console draws.
    fn pulse(&self) -> Pulse;
    /// All its figures.
    fn reading(&self) -> Reading;
    /// Its functions that have had at least so many calls, and how many functions it has.
    fn functions(&self, least_calls: u64) -> (Vec<FunctionReading>, usize);
    /// Those that have metrics of their own, in the order in which they got them, and how many
    /// others have been called.
    fn labelled_functions(&self) -> (Vec<FunctionReading>, usize);
    /// Its attached clients.
    fn attached(&self) -> Vec<AttachedClient>;
}

/// Whose figures a request is about.
pub(crate) enum Scope {
    Server,
    Tenant(Box<dyn Watched>),
}

impl Scope {
    /// Visits each tenant, in the order of their names, and lets other requests in between.
    pub async fn walk(&self, source: &dyn Source, mut visit: impl FnMut(&dyn Watched) + Send) {
        const PAGE_TENANTS: usize = 128;
        if let Self::Tenant(tenant) = self {
            return visit(&**tenant);
        }
        let mut after = String::new();
        loop {
            let page = source.tenants_after(&after, PAGE_TENANTS);
            page.iter().for_each(|tenant| visit(&**tenant));
            let Some(last) = page.get(PAGE_TENANTS - 1) else {
                return;
            };
            last.name().clone_into(&mut after);
            drop(page);
            tokio::task::yield_now().await;
        }
    }
}
