//! Tests of the `hither` binary from the outside, linked into one program to keep builds short.

mod client;
mod conformance;
mod consistency;
mod datagrams;
mod durability;
mod functions;
mod libraries;
mod local;
mod monitoring;
mod placement;
mod server;
mod soak;
mod support;
mod tools;
mod waits;
