//! Timing commands without reading the clock for each.
//!
//! Anything long yields, and a worker reads the clock whenever a task starts to run. So a command that
//! has not yielded was fast, and one that has began within a slice of a known time. The fast ones are
//! only counted, and share what is left of the connection's time when their replies go out.

use std::time::Duration;

use hither_commands::{COMMAND_COUNT, Error, Flags, Group, Route, ServerCommand, Spec};
use hither_resp::Args;

use super::{member::Member, session::Session};
use crate::{
    executor::Task,
    monitor::{Event, Fault, SlowEntry},
    tenants::Role,
};

/// Under a lower threshold, a command that never yields could count as slow.
const COARSE_THRESHOLD_US: i64 = 1000;

pub(super) struct Stopwatch {
    /// Whether every command is timed by itself, which keeps it off the fastest path.
    pub times_all: bool,
    /// The commands that are counted and not booked, by their indexes in the table.
    counted: Vec<u16>,
    counts: [u32; COMMAND_COUNT],
    /// Those that are booked, and whose replies have yet to go out.
    unanswered: u64,
    /// How much of the task's time has been booked.
    booked_ns: u64,
    /// When the unanswered commands arrived, or else when the last replies were ready.
    since_ns: u64,
}

impl Stopwatch {
    pub fn new(task: &Task) -> Self {
        Self {
            times_all: false,
            counted: Vec::new(),
            counts: [0; COMMAND_COUNT],
            unanswered: 0,
            booked_ns: task.run_ns(),
            since_ns: task.started_ns(),
        }
    }

    #[inline(always)]
    pub fn count(&mut self, spec: &Spec, more: u32) {
        let count = &mut self.counts[spec.index];
        if *count == 0 && more > 0 {
            self.counted.push(spec.index as u16);
        }
        *count = count.saturating_add(more);
    }

    #[inline]
    fn has_unanswered(&self) -> bool {
        !self.counted.is_empty() || self.unanswered > 0
    }

    /// Notes when the input came that is about to be run.
    #[inline]
    pub fn note_arrival(&mut self, arrival_ns: u64) {
        if !self.has_unanswered() {
            self.since_ns = self.since_ns.max(arrival_ns);
        }
    }
}

/// The start of one command, by the workers' clock and in its task's own time.
#[derive(Clone, Copy)]
pub(super) struct Lap {
    wall_ns: u64,
    work_ns: u64,
    is_exact: bool,
}

impl Session {
    #[inline(always)]
    pub(super) fn start_lap(&mut self, spec: &Spec) -> Lap {
        // These are rare, and may be slow without a yield.
        let is_rare = matches!(spec.group, Group::Server | Group::Tenant);
        match &mut self.member {
            Some(member) if is_rare || member.stopwatch.times_all => member.start_exact_lap(),
            _ => Lap {
                wall_ns: self.card.task.started_ns(),
                work_ns: self.card.task.run_ns(),
                is_exact: false,
            },
        }
    }

    /// Answers a command that has run and failed.
    #[cold]
    pub(super) fn fail(&mut self, spec: &Spec, error: &Error) {
        if let Some(member) = &mut self.member {
            member.count_error(Some(spec), Fault::Failed, error);
        }
        error.reply(&mut self.out);
    }

    /// Call this when the replies so far are about to be sent.
    #[inline]
    pub(super) fn note_answered(&mut self) {
        if let Some(member) = &mut self.member {
            member.note_answered();
        }
    }
}

impl Member {
    #[inline(always)]
    pub fn start_batch(&mut self) {
        self.stopwatch.note_arrival(self.card.task.arrival_ns());
        self.read_threshold();
    }

    #[inline(always)]
    fn read_threshold(&mut self) {
        let threshold_us = self.shared.settings.slowlog_log_slower_than.get();
        self.stopwatch.times_all = (0..COARSE_THRESHOLD_US).contains(&threshold_us);
    }

    #[inline(always)]
    pub fn end_lap(&mut self, lap: Lap, spec: &Spec, args: Args<'_>) {
        match lap.is_exact || self.card.task.run_ns() != lap.work_ns {
            true => self.book_lap(lap, spec, args),
            false => self.stopwatch.count(spec, 1),
        }
    }

    #[inline]
    pub fn note_answered(&mut self) {
        if self.stopwatch.has_unanswered() {
            self.book(self.now(), true);
        }
    }

    #[cold]
    pub fn count_error(&mut self, spec: Option<&Spec>, fault: Fault, error: &Error) {
        self.tally.errors += 1;
        let commands = &self.seat.tenant.monitor.commands;
        commands.lock().count_error(spec, fault, &error.text());
    }

    #[cold]
    pub fn note_event(&self, event: Event, time: Duration) {
        let threshold_ms = self.shared.settings.latency_monitor_threshold.get();
        if threshold_ms > 0 {
            (self.seat.tenant.monitor.events.lock()).note(event, time, threshold_ms);
        }
    }

    #[inline]
    fn now(&self) -> Lap {
        let task = &self.card.task;
        let wall_ns = task.executor().uptime().as_nanos() as u64;
        Lap {
            wall_ns,
            work_ns: task.run_ns() + wall_ns.saturating_sub(task.started_ns()),
            is_exact: true,
        }
    }

    #[cold]
    fn start_exact_lap(&mut self) -> Lap {
        let lap = self.now();
        // So `INFO` counts the commands before it in the same batch.
        self.book(lap, false);
        lap
    }

    /// Shares the time up to `now` among the commands that are counted.
    fn book(&mut self, now: Lap, are_answered: bool) {
        let watch = &mut self.stopwatch;
        let count_of = |&index: &u16| u64::from(watch.counts[usize::from(index)]);
        let count: u64 = watch.counted.iter().map(count_of).sum();
        let each_ns = now.work_ns.saturating_sub(watch.booked_ns) / count.max(1);
        (watch.booked_ns, watch.unanswered) = (now.work_ns, watch.unanswered + count);
        let mut commands = self.seat.tenant.monitor.commands.lock();
        for index in watch.counted.drain(..).map(usize::from) {
            let count = std::mem::take(&mut watch.counts[index]);
            commands.of(index).times.add(each_ns, count.into());
        }
        if are_answered {
            let since_ns = std::mem::replace(&mut watch.since_ns, now.wall_ns);
            let latency_ns = now.wall_ns.saturating_sub(since_ns);
            (commands.latency).add(latency_ns, std::mem::take(&mut watch.unanswered));
        }
    }

    #[inline(never)]
    fn book_lap(&mut self, lap: Lap, spec: &Spec, args: Args<'_>) {
        let (now, watch) = (self.now(), &mut self.stopwatch);
        let own_ns = now.work_ns.saturating_sub(lap.work_ns.max(watch.booked_ns));
        watch.booked_ns += own_ns;
        let monitor = &self.seat.tenant.monitor;
        monitor.commands.lock().of(spec.index).times.add(own_ns, 1);
        // Sleeping as the client asked, or after a wrong password, is not slowness.
        let sleeps = spec.flags.intersects(Flags::BLOCKS | Flags::NO_AUTH)
            || spec.route == Route::Server(ServerCommand::WaitKey);
        let mut time_ns = now.wall_ns.saturating_sub(lap.wall_ns);
        if sleeps {
            watch.since_ns = (watch.since_ns + time_ns.saturating_sub(own_ns)).min(now.wall_ns);
            time_ns = own_ns;
        }
        watch.unanswered += 1;
        self.note_duration(spec, args, Duration::from_nanos(time_ns));
        self.read_threshold();
    }

    fn note_duration(&self, spec: &Spec, args: Args<'_>, time: Duration) {
        let settings = &self.shared.settings;
        let time_us = time.as_micros() as u64;
        if u64::try_from(settings.slowlog_log_slower_than.get()).is_ok_and(|it| time_us >= it) {
            let client = (
                &*self.card.ends.peer,
                &*self.card.details.lock().name.clone(),
            );
            let mut entry = SlowEntry::new(spec, args, time_us, client);
            entry.names_tenants =
                self.role == Role::Operator && matches!(spec.group, Group::Tenant);
            let most_entries = settings.slowlog_max_len.get() as usize;
            (self.seat.tenant.monitor.slow_log.lock()).add(entry, most_entries);
        }
        match spec.flags.contains(Flags::FAST) {
            true => self.note_event(Event::FastCommand, time),
            false => self.note_event(Event::Command, time),
        }
    }
}
