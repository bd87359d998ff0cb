//! Keeps a core from halting. On a virtual machine, waking a halted core can take milliseconds, which
//! would swell a quiet server's latency and flatter any comparison with a busy one.

use std::{
    io,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use anyhow::{Result, anyhow};

/// Runs `work` while a thread that gives way to every other spins on `core`.
pub fn while_awake<T>(core: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
    /// Ends the spinning, also if `work` panics.
    struct Done<'a>(&'a AtomicBool);
    impl Drop for Done<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        let spinner = scope.spawn(|| -> Result<()> {
            crate::rig::pin(&[core])?;
            give_way()?;
            while !is_done.load(Ordering::Relaxed) {
                // With `spin_loop`'s pause instruction a hypervisor may take the core away.
                thread::yield_now();
            }
            Ok(())
        });
        let done = Done(&is_done);
        let outcome = work();
        drop(done);
        spinner
            .join()
            .map_err(|_| anyhow!("the spinner panicked"))??;
        outcome
    })
}

/// Any other thread that wakes preempts one of `SCHED_IDLE` at once, which a nice level does not promise.
fn give_way() -> io::Result<()> {
    let parameters = libc::sched_param { sched_priority: 0 };
    // SAFETY: the pointer is to a live `sched_param`, which the call only reads.
    match unsafe { libc::sched_setscheduler(0, libc::SCHED_IDLE, &parameters) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
