//! A server for one test. If the test fails, the server's log is printed with it.

use std::ops::{Deref, DerefMut};

use super::{BINARY, Client, Launch, Raw};

/// A running server. Its address, log, process id and usage come from [`hither_launch::Server`].
pub struct Server(hither_launch::Server);

impl Server {
    /// The operator's password in [`Self::with_password`].
    pub const PASSWORD: &str = "operator-secret";

    /// `hither serve` with these flags and no password.
    #[track_caller]
    pub fn hither(flags: &[&str]) -> Self {
        Self::start(Launch::hither(BINARY).args(flags))
    }

    /// `hither serve` with these flags and [`Self::PASSWORD`], so that it can have tenants.
    #[track_caller]
    pub fn with_password(flags: &[&str]) -> Self {
        Self::start(Launch::hither(BINARY).args(flags).password(Self::PASSWORD))
    }

    /// `valkey-server` with these flags.
    #[track_caller]
    pub fn valkey(flags: &[&str]) -> Self {
        Self::start(Launch::valkey().args(flags))
    }

    /// Any other server.
    #[track_caller]
    pub fn start(launch: Launch) -> Self {
        match launch.start() {
            Ok(server) => Self(server),
            Err(error) => panic!("{error}"),
        }
    }

    /// A RESP3 client, logged in as the operator.
    #[track_caller]
    pub fn client(&self) -> Client {
        self.connect().unwrap()
    }

    /// A RESP3 client, logged in as `user`.
    #[track_caller]
    pub fn login(&self, user: &str, password: &str) -> Client {
        self.options()
            .user(user)
            .password(password)
            .connect()
            .unwrap()
    }

    /// A socket on which nothing has been sent yet.
    #[track_caller]
    pub fn raw(&self) -> Raw {
        Raw::connect(self.address())
    }

    /// A socket that is logged in as the operator of a server with a password.
    #[track_caller]
    pub fn raw_operator(&self) -> Raw {
        let mut raw = self.raw();
        assert_eq!(raw.call(&["AUTH", Self::PASSWORD]), super::ok());
        raw
    }
}

impl Deref for Server {
    type Target = hither_launch::Server;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Server {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "The log of the server on {}:\n{}",
                self.address(),
                self.log()
            );
        }
    }
}
