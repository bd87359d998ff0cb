//! Logged-in streams to a server: TCP, TLS and Unix sockets, and the datagrams that go with the
//! first. Nothing here reconnects.

mod choice;
mod connection;
mod login;
#[cfg_attr(not(feature = "datagrams"), path = "packets/absent.rs")]
mod packets;
mod quiet;
mod stream;
mod tls;

pub use choice::Transport;
pub(crate) use connection::Connection;
pub(crate) use stream::Parts;
pub(crate) use tls::TrustCache;
