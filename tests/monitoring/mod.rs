//! What an operator can see: the slow log, latency, metrics, health and the console.

mod browser;
mod console;
mod exporter;
pub mod fixtures;
mod guards;
mod health;
mod latency;
mod metrics;
mod slow_log;
