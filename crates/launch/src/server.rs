//! A running server.

use std::{io, net::SocketAddr, process::ExitStatus};

use hither_client::{Client, Options, Placement};

use crate::{Http, launch::address_after, process::Process};

/// A server that listens. Dropping this kills it.
#[derive(Debug)]
pub struct Server {
    pub(crate) process: Process,
    pub(crate) address: SocketAddr,
    pub(crate) tls_address: Option<SocketAddr>,
    pub(crate) ready_line: String,
    pub(crate) password: Option<String>,
}

impl Server {
    /// Where it listens for plain TCP.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Where Hither listens for TLS, if it does.
    pub fn tls_address(&self) -> Option<SocketAddr> {
        self.tls_address
    }

    /// A client of its metrics port, if it has one, with the operator's login.
    pub fn http(&self) -> Option<Http> {
        let http = Http::new(address_after(&self.ready_line, "://")?);
        Some((self.password.iter()).fold(http, |http, password| http.login("default", password)))
    }

    /// Its URL, without a login.
    pub fn url(&self) -> String {
        format!("redis://{}", self.address)
    }

    /// The options that log in as the operator. They hide nothing that the server does: a
    /// connection that it closes stays closed, and calls run on it.
    pub fn options(&self) -> Options {
        let options = Options::from_url(&self.url()).expect("an address makes a valid URL");
        let options = options.auto_reconnect(false).placement(Placement::Server);
        self.password.iter().fold(options, Options::password)
    }

    /// A new connection, as the operator.
    pub fn connect(&self) -> hither_client::Result<Client> {
        self.options().connect()
    }

    /// The id of its process.
    pub fn pid(&self) -> u32 {
        self.process.child.id()
    }

    /// The line with which it announced that it listens.
    pub fn ready_line(&self) -> &str {
        &self.ready_line
    }

    /// All that it has written to standard output and standard error.
    pub fn log(&self) -> String {
        self.process.log()
    }

    /// Sends `SIGTERM` and waits for the end. A server that ignores it for a minute is killed.
    pub fn stop(&mut self) -> io::Result<ExitStatus> {
        self.process.terminate()
    }
}
