//! Running a command or a call as one transaction, again and again until it commits or cannot. A
//! client never sees a conflict.

use hither_commands::{DataCommand, Error, Flags, Route, ServerCommand, Spec, execute};
use hither_resp::{Args, Mark, Writer};
use hither_store::Mode;

use super::member::Member;
use crate::{functions::Call, tenants::Role};

/// What stays the same from one attempt to the next.
pub(super) struct Attempts {
    /// Where the reply starts.
    pub mark: Mark,
    keyspace: usize,
    has_shed: bool,
}

#[inline(always)]
pub(super) fn mode(writes: bool) -> Mode {
    if writes {
        Mode::ReadWrite
    } else {
        Mode::ReadOnly
    }
}

impl Member {
    /// Whether nothing about this connection keeps a data command from running now.
    #[inline(always)]
    pub fn runs_directly(&self, spec: &Spec) -> bool {
        spec.flags.contains(Flags::READ) && self.is_free_to_run(spec)
    }

    /// Whether a request needs no more than to be run and counted.
    #[inline(always)]
    pub fn is_free_to_run(&self, spec: &Spec) -> bool {
        !self.multi.is_open()
            && self.subscriber.is_none()
            && !self.stopwatch.times_all
            && self.role.allows(spec)
    }

    /// Counts requests that have succeeded without a yield.
    #[inline(always)]
    pub fn count_quick(&mut self, spec: &Spec, count: usize) {
        self.tally.commands += count as u64;
        self.stopwatch.count(spec, count as u32);
    }

    #[inline]
    pub async fn run_data(
        &mut self,
        spec: &Spec,
        command: DataCommand,
        args: Args<'_>,
        out: &mut Writer,
    ) -> Result<(), Error> {
        let mut attempts = self.attempts(out);
        loop {
            self.transaction
                .begin(mode(spec.flags.contains(Flags::WRITE)))
                .await;
            let result = execute(command, &mut self.transaction, args, out).await;
            if self.conclude(result, &mut attempts, out).await? {
                return Ok(());
            }
        }
    }

    #[inline]
    pub async fn call(
        &mut self,
        spec: &Spec,
        args: Args<'_>,
        out: &mut Writer,
    ) -> Result<(), Error> {
        let (call, attempts) = (self.resolve(spec, args)?, self.attempts(out));
        self.finish_call(call, attempts, args, out).await
    }

    /// Makes attempts at `call` until one commits or none can.
    #[inline]
    pub async fn finish_call(
        &mut self,
        mut call: Call,
        mut attempts: Attempts,
        args: Args<'_>,
        out: &mut Writer,
    ) -> Result<(), Error> {
        let result = loop {
            let mut result = Ok(());
            if !self.caller.try_prepare() {
                self.transaction.let_go();
                result = Box::pin(self.caller.prepare(&mut call)).await;
            }
            if result.is_ok() {
                self.transaction.begin(mode(!call.is_read_only())).await;
                result = self
                    .caller
                    .attempt(&mut call, &mut self.transaction, args, out)
                    .await;
            }
            match self.conclude(result, &mut attempts, out).await {
                Ok(false) => {}
                done => break done,
            }
        };
        self.extra_work_ns = call.spent_ns() as usize;
        result.map(drop)
    }

    /// Finds the function that an `FCALL` or an `FCALL_RO` names, if this login may call it.
    #[inline]
    pub fn resolve(&mut self, spec: &Spec, args: Args<'_>) -> Result<Call, Error> {
        self.resolve_as(spec.route == Route::Server(ServerCommand::FcallRo), args)
    }

    #[inline]
    pub fn resolve_as(&mut self, must_not_write: bool, args: Args<'_>) -> Result<Call, Error> {
        let call = self
            .caller
            .resolve(args, must_not_write, self.seat.tenant.cpu_limit())?;
        if self.role == Role::ReadOnly && !call.is_read_only() {
            let before = "NOPERM This login is read-only, and the function '";
            return Err(Error::quoting(before, args.at(1), "' may write"));
        }
        Ok(call)
    }

    #[inline(always)]
    pub fn attempts(&self, out: &Writer) -> Attempts {
        Attempts {
            mark: out.mark(),
            keyspace: self.transaction.keyspace(),
            has_shed: false,
        }
    }

    /// Ends an attempt whose body ended in `result`. Returns whether it has committed; if not, and
    /// there is no error, everything is ready for another.
    #[inline(always)]
    pub async fn conclude(
        &mut self,
        result: Result<(), Error>,
        attempts: &mut Attempts,
        out: &mut Writer,
    ) -> Result<bool, Error> {
        let error = match result {
            Ok(()) => match self.transaction.commit().await {
                Ok(()) => return Ok(true),
                Err(error) => error.into(),
            },
            Err(error) => error,
        };
        Box::pin(self.recover(error, attempts, out))
            .await
            .map(|()| false)
    }

    async fn recover(
        &mut self,
        error: Error,
        attempts: &mut Attempts,
        out: &mut Writer,
    ) -> Result<(), Error> {
        // An error that came from a read that could not be trusted is no answer.
        let error = self
            .transaction
            .verdict()
            .map_or_else(Error::from, |()| error);
        out.rewind(attempts.mark);
        self.transaction.select(attempts.keyspace);
        let Some(cause) = error.store() else {
            self.transaction.abort();
            return Err(error);
        };
        if self.transaction.retry(cause).await {
            return Ok(());
        }
        let has_last_resort = cause == hither_store::Error::OutOfMemory
            && !std::mem::replace(&mut attempts.has_shed, true);
        match has_last_resort && self.free_what_is_idle().await {
            true => Ok(()),
            false => Err(error),
        }
    }
}
