//! Storage functions, through a real server.

mod basics;
mod building;
mod concurrency;
pub mod fixtures;
mod javascript;
pub mod languages;
mod libraries;
mod logging;
mod misbehaving;
mod pipelines;
mod sdk;
mod tenants;
mod workflow;
