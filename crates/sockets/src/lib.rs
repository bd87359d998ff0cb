//! Internal to Hither, with no stable API: the system calls of the datagram transport.
//!
//! All of its `unsafe` is here, behind a safe interface: AF_XDP's rings, the program that feeds
//! them, and UDP in batches. This crate moves bytes, and knows nothing of what they mean.

#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod batch;
#[allow(unsafe_code)]
mod bpf;
#[allow(unsafe_code)]
mod interface;
#[allow(unsafe_code)]
mod prefetch;
mod program;
#[allow(unsafe_code)]
mod queue;
mod redirect;
#[allow(unsafe_code)]
mod ring;

pub use batch::{BATCH_PACKETS, Outgoing, receive_batch, send_batch};
pub use interface::Interface;
pub use prefetch::prefetch;
pub use queue::{Receiver, Sender};
pub use redirect::Redirect;
