//! Internal to Hither, with no stable API: a load generator for any Redis-protocol server.
//!
//! A [`Workload`] loads its own data, makes requests and judges their replies. A [`Generator`] sends
//! them as a [`Plan`] says. Every reply is checked, and a run with one bad reply yields no [`Report`].

#![forbid(unsafe_code)]

mod awaited;
mod connection;
mod distribution;
mod driver;
mod error;
mod generator;
pub mod graph;
mod packets;
pub mod placed;
mod plan;
mod poller;
mod reply;
mod report;
mod tenants;
mod tls;
pub mod workloads;

pub use distribution::Distribution;
pub use error::{Error, Faults};
pub use generator::Generator;
pub use plan::{Plan, Until};
pub use reply::Reply;
pub use report::Report;
pub use tenants::Tenants;
pub use workloads::Workload;
