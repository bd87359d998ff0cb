//! The lines that wait to be written, and the budget of each kind. The lock is never held while
//! a line is formatted or written.

use std::{
    collections::{HashMap, VecDeque},
    io::Write,
    mem,
    time::{Duration, Instant},
};

use hither_limits::operations::{LOG_BURST_LINES, LOG_QUEUE_LINES, LOG_REFILL_MS};
use hither_server::LogFormat;
use parking_lot::{Condvar, Mutex, MutexGuard};
use tracing::{Level, callsite::Identifier};

use super::Line;

const REFILL: Duration = Duration::from_millis(LOG_REFILL_MS);

/// What one place in the code may still log.
struct Budget {
    /// Each line moves this on by [`REFILL`], and it may be a burst ahead of the clock.
    spent_until: Instant,
    left_out: u64,
    example: (Level, String),
}

impl Budget {
    fn new(now: Instant) -> Self {
        Self {
            spent_until: now,
            left_out: 0,
            example: (Level::WARN, String::new()),
        }
    }

    fn spend(&mut self, now: Instant) -> bool {
        let after = self.spent_until.max(now) + REFILL;
        let is_allowed = after <= now + REFILL * LOG_BURST_LINES;
        match is_allowed {
            true => self.spent_until = after,
            false => self.left_out += 1,
        }
        is_allowed
    }
}

#[derive(Default)]
struct State {
    lines: VecDeque<Line>,
    budgets: HashMap<Identifier, Budget>,
    /// The lines that found the queue full.
    overflowed: u64,
    /// When to tell what has been left out, if anything has.
    account_due: Option<Instant>,
    is_writing: bool,
}

impl State {
    /// Queues a line for each count of lines that were left out.
    fn account(&mut self) {
        self.account_due = None;
        for budget in self.budgets.values_mut().filter(|it| it.left_out > 0) {
            let line = Line::new(budget.example.0, "left out lines that came too fast");
            let line = line.with("count", mem::take(&mut budget.left_out));
            self.lines.push_back(line.with("like", &*budget.example.1));
        }
        if self.overflowed > 0 {
            let line = Line::new(Level::WARN, "left out lines while the log was not read");
            (self.lines).push_back(line.with("count", mem::take(&mut self.overflowed)));
        }
    }
}

pub struct Outbox {
    format: LogFormat,
    state: Mutex<State>,
    has_work: Condvar,
    is_drained: Condvar,
}

impl Outbox {
    pub fn new(format: LogFormat) -> Self {
        Self {
            format,
            state: Mutex::default(),
            has_work: Condvar::new(),
            is_drained: Condvar::new(),
        }
    }

    /// Queues a line, or counts it as left out. One without a `kind` has no budget to keep to.
    pub fn offer(&self, kind: Option<Identifier>, line: impl FnOnce() -> Line) {
        let now = Instant::now();
        if let Some(kind) = kind.clone() {
            let mut state = self.state.lock();
            let budget = state.budgets.entry(kind);
            if !budget.or_insert_with(|| Budget::new(now)).spend(now) {
                return self.owe_account(&mut state, now + REFILL);
            }
        }
        let line = line();
        let mut state = self.state.lock();
        if let Some(budget) = kind.and_then(|kind| state.budgets.get_mut(&kind)) {
            budget.example = (line.level, line.message.clone());
        }
        if state.lines.len() >= LOG_QUEUE_LINES {
            state.overflowed += 1;
            state.account_due = Some(now);
            return;
        }
        state.lines.push_back(line);
        self.has_work.notify_one();
    }

    fn owe_account(&self, state: &mut State, due: Instant) {
        if state.account_due.is_none() {
            state.account_due = Some(due);
            self.has_work.notify_one();
        }
    }

    pub fn keep_writing(&self, mut output: impl Write) {
        let mut state = self.state.lock();
        loop {
            if state.account_due.is_some_and(|due| due <= Instant::now()) {
                state.account();
            }
            let lines = mem::take(&mut state.lines);
            state.is_writing = !lines.is_empty();
            if state.is_writing {
                // A write for each line keeps it whole beside other writers to the same pipe.
                let write =
                    |line: Line| drop(output.write_all(line.render(self.format).as_bytes()));
                MutexGuard::unlocked(&mut state, || lines.into_iter().for_each(write));
                continue;
            }
            self.is_drained.notify_all();
            match state.account_due {
                Some(due) => drop(self.has_work.wait_until(&mut state, due)),
                None => self.has_work.wait(&mut state),
            }
        }
    }

    /// Waits until all that was offered has been written or counted, but for no longer than `patience`.
    pub fn flush(&self, patience: Duration) {
        let mut state = self.state.lock();
        state.account();
        self.has_work.notify_one();
        let is_busy = |state: &mut State| state.is_writing || !state.lines.is_empty();
        (self.is_drained).wait_while_for(&mut state, is_busy, patience);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_allows_a_burst_and_then_refills_up_to_another() {
        let start = Instant::now();
        let mut budget = Budget::new(start);
        let mut allowed = |after| (0..1000).filter(|_| budget.spend(start + after)).count() as u32;
        let counts = [0, 0, 3, 100_000].map(|periods| allowed(REFILL * periods));
        assert_eq!(counts, [LOG_BURST_LINES, 0, 3, LOG_BURST_LINES]);
        assert_eq!(budget.left_out, u64::from(4000 - 2 * LOG_BURST_LINES - 3));
    }
}
