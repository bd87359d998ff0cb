//! Pipelined writes to one collection, as one transaction.
//!
//! A commit copies every node from a tree's root down to the changed leaf. Writes that arrive
//! together share those copies, and their replies leave together anyway. If anything goes wrong
//! the run leaves no trace, and its commands go one by one.

use std::sync::atomic::Ordering::Relaxed;

use hither_commands::{Error, Flags, Group, Route, Spec, execute};
use hither_limits::{KEY_BYTES, KIB};
use hither_resp::{Args, Requests, Writer};
use hither_store::{Mode, yield_now};

use super::{batch::Plan, member::Member, session::Session};

/// A run ends with its slice of time, or once its replies are this long.
const RUN_BYTES: usize = 16 * KIB;
const COMMAND_NS: usize = 400;

/// Whether a command can be part of a run: it writes to one collection, at a bounded cost for each word.
#[inline(always)]
fn can_run_together(spec: &Spec) -> bool {
    spec.group.is_collection()
        && spec.flags.contains(Flags::WRITE | Flags::FAST)
        && !spec.flags.contains(Flags::BLOCKS)
}

/// The runs of one batch.
#[derive(Default)]
pub(super) struct Runs {
    /// After one run has failed, trying the next would only repeat most of it.
    has_failed: bool,
}

impl Runs {
    /// Whether the plan's current request can run together with the next.
    #[inline(always)]
    pub fn starts_at(&self, plan: &Plan, requests: &Requests) -> bool {
        matches!(plan.specs(), [Some(first), Some(second), ..] if can_run_together(first) && can_run_together(second))
            && !self.has_failed
            && have_one_key(requests.get(plan.index()), requests.get(plan.index() + 1))
    }

    /// Runs the current request with some that follow it, and says whether it did. The plan moves to the last.
    pub async fn run(
        &mut self,
        session: &mut Session,
        plan: &mut Plan,
        requests: &Requests,
    ) -> bool {
        let (specs, start) = (plan.specs(), plan.index());
        let run = (0..specs.len()).map_while(|index| {
            let (spec, args) = (specs[index]?, requests.get(start + index));
            (can_run_together(spec) && have_one_key(requests.get(start), args))
                .then_some((spec, args))
        });
        let count = match &mut session.member {
            Some(member) => member.run_together(run, &mut session.out).await,
            None => 0,
        };
        plan.skip(count.saturating_sub(1));
        self.has_failed = count == 0;
        count > 0
    }
}

#[inline(always)]
fn have_one_key(first: Args<'_>, second: Args<'_>) -> bool {
    first.at(1).len() <= KEY_BYTES && first.at(1) == second.at(1)
}

/// The word that most likely names a member. A wrong guess costs only a prefetch.
fn likely_member<'a>(spec: &Spec, args: Args<'a>) -> Option<&'a [u8]> {
    match spec.group {
        Group::SortedSet => args.get(args.len() - 1),
        _ => args.get(2),
    }
}

impl Member {
    /// Runs some or all of `run`, and returns how many. Nothing has happened if that is none.
    async fn run_together(
        &mut self,
        run: impl Iterator<Item = (&'static Spec, Args<'_>)> + Clone,
        out: &mut Writer,
    ) -> usize {
        // With the lock from before its snapshot, and no yield until it ends, a run cannot conflict.
        self.transaction.let_go();
        if self.transaction.keep_lock().await.is_err()
            || !self.transaction.try_begin(Mode::ReadWrite)
        {
            return 0;
        }
        let mark = out.mark();
        self.transaction.grant_grace();
        let mut count = self.attempt_run(run.clone(), out).await.unwrap_or(0);
        if count == 0 || self.transaction.commit().await.is_err() {
            self.transaction.abort();
            out.rewind(mark);
            count = 0;
        }
        run.take(count)
            .for_each(|(spec, _)| self.count_quick(spec, 1));
        if self.transaction.end_grace() {
            self.transaction.let_go();
            yield_now().await;
        }
        count
    }

    async fn attempt_run(
        &mut self,
        run: impl Iterator<Item = (&'static Spec, Args<'_>)> + Clone,
        out: &mut Writer,
    ) -> Result<usize, Error> {
        let (mut count, most_bytes) = (0, out.held_bytes() + RUN_BYTES);
        let mut is_new = false;
        if let Some((_, first)) = run.clone().next() {
            let members = run
                .clone()
                .filter_map(|(spec, args)| likely_member(spec, args));
            self.transaction.prefetch_members(first.at(1), members);
            // A key that came and went within one commit would never show to its watchers.
            is_new = !self.transaction.exists_quietly(first.at(1));
        }
        for (spec, args) in run {
            let (Route::Data(command), true) = (spec.route, self.runs_directly(spec)) else {
                break;
            };
            execute(command, &mut self.transaction, args, out).await?;
            self.card.command.store(spec.index, Relaxed);
            count += 1;
            self.transaction.pace(COMMAND_NS).await;
            if is_new || self.transaction.is_overdue() || out.held_bytes() > most_bytes {
                break;
            }
        }
        Ok(count)
    }
}
