//! What a tenant is allowed.

use hither_limits::connections::{DEFAULT_CONNECTIONS, DEFAULT_CPU_LIMIT_MS, DEFAULT_MEMORY_BYTES};
use hither_store::Eviction;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Quotas {
    pub memory_bytes: usize,
    pub weight: u32,
    /// For one function call, over all its attempts.
    pub cpu_limit_ms: u32,
    pub connections: u32,
    pub attach: bool,
    pub eviction: Eviction,
}

impl Default for Quotas {
    fn default() -> Self {
        Self {
            memory_bytes: DEFAULT_MEMORY_BYTES,
            weight: 1,
            cpu_limit_ms: DEFAULT_CPU_LIMIT_MS,
            connections: DEFAULT_CONNECTIONS,
            attach: false,
            eviction: Eviction::Never,
        }
    }
}

/// Redis's name for a policy.
pub(crate) fn eviction_name(eviction: Eviction) -> &'static str {
    match eviction {
        Eviction::Never => "noeviction",
        Eviction::AllKeys => "allkeys-lru",
        Eviction::Volatile => "volatile-lru",
    }
}
