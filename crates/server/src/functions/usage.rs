//! What functions have used, in enough detail to bill from.

use std::ops::AddAssign;

use hither_runtime::Usage;

/// The use of one function, or of all of a tenant's. Work counts in every attempt that did it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FunctionUsage {
    /// Calls, however often each was retried.
    pub calls: u64,
    /// Calls that ended in an error.
    pub errors: u64,
    /// Those of the errors in which the server stopped the call at a limit.
    pub kills: u64,
    /// CPU time in the sandbox, in its host calls, and in making its instances.
    pub cpu_ns: u64,
    /// Reads, writes and their bytes.
    pub data: Usage,
}

impl AddAssign<&Self> for FunctionUsage {
    fn add_assign(&mut self, other: &Self) {
        self.calls += other.calls;
        self.errors += other.errors;
        self.kills += other.kills;
        self.cpu_ns += other.cpu_ns;
        self.data.reads += other.data.reads;
        self.data.writes += other.data.writes;
        self.data.read_bytes += other.data.read_bytes;
        self.data.written_bytes += other.data.written_bytes;
    }
}
