//! The figures that the server hands over. `metrics::families` says what each means.

#![allow(missing_docs, reason = "the metrics' help texts describe the fields")]

use serde::Serialize;

use crate::Histogram;

/// The few figures of a tenant that the console draws, which are cheap to read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pulse {
    pub commands: u64,
    pub cpu_ns: u64,
    pub memory_bytes: u64,
    pub latency: Histogram,
}

/// All figures of a tenant.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    pub pulse: Pulse,
    pub errors: u64,
    pub slow_commands: u64,
    pub hits: u64,
    pub misses: u64,
    pub writes: u64,
    pub conflicts: u64,
    pub received_bytes: u64,
    pub sent_bytes: u64,
    pub logins: u64,
    pub refused_logins: u64,
    pub expired_keys: u64,
    pub evicted_keys: u64,
    pub server_calls: u64,
    pub client_calls: u64,
    pub call_errors: u64,
    pub data_bytes: u64,
    pub memory_limit_bytes: u64,
    /// Nothing while every snapshot of the tenant is taken, or its memory is corrupt.
    pub keys: Option<u64>,
    pub connections: u64,
    pub connection_limit: u64,
    pub blocked_connections: u64,
    pub attached_clients: u64,
    pub pinned_bytes: u64,
    pub is_corrupt: bool,
}

/// What one function has done.
#[derive(Clone, Debug, Default, Serialize)]
pub struct FunctionReading {
    pub name: String,
    pub library: String,
    pub server_calls: u64,
    pub client_calls: u64,
    pub pushed_back: u64,
    pub aborted: u64,
    pub returned: u64,
    pub errors: u64,
    pub kills: u64,
    pub cpu_ns: u64,
    pub reads: u64,
    pub writes: u64,
}

/// A process that has mapped its tenant's memory, and what it holds there.
#[derive(Clone, Debug, Default, Serialize)]
pub struct AttachedClient {
    pub pid: i32,
    pub user: String,
    pub protection: &'static str,
    pub pins: u64,
    pub pinned_bytes: u64,
    pub commits_held_back: u64,
    pub holds_lock: bool,
}

/// Whether a metric only ever grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Counter,
    Gauge,
}

/// One metric about the whole server. Those of one name differ in their label, and come together.
#[derive(Clone, Debug)]
pub struct Figure {
    pub name: &'static str,
    pub kind: Kind,
    pub help: &'static str,
    pub label: Option<(&'static str, String)>,
    pub value: f64,
}
