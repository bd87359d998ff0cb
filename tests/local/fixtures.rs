//! A server with a Unix socket and one tenant that may attach.

use std::{fmt::Debug, path::PathBuf};

pub use hither_local::{Error, Store};
use tempfile::TempDir;

pub use super::process::Process;
pub use crate::server::fixtures::*;

/// The tenant that every site has.
pub const SHOP: &str = "shop";

pub struct Site {
    pub server: Server,
    directory: TempDir,
}

impl Site {
    pub fn new() -> Self {
        Self::with("MEMORY 64mb")
    }

    /// A site whose tenant has these options.
    pub fn with(options: &str) -> Self {
        let site = Self::without_tenants(Launch::hither(BINARY).password(Server::PASSWORD));
        tenant(&site.server, SHOP, &format!("ATTACH yes {options}"));
        site
    }

    pub fn without_tenants(launch: Launch) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let socket = directory.path().join("socket");
        let flags = ["--memory", "16gb", "--socket", socket.to_str().unwrap()];
        let server = Server::start(launch.args(flags));
        Self { server, directory }
    }

    pub fn socket(&self) -> PathBuf {
        self.directory.path().join("socket")
    }

    pub fn options(&self, user: &str) -> hither_local::Options {
        hither_local::Options::new(self.socket()).login(user, SECRET)
    }

    /// Attaches this process to the tenant.
    #[track_caller]
    pub fn attach(&self) -> Store {
        self.options(SHOP).attach().unwrap()
    }

    /// Another process, attached to the tenant.
    #[track_caller]
    pub fn process(&self) -> Process {
        Process::start(self, SHOP)
    }

    /// The tenant's client over TCP.
    #[track_caller]
    pub fn remote(&self) -> Client {
        self.server.login(SHOP, SECRET)
    }

    /// Runs one of the operator's commands, which must succeed.
    #[track_caller]
    pub fn manage(&self, line: &str) {
        assert_eq!(run(&mut self.server.client(), line), ok());
    }

    /// The line of `INFO attach` about a process.
    pub fn line_about(&self, pid: u32) -> Option<String> {
        let all = text(&mut self.remote(), "INFO attach");
        let line = all.lines().find(|it| it.contains(&format!("pid={pid},")));
        line.map(str::to_owned)
    }

    /// Waits until the server has cleaned up after all but so many clients.
    #[track_caller]
    pub fn await_clients(&self, count: usize) {
        let mut remote = self.remote();
        eventually("the clients are counted", || {
            info(&mut remote, "attached_clients") == count
        });
    }

    pub fn data_bytes(&self) -> usize {
        usage(&mut self.remote(), SHOP, "data_bytes")
    }
}

/// The text of an error that must have happened.
#[track_caller]
pub fn failure(result: hither_local::Result<impl Debug>) -> String {
    result.unwrap_err().to_string()
}

/// The value of a key that must exist, as text.
#[track_caller]
pub fn read(store: &Store, key: &str) -> String {
    String::from_utf8(store.get(key).unwrap().unwrap()).unwrap()
}

/// Empty, inline, around the largest inline value, and apart from the key.
pub const SIZES: [usize; 8] = [0, 1, 100, 4096, 16 * KIB, 16 * KIB + 1, 70_000, 3 * MIB];
