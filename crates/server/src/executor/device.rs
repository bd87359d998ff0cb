//! A source of work that belongs to one worker, and not to any task.

use std::os::fd::RawFd;

/// The worker drives it on both sides of each turn, so what it receives is run and answered on one
/// thread, and in batches.
pub(crate) trait Device: Send {
    /// What must wake the worker. One that never sleeps needs none that [`Self::has_input`] covers.
    fn descriptors(&self, may_sleep: bool) -> Vec<RawFd>;

    /// Notes that the descriptor at this position has become readable.
    fn signal(&mut self, position: usize);

    /// Whether there is anything to receive. It makes no system call.
    fn has_input(&self) -> bool;

    /// Whether input can show in [`Self::has_input`] without a signal.
    fn is_in_memory(&self) -> bool;

    /// Takes in a bounded amount, and wakes the tasks that it is for.
    fn receive(&mut self);

    /// Sends what the tasks of this turn have left for it.
    fn flush(&mut self);
}
