//! The datagram transport: packets made by hand and the client on loopback, and both back ends on
//! private networks that lose packets.

mod client;
mod fairness;
mod fixtures;
mod loss;
mod starting;
mod tokens;
mod wire;
mod xdp;
