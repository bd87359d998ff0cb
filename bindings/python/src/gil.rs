//! When the GIL is given up: for waits and large copies, and not for anything short, since a thread
//! that gives it up may wait 5 ms to get it back.

use std::{cell::Cell, time::Duration};

use pyo3::prelude::*;

/// A copy of this size takes about 10 µs.
pub const LARGE_BYTES: usize = 256 * hither_limits::KIB;
/// How often a wait looks for Ctrl-C.
pub const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

thread_local! {
    /// The stable ABI cannot tell, so every release in this crate goes through [`release`].
    static IS_RELEASED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` on this thread, without the GIL.
pub fn release<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> T {
    struct Restore;
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_RELEASED.set(false);
        }
    }
    py.detach(|| {
        IS_RELEASED.set(true);
        let _restore = Restore;
        work()
    })
}

/// Runs `work`, which copies `bytes`.
#[inline]
pub fn copying<T: Send>(py: Python<'_>, bytes: usize, work: impl FnOnce() -> T + Send) -> T {
    if bytes < LARGE_BYTES {
        work()
    } else {
        release(py, work)
    }
}

/// For [`hither_local::waiting::set_around_waits`].
pub fn around_wait(wait: &mut (dyn FnMut() + Send)) {
    if IS_RELEASED.get() {
        return wait();
    }
    // SAFETY: a process that has made a handle is no `hither` command, so only this crate calls the
    // store, always from a call or a destructor that Python made, and it has not released the GIL.
    release(unsafe { Python::assume_attached() }, wait);
}
