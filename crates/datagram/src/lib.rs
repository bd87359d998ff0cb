//! Internal to Hither, with no stable API: the datagram transport, for the server and its clients.
//!
//! A [`packet`] carries requests or their replies. A client's [`Flights`] sends each packet until it
//! is answered, and the server's [`Window`] runs each once and in order; neither does any I/O.
//! [`Udp`] and the [`xdp`] module are the two back ends, and a [`Port`] is a client's use of them.
//!
//! `docs/bypass.md` describes the wire.

#![forbid(unsafe_code)]

mod flights;
pub mod frame;
mod grant;
pub mod packet;
mod port;
mod route;
mod udp;
mod window;
pub mod xdp;

pub use flights::{Answer, Flights};
pub use grant::{Grant, Token};
pub use hither_sockets::{BATCH_PACKETS, Interface, Redirect};
pub use port::Port;
pub use route::{Hop, Outbox, Route};
pub use udp::{Udp, UdpBuffer};
pub use window::{Arrival, Window};
