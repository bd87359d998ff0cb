//! `MULTI`, `EXEC`, `DISCARD` and `WATCH`. The queued commands run as one transaction, in which a
//! command that fails takes back only its own writes.

use std::sync::Arc;

use hither_commands::{Budget, Error, Flags, Route, ServerCommand, Spec, execute};
use hither_limits::{KIB, REQUEST_BYTES, connections::WATCHED_KEYS};
use hither_resp::{Args, OwnedArgs, Writer};
use hither_store::{Account, Charge, Mode, Watch, dispose};

use super::{attempts::mode, member::Member};
use crate::functions::Call;

/// The queue is charged in steps of this size. The rest counts among the connection's buffers, so
/// that a tenant at its quota can still read and delete in a transaction.
const STEP_BYTES: usize = 16 * KIB;

struct Queued {
    spec: &'static Spec,
    words: usize,
    /// Kept from one attempt to the next, so that its time limit covers them all.
    call: Option<Box<Call>>,
}

#[derive(Default)]
struct Queue {
    commands: Vec<Queued>,
    /// The words of all commands, end to end.
    words: OwnedArgs,
    writes: bool,
    /// Whether a command was refused, so that `EXEC` must be too.
    spoiled: bool,
}

pub(super) struct Multi {
    queue: Option<Queue>,
    watches: Vec<Watch>,
    held_bytes: usize,
    charge: Charge,
}

/// The reply to an `EXEC` that cannot run.
pub(super) fn aborted(cause: &Error) -> Error {
    let text = cause.text();
    let text = text.strip_prefix(b"ERR ").unwrap_or(&text);
    Error::new([b"EXECABORT Transaction discarded because of: ", text].concat())
}

impl Multi {
    pub fn new(account: Arc<Account>) -> Self {
        Self {
            queue: None,
            watches: Vec::new(),
            held_bytes: 0,
            charge: Charge::new(account),
        }
    }

    #[inline(always)]
    pub fn is_open(&self) -> bool {
        self.queue.is_some()
    }

    pub fn queued(&self) -> Option<usize> {
        self.queue.as_ref().map(|queue| queue.commands.len())
    }

    /// What the queue and the watches hold, and the part of that which is not charged here.
    #[inline]
    pub fn memory_bytes(&self) -> (usize, usize) {
        (self.held_bytes, self.held_bytes % STEP_BYTES)
    }

    pub fn open(&mut self) {
        self.queue = Some(Queue::default());
    }

    pub fn spoil(&mut self) {
        if let Some(queue) = &mut self.queue {
            queue.spoiled = true;
        }
    }

    /// Ends the transaction and the watches.
    pub fn discard(&mut self) {
        drop(self.take());
    }

    fn take(&mut self) -> Taken {
        let account = self.charge.account().clone();
        Taken(Some(std::mem::replace(self, Self::new(account))))
    }
}

/// A transaction that has left its connection. A large one is freed away from the worker.
struct Taken(Option<Multi>);

impl Drop for Taken {
    fn drop(&mut self) {
        if let Some(multi) = self
            .0
            .take()
            .filter(|multi| multi.held_bytes > 4 * STEP_BYTES)
        {
            dispose(multi);
        }
    }
}

impl Member {
    pub async fn watch(&mut self, args: Args<'_>) -> Result<(), Error> {
        let keys = args.skip(1);
        if self.multi.watches.len() + keys.len() > WATCHED_KEYS {
            return Err(Error::new(format!(
                "ERR a connection can watch at most {WATCHED_KEYS} keys"
            )));
        }
        self.hold(keys.iter().map(Watch::cost_bytes).sum()).await?;
        for key in keys {
            loop {
                self.transaction.begin(Mode::ReadOnly).await;
                let mut watch = self.transaction.watch(key);
                if watch.is_on_absence() && !self.transaction.is_latest() {
                    self.transaction.let_go();
                    match self.transaction.keep_lock().await {
                        Err(hither_store::Error::Conflict) => continue,
                        other => other?,
                    }
                    self.transaction.begin(Mode::ReadOnly).await;
                    watch = self.transaction.watch(key);
                    self.transaction.unlock();
                }
                match self.transaction.commit().await {
                    Ok(()) => break self.multi.watches.push(watch),
                    Err(error) if self.transaction.retry(error).await => {}
                    Err(error) => return Err(error.into()),
                }
            }
            self.transaction
                .pace(300 + key.len().min(64 * KIB) / 4)
                .await;
        }
        Ok(())
    }

    pub fn discard(&mut self, out: &mut Writer) -> Result<(), Error> {
        if !self.multi.is_open() {
            return Err(Error::new("ERR DISCARD without MULTI"));
        }
        self.multi.discard();
        out.ok();
        Ok(())
    }

    pub async fn enqueue(
        &mut self,
        spec: &'static Spec,
        args: Args<'_>,
        out: &mut Writer,
    ) -> Result<(), Error> {
        if self
            .multi
            .queue
            .as_ref()
            .is_some_and(|queue| !queue.spoiled)
        {
            self.copy_to_queue(spec, args)
                .await
                .inspect_err(|_| self.multi.spoil())?;
        }
        out.simple("QUEUED");
        Ok(())
    }

    async fn copy_to_queue(&mut self, spec: &'static Spec, args: Args<'_>) -> Result<(), Error> {
        self.hold(
            size_of::<Queued>() + usize::from(spec.flags.contains(Flags::CALL)) * size_of::<Call>(),
        )
        .await?;
        for word in args {
            self.hold(word.len() + 8).await?;
            let Some(queue) = &mut self.multi.queue else {
                break;
            };
            queue.words.push(&[]);
            for piece in word.chunks(STEP_BYTES) {
                queue.words.extend_last(piece);
                self.transaction.pace(piece.len() / 4).await;
            }
            self.transaction.pace(20).await;
        }
        if let Some(queue) = &mut self.multi.queue {
            queue.writes |= spec.flags.intersects(Flags::WRITE | Flags::CALL);
            queue.commands.push(Queued {
                spec,
                words: args.len(),
                call: None,
            });
        }
        Ok(())
    }

    /// Pays for `more_bytes` of queue or watches, making room if the tenant evicts.
    async fn hold(&mut self, more_bytes: usize) -> Result<(), Error> {
        let held_bytes = self.multi.held_bytes + more_bytes;
        if held_bytes > REQUEST_BYTES {
            return Err(Error::new(format!(
                "ERR a transaction holds at most {REQUEST_BYTES} bytes"
            )));
        }
        let mut round = 0;
        while self
            .multi
            .charge
            .resize(held_bytes / STEP_BYTES * STEP_BYTES)
            .is_err()
        {
            round += 1;
            if !self.make_room(more_bytes + STEP_BYTES, round).await {
                return Err(hither_store::Error::OutOfMemory.into());
            }
        }
        self.multi.held_bytes = held_bytes;
        Ok(())
    }

    pub async fn exec(&mut self, out: &mut Writer) -> Result<(), Error> {
        let mut taken = self.multi.is_open().then(|| self.multi.take());
        let Some(Multi {
            queue: Some(queue),
            watches,
            ..
        }) = taken.as_mut().and_then(|it| it.0.as_mut())
        else {
            return Err(Error::new("ERR EXEC without MULTI"));
        };
        if queue.spoiled {
            return Err(Error::new(
                "EXECABORT Transaction discarded because of previous errors.",
            ));
        }
        let mut attempts = self.attempts(out);
        loop {
            self.transaction.begin(mode(queue.writes)).await;
            let result = self.attempt_queue(queue, watches, out).await;
            if self
                .conclude(result, &mut attempts, out)
                .await
                .map_err(|error| aborted(&error))?
            {
                return Ok(());
            }
        }
    }

    async fn attempt_queue(
        &mut self,
        queue: &mut Queue,
        watches: &[Watch],
        out: &mut Writer,
    ) -> Result<(), Error> {
        for watch in watches {
            if !self.transaction.is_unchanged(watch) {
                out.null_array();
                return Ok(());
            }
            self.transaction.pace(300).await;
        }
        let (mut budget, mut rest) = (Budget::new(out), queue.words.args());
        out.array(queue.commands.len());
        for queued in &mut queue.commands {
            let (savepoint, mark) = (self.transaction.savepoint(), out.mark());
            if let Err(error) = self
                .attempt_queued(queued, rest.take(queued.words), out)
                .await
            {
                use hither_store::Error::{Conflict, Corrupt, OutOfMemory};
                if matches!(error.store(), Some(Conflict | Corrupt | OutOfMemory)) {
                    return Err(error);
                }
                self.transaction.rewind(savepoint).await;
                out.rewind(mark);
                error.reply(out);
            } else {
                self.transaction.keep(savepoint);
            }
            self.transaction.verdict()?;
            budget.cover(&self.transaction, out, 0)?;
            rest = rest.skip(queued.words);
            self.transaction
                .pace(1000 + std::mem::take(&mut self.extra_work_ns))
                .await;
        }
        Ok(())
    }

    async fn attempt_queued(
        &mut self,
        queued: &mut Queued,
        args: Args<'_>,
        out: &mut Writer,
    ) -> Result<(), Error> {
        match queued.spec.route {
            Route::Data(command) => execute(command, &mut self.transaction, args, out).await,
            Route::Server(ServerCommand::Fcall | ServerCommand::FcallRo) => {
                let call = match &mut queued.call {
                    Some(call) => call,
                    unresolved => unresolved.insert(Box::new(self.resolve(queued.spec, args)?)),
                };
                let before_ns = call.spent_ns();
                let result = self
                    .caller
                    .attempt(call, &mut self.transaction, args, out)
                    .await;
                self.extra_work_ns = (call.spent_ns() - before_ns) as usize;
                result
            }
            Route::Server(command) => Box::pin(self.run_server_command(command, args, out)).await,
        }
    }
}
