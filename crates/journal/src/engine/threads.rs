//! When each step is taken. All four threads sleep while nothing is written.

use std::{
    io,
    sync::{Arc, atomic::Ordering::SeqCst},
    thread,
    time::{Duration, Instant},
};

use hither_store::Clock;

use super::{Journal, Policy, copying::RETRY_PAUSE};

/// Commits that nobody waits for are left this long, so that many share a write.
const COPY_PERIOD: Duration = Duration::from_millis(2);
/// Starting early leaves a slow sync time to end before writers have to wait for it.
const SYNC_AFTER: Duration = Duration::from_millis(250);
const WATCH_PERIOD: Duration = Duration::from_millis(10);
const SNAPSHOT_RETRY: Duration = Duration::from_secs(10);
/// A snapshot that nobody waits for rests this many times as long as it works, up to a limit that
/// keeps a slow disk from slowing it further.
const SNAPSHOT_RESTS: u32 = 2;
const LONGEST_REST: Duration = Duration::from_millis(2);

impl Journal {
    /// Starts its threads, which end with the process.
    pub fn start(self: &Arc<Self>) -> io::Result<()> {
        self.has_threads.store(true, SeqCst);
        let spawn = |name: &str, work: fn(&Arc<Self>)| {
            let journal = self.clone();
            let run = move || {
                // Replies would go on saying that writes are safe, with nobody left to save them.
                let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&journal)));
                std::process::abort()
            };
            thread::Builder::new()
                .name(name.to_owned())
                .spawn(run)
                .map(drop::<thread::JoinHandle<()>>)
        };
        spawn("journal", Self::keep_copying)?;
        spawn("journal-watch", Self::keep_watch)?;
        spawn("snapshot", Self::keep_snapshotting)?;
        match self.policy() {
            Policy::Always => Ok(()),
            _ => spawn("journal-sync", Self::keep_syncing),
        }
    }

    fn keep_copying(self: &Arc<Self>) {
        loop {
            self.await_commits();
            let copied = self.copy();
            // Those who wait need no third thread between their commit and its sync.
            if self.policy() == Policy::Always {
                let _ = self.sync();
            }
            self.relent();
            if self.is_snapshot_due() {
                let _state = self.snapshots.state.lock();
                self.snapshots.wanted.notify_one();
            }
            match copied {
                Ok(is_behind) => self.agenda.lock().is_urgent |= is_behind,
                Err(_) => {
                    thread::sleep(RETRY_PAUSE);
                    self.agenda.lock().is_urgent = true;
                }
            }
        }
    }

    fn await_commits(&self) {
        let mut agenda = self.agenda.lock();
        if agenda.active.is_empty() {
            parking_lot::MutexGuard::unlocked(&mut agenda, || self.log.attest());
        }
        (self.to_copy).wait_while(&mut agenda, |it| it.active.is_empty() && !it.is_urgent);
        (self.to_copy).wait_while_for(&mut agenda, |it| !it.is_urgent, COPY_PERIOD);
        agenda.is_urgent = false;
    }

    fn keep_syncing(self: &Arc<Self>) {
        loop {
            let mut agenda = self.agenda.lock();
            while !agenda.wants_sync {
                match agenda
                    .unsynced_since
                    .filter(|_| self.policy() == Policy::EverySecond)
                {
                    Some(since) if since.elapsed() >= SYNC_AFTER => break,
                    Some(since) => drop(self.to_sync.wait_until(&mut agenda, since + SYNC_AFTER)),
                    None => self.to_sync.wait(&mut agenda),
                }
            }
            drop(agenda);
            let _ = self.sync();
            self.log.attest();
            self.relent();
        }
    }

    /// The other threads may be stuck in the kernel just when writers need to be told to wait.
    fn keep_watch(self: &Arc<Self>) {
        loop {
            if self.delayed.lock().is_empty() {
                (self.to_watch).wait_while(&mut self.agenda.lock(), |it| it.active.is_empty());
            }
            self.regulate();
            thread::sleep(self.fault().map_or(WATCH_PERIOD, |_| RETRY_PAUSE));
        }
    }

    fn keep_snapshotting(self: &Arc<Self>) {
        let (snapshots, mut failed) = (&self.snapshots, None::<Instant>);
        let mut state = snapshots.state.lock();
        loop {
            let retry = failed
                .map(|it| it + SNAPSHOT_RETRY)
                .filter(|&it| it > Instant::now());
            match retry {
                _ if state.is_requested => {}
                Some(retry) => {
                    snapshots.wanted.wait_until(&mut state, retry);
                    continue;
                }
                None if self.is_snapshot_due() && self.fault().is_none() => {}
                None => {
                    snapshots.wanted.wait(&mut state);
                    continue;
                }
            }
            (state.is_requested, state.is_running) = (false, true);
            let result = parking_lot::MutexGuard::unlocked(&mut state, || self.paced_snapshot());
            failed = result.is_err().then(Instant::now);
            if result.is_ok() {
                state.status.snapshot_seconds = Clock::System.now_ms() / 1000;
                state.status.snapshots += 1;
            }
            (state.status.snapshot_failure, state.is_running) = (result.err(), false);
            snapshots.attempts.raise(snapshots.attempts.level() + 1);
        }
    }

    /// Works in slices that are too short for a worker on the same core to notice much.
    fn paced_snapshot(self: &Arc<Self>) -> Result<(), String> {
        let mut resumed = Instant::now();
        let result = self.make_snapshot(&mut || {
            match self.snapshots.attempts.has_waiters() || self.log_overrun() > 0 {
                true => thread::yield_now(),
                false => thread::sleep((resumed.elapsed() * SNAPSHOT_RESTS).min(LONGEST_REST)),
            }
            resumed = Instant::now();
        });
        self.relent();
        (result.map_err(|error| error.to_string()))
            .inspect_err(|error| tracing::error!("a snapshot has failed: {error}"))
    }
}
