//! What functions have used, in enough detail to bill from.

use std::ops::AddAssign;

use hither_runtime::Usage;

/// The use of one function, or of all of a tenant's. Work counts in every attempt that did it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FunctionUsage {
    /// Calls that ran on the server, however often each was retried.
    pub calls: u64,
    /// Calls that ended in an error.
    pub errors: u64,
    /// Those of the errors in which the server stopped the call at a limit.
    pub kills: u64,
    /// CPU time in the sandbox, in its host calls, and in making its instances.
    pub cpu_ns: u64,
    /// Reads, writes and their bytes.
    pub data: Usage,
    /// Attempts that were handed back to a client.
    pub pushed_back: u64,
    /// Those that the client finished.
    pub on_client: u64,
    /// Those whose commit failed validation.
    pub aborted: u64,
    /// Calls that a client could not finish and sent back.
    pub returned: u64,
}

impl FunctionUsage {
    /// Where calls have run, by the names that reports use.
    pub fn placement_counts(&self) -> [(&'static str, u64); 5] {
        [
            ("on_server", self.calls),
            ("pushed_back", self.pushed_back),
            ("on_client", self.on_client),
            ("aborted", self.aborted),
            ("returned", self.returned),
        ]
    }
}

impl AddAssign<&Self> for FunctionUsage {
    fn add_assign(&mut self, other: &Self) {
        self.calls += other.calls;
        self.errors += other.errors;
        self.kills += other.kills;
        self.cpu_ns += other.cpu_ns;
        self.pushed_back += other.pushed_back;
        self.on_client += other.on_client;
        self.aborted += other.aborted;
        self.returned += other.returned;
        self.data.reads += other.data.reads;
        self.data.writes += other.data.writes;
        self.data.read_bytes += other.data.read_bytes;
        self.data.written_bytes += other.data.written_bytes;
    }
}
