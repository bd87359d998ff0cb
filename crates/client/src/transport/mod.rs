//! Logged-in streams to a server: TCP, TLS and Unix sockets. Nothing here is shared or reconnects.

mod connection;
mod login;
mod quiet;
mod stream;
mod tls;

pub(crate) use connection::Connection;
pub(crate) use stream::Parts;
pub(crate) use tls::TrustCache;
