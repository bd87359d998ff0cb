//! Pipelined calls of one function, in one visit to the sandbox.
//!
//! Each is still a transaction of its own. While a call succeeds and commits at once, the next starts
//! from inside the sandbox. The first that needs anything more is the last, and ends like any call.

use hither_commands::{Error, Route, ServerCommand, Spec};
use hither_limits::KIB;
use hither_resp::{Args, Mark, Writer};
use hither_store::{Mode, Transaction};

use super::{attempts::mode, batch::Batch, member::Member, session::Session};
use crate::functions::Series;

/// A series ends once its replies are this long, so that they can be sent.
const SERIES_BYTES: usize = 16 * KIB;

/// Where the last call of a series stands when the sandbox is left.
enum Ending {
    Uncommitted,
    Committed,
    Refused(hither_store::Error),
}

struct Calls<'b, 'a> {
    batch: &'b mut Batch<'a>,
    mode: Mode,
    most_bytes: usize,
    /// Where the current call's reply starts.
    mark: Mark,
    ending: Ending,
}

impl<'a> Series<'a> for Calls<'_, 'a> {
    #[inline]
    fn peek(&self) -> Option<Args<'a>> {
        self.batch.next_alike()
    }

    #[inline]
    fn turn(&mut self, transaction: &mut Transaction, out: &Writer) -> bool {
        if out.held_bytes() > self.most_bytes {
            return false;
        }
        self.ending = match transaction.try_commit() {
            Some(Ok(())) if transaction.try_begin(self.mode) => {
                self.mark = out.mark();
                self.batch.step(transaction);
                return true;
            }
            Some(Ok(())) => Ending::Committed,
            Some(Err(error)) => Ending::Refused(error),
            None => Ending::Uncommitted,
        };
        false
    }
}

impl Session {
    /// Whether the batch's current request is a call that may run now, with another like it behind it.
    #[inline(always)]
    pub(super) fn starts_series(&self, spec: &Spec, batch: &Batch<'_>) -> bool {
        matches!(
            spec.route,
            Route::Server(ServerCommand::Fcall | ServerCommand::FcallRo)
        ) && batch.next_alike().is_some()
            && self
                .member
                .as_ref()
                .is_some_and(|it| it.is_free_to_run(spec))
    }

    /// Runs the current request and perhaps more, and leaves the batch at the last of them.
    pub(super) async fn run_series(&mut self, spec: &'static Spec, batch: &mut Batch<'_>) {
        let (first, lap) = (batch.index(), self.start_request(spec));
        let Some(member) = &mut self.member else {
            return;
        };
        let result = member.call_series(spec, batch, &mut self.out).await;
        member.count_quick(spec, batch.index() - first);
        self.finish_request(lap, spec, batch.args(), result);
    }
}

impl Member {
    async fn call_series(
        &mut self,
        spec: &Spec,
        batch: &mut Batch<'_>,
        out: &mut Writer,
    ) -> Result<(), Error> {
        let (args, mut call) = (batch.args(), self.resolve(spec, batch.args())?);
        let (mode, mut attempts) = (mode(!call.is_read_only()), self.attempts(out));
        // What making an instance costs must not count against the CPU limit of later calls.
        if self.caller.try_prepare() && self.transaction.try_begin(mode) {
            let mut calls = Calls {
                batch,
                mode,
                most_bytes: out.held_bytes() + SERIES_BYTES,
                mark: out.mark(),
                ending: Ending::Uncommitted,
            };
            let (caller, transaction) = (&mut self.caller, &mut self.transaction);
            let result = caller
                .attempt_on(&mut call, transaction, args, Some(&mut calls), out)
                .await;
            (attempts.mark, self.extra_work_ns) = (calls.mark, call.spent_ns() as usize);
            let result = match calls.ending {
                Ending::Committed => return Ok(()),
                Ending::Refused(error) => Err(error.into()),
                Ending::Uncommitted => result,
            };
            if self.conclude(result, &mut attempts, out).await? {
                return Ok(());
            }
        }
        Box::pin(self.finish_call(call, attempts, batch.args(), out)).await
    }
}
