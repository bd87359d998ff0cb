//! The moments in which a short operation has to wait for somebody else.
//!
//! An interpreter keeps its global lock through a short operation, since giving it up costs more than
//! the operation. But whoever is waited for may be one of its own threads, which needs that lock.

use std::sync::OnceLock;

/// Runs the wait that it is given, once and on this thread.
pub type AroundWaits = fn(&mut (dyn FnMut() + Send));

static AROUND: OnceLock<AroundWaits> = OnceLock::new();

/// Has each wait for the writer lock, the gate or the server go through `around`, which must not run
/// the application's code. For Hither's own bindings; only the first call counts.
pub fn set_around_waits(around: AroundWaits) {
    let _ = AROUND.set(around);
}

#[cold]
pub(crate) fn wait<T: Send>(mut work: impl FnMut() -> T + Send) -> T {
    let mut result = None;
    if let Some(around) = AROUND.get() {
        around(&mut || result = Some(work()));
    }
    result.unwrap_or_else(work)
}
