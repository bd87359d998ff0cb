//! The latest lines that one tenant's functions have logged.
//!
//! Every line gets the next id, also one that is dropped, so a reader sees each loss as a gap. A
//! line is dropped when the tenant logs too fast or has no memory for it, and never fails a call.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use hither_limits::functions::{LOG_BURST_LINES, LOG_BYTES, LOG_LINES_PER_SECOND};
use hither_runtime::{Level, Line, Log};
use hither_store::{Account, Charge};
use parking_lot::Mutex;

const LINE_INTERVAL: Duration = Duration::from_nanos(1_000_000_000 / LOG_LINES_PER_SECOND as u64);
/// A line's own fields, its place in the queue, and what the allocator adds.
const LINE_OVERHEAD_BYTES: usize = 192;

/// One line that was kept.
#[derive(Debug)]
pub struct LogLine {
    /// Its position among all the tenant's lines, from 1.
    pub id: u64,
    /// Milliseconds since 1970.
    pub time_ms: u64,
    /// How much it matters.
    pub level: Level,
    /// The library that wrote it.
    pub library: Box<str>,
    /// The function that wrote it, or none while the library loaded.
    pub function: Option<Box<str>>,
    /// One line of printable text.
    pub message: Box<str>,
}

impl LogLine {
    fn held_bytes(&self) -> usize {
        let function_bytes = self.function.as_deref().map_or(0, str::len);
        LINE_OVERHEAD_BYTES + self.library.len() + function_bytes + self.message.len()
    }
}

/// One tenant's log.
pub struct FunctionLog(Mutex<Lines>);

struct Lines {
    kept: VecDeque<Arc<LogLine>>,
    last_id: u64,
    /// When the lines so far would all have been written, at the steady rate.
    paid_until: Instant,
    charge: Charge,
}

impl FunctionLog {
    pub(super) fn new(account: Arc<Account>) -> Self {
        Self(Mutex::new(Lines {
            kept: VecDeque::new(),
            last_id: 0,
            paid_until: Instant::now(),
            charge: Charge::new(account),
        }))
    }

    /// The id of the latest line, kept or not, and the lines that are kept and come after `id`.
    pub fn after(&self, id: u64) -> (u64, Vec<Arc<LogLine>>) {
        let lines = self.0.lock();
        let start = lines.kept.partition_point(|line| line.id <= id);
        (lines.last_id, lines.kept.range(start..).cloned().collect())
    }

    /// Forgets every line. Ids go on from where they were.
    pub(super) fn clear(&self) {
        let mut lines = self.0.lock();
        lines.kept = VecDeque::new();
        lines.charge.force(0);
    }
}

impl Log for FunctionLog {
    fn write(&self, line: &Line<'_>) {
        let mut lines = self.0.lock();
        lines.last_id += 1;
        if !lines.admits(Instant::now()) {
            return;
        }
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let id = lines.last_id;
        lines.keep(LogLine {
            id,
            time_ms: since_1970.as_millis() as u64,
            level: line.level,
            library: line.library.into(),
            function: line.function.map(Into::into),
            message: line.message().into(),
        });
    }
}

impl Lines {
    fn admits(&mut self, now: Instant) -> bool {
        let paid_until = self.paid_until.max(now) + LINE_INTERVAL;
        let is_within_burst = paid_until <= now + LINE_INTERVAL * LOG_BURST_LINES as u32;
        if is_within_burst {
            self.paid_until = paid_until;
        }
        is_within_burst
    }

    /// Older lines give way, until this one fits both the log and the tenant's quota.
    fn keep(&mut self, line: LogLine) {
        let mut others_bytes = self.charge.bytes();
        loop {
            let bytes = others_bytes + line.held_bytes();
            if bytes <= LOG_BYTES && self.charge.resize(bytes).is_ok() {
                return self.kept.push_back(Arc::new(line));
            }
            match self.kept.pop_front() {
                Some(oldest) => others_bytes -= oldest.held_bytes(),
                None => return self.charge.force(0),
            }
        }
    }
}
