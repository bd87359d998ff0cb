//! Internal to Hither, with no stable API: the metrics port, with its health routes, its metrics for
//! Prometheus and its console.
//!
//! It runs on a thread of its own, and sees the server only through [`Source`]. Each module names
//! only those after it: `listener` accepts, `routes` answers, `console` and `metrics` make the
//! answers, `guard`, `meter` and `turns` say who gets one and when, and `seats` bounds the connections.

#![forbid(unsafe_code)]

mod answer;
mod console;
mod guard;
mod histogram;
mod listener;
mod meter;
mod metrics;
mod readings;
mod routes;
mod seats;
mod source;
#[cfg(test)]
mod tests;
mod turns;

pub use histogram::Histogram;
pub use listener::{FILES, Options, serve};
pub use readings::{AttachedClient, Figure, FunctionReading, Kind, Pulse, Reading};
pub use source::{Bill, Condition, Source, Viewer, Watched};
