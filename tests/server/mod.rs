//! The server as operators and tenants meet it: transports, limits, tenants and their shares.

mod backpressure;
mod bad_input;
mod collections;
mod config;
mod descriptors;
mod eviction;
pub mod fixtures;
mod isolation;
mod limits_page;
mod log;
mod logins;
mod memory;
mod oversubscription;
mod pipelines;
mod scheduling;
mod settings;
mod tenants;
mod tls;
mod transports;
mod usage;
