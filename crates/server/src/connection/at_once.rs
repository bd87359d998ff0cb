//! Pipelined `GET`s and plain `SET`s, in a loop that needs no future.
//!
//! A request that fails here, or would have to wait, leaves no trace and takes the general path.

use std::sync::atomic::Ordering::Relaxed;

use hither_commands::{
    DataCommand, Flags, Route, Spec, commit_at_once, execute_at_once, may_run_at_once,
};
use hither_resp::Writer;
use hither_store::{Mode, Transaction};

use super::{REQUEST_NS, batch::Batch, member::Member};

/// The loop ends after about this much work, so that its task can look at the clock.
const STRETCH_NS: usize = 8000;

/// The requests of one command in a row.
struct Stretch<'b, 'a> {
    batch: &'b mut Batch<'a>,
    command: DataCommand,
    /// It ends once the unsent replies are this long.
    most_bytes: usize,
}

impl Member {
    /// Runs the batch's current request and some behind it, and says whether it ran any. The batch moves
    /// to the last of them. The caller counts the work of the first, and of all the replies.
    #[inline(always)]
    pub fn run_at_once(
        &mut self,
        spec: &'static Spec,
        batch: &mut Batch<'_>,
        most_bytes: usize,
        out: &mut Writer,
    ) -> bool {
        let Route::Data(command) = spec.route else {
            return false;
        };
        if !(may_run_at_once(command) && self.runs_directly(spec)) {
            return false;
        }
        let first = batch.index();
        let mut stretch = Stretch {
            batch,
            command,
            most_bytes,
        };
        let count = match spec.flags.contains(Flags::WRITE) {
            true => self.write_at_once(&mut stretch, out),
            false => self.read_at_once(&mut stretch, out),
        };
        batch.plan.go_back_to(first + count.saturating_sub(1));
        if count > 0 {
            self.count_quick(spec, count);
            self.card.command.store(spec.index, Relaxed);
        }
        count > 0
    }

    /// Reads share their batch's snapshot anyway, so here they share an attempt too.
    #[inline(never)]
    fn read_at_once(&mut self, stretch: &mut Stretch<'_, '_>, out: &mut Writer) -> usize {
        if !self.transaction.try_begin(Mode::ReadOnly) {
            return 0;
        }
        let mark = |transaction: &Transaction, out: &Writer| (transaction.activity(), out.mark());
        let rewind = |transaction: &mut Transaction, out: &mut Writer, (activity, mark)| {
            transaction.rewind_activity(activity);
            out.rewind(mark);
        };
        let (start, mut count) = (mark(&self.transaction, out), 0);
        loop {
            let (args, before) = (stretch.batch.args(), mark(&self.transaction, out));
            let outcome = execute_at_once(stretch.command, &mut self.transaction, args, out);
            if !matches!(outcome, Some(Ok(()))) {
                rewind(&mut self.transaction, out, before);
                break;
            }
            count += 1;
            if !self.goes_on(stretch, out) {
                break;
            }
        }
        if self.transaction.try_commit() == Some(Ok(())) {
            return count;
        }
        self.transaction.abort();
        rewind(&mut self.transaction, out, start);
        0
    }

    #[inline(never)]
    fn write_at_once(&mut self, stretch: &mut Stretch<'_, '_>, out: &mut Writer) -> usize {
        let mut count = 0;
        while self.transaction.try_begin(Mode::ReadWrite)
            && commit_at_once(
                stretch.command,
                &mut self.transaction,
                stretch.batch.args(),
                out,
            )
        {
            count += 1;
            if !self.goes_on(stretch, out) {
                break;
            }
        }
        count
    }

    /// Moves on to the next request, if that belongs to the stretch.
    #[inline(always)]
    fn goes_on(&mut self, stretch: &mut Stretch<'_, '_>, out: &Writer) -> bool {
        let goes_on = stretch.batch.plan.is_repeated()
            && self.extra_work_ns < STRETCH_NS
            && out.held_bytes() < stretch.most_bytes;
        if goes_on {
            stretch.batch.step(&self.transaction);
            let value_bytes = stretch.batch.plan.last_word_bytes(stretch.batch.requests);
            self.extra_work_ns += REQUEST_NS + value_bytes / 4;
        }
        goes_on
    }
}
