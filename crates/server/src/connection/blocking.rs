//! The commands that sleep until a key is written: the blocking pops, and `WAITKEY`.
//!
//! A waiter takes its element itself, in an ordinary transaction, so one that has timed out or left
//! has taken nothing. It takes only from the first of its keys that has anything, and only when
//! nobody has waited longer for that key.

use std::{
    future::poll_fn,
    io::{self, ErrorKind},
    sync::Arc,
    task::Poll,
    time::{Duration, Instant},
};

use hither_commands::{Error, Flags, Route, Spec, Wait, execute};
use hither_limits::{KEY_BYTES, waits::AWAITED_KEYS};
use hither_resp::{Args, Writer};
use hither_store::{Kind, yield_now};

use super::{Connection, attempts::mode, member::Member};
use crate::{
    executor::{Readiness, within},
    net::Socket,
    tenants::{Card, Release, Tenant, WaitingPlace, Wanted},
};

/// How soon a waiter looks again if one of its keys is ready for it, but an earlier one is another's.
const DEFERRAL: Duration = Duration::from_millis(1);
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

/// One blocking request.
#[derive(Clone, Copy)]
struct Request<'a> {
    spec: &'a Spec,
    args: Args<'a>,
    keys: Args<'a>,
    kind: Option<Kind>,
    timeout: Option<Duration>,
}

impl<'a> Request<'a> {
    /// Nothing if its words are wrong, which running it will report.
    fn new(spec: &'a Spec, args: Args<'a>) -> Option<Self> {
        let (keys, kind, timeout) = match spec.route {
            Route::Data(_) => {
                Wait::of(spec, args).map(|it| (it.keys, Some(it.kind), it.timeout))?
            }
            Route::Server(_) => (
                args.skip(1).take(1),
                None,
                hither_commands::timeout(args.at(2)).ok()?,
            ),
        };
        Some(Self {
            spec,
            args,
            keys,
            kind,
            timeout,
        })
    }

    fn time_out(self, out: &mut Writer) {
        match self.spec.route {
            Route::Data(_) => out.null_array(),
            Route::Server(_) => out.integer(0),
        }
    }
}

/// Whom a look at the keys has to give way to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// Everybody who waits. This look also finds what is wrong with the request.
    Newcomer,
    /// Those with earlier tickets.
    InLine(u64),
    /// Nobody: its time is up, and it must not answer nil while there is something to take.
    Leaving,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Look {
    /// The reply is written, or can be.
    Ready,
    /// Somebody will nudge it.
    Nothing,
    /// Nobody will. See [`DEFERRAL`].
    Deferred,
}

/// Why a waiter has left its lines.
enum Ending {
    Answered(Result<(), Error>),
    /// It has messages to send, which may take too long to hold a line up, or its tenant's
    /// memory was reset. It comes back with the same ticket.
    SteppedOut,
}

/// Shows a connection as blocked for as long as this lives.
struct Blocked(Arc<Card>);

impl Drop for Blocked {
    fn drop(&mut self) {
        self.0.blockage.end();
    }
}

impl Connection {
    pub(super) async fn run_blocking(
        &mut self,
        spec: &'static Spec,
        index: usize,
    ) -> io::Result<Result<(), Error>> {
        let (args, out) = (self.requests.get(index), &mut self.session.out);
        let Some(member) = &mut self.session.member else {
            return Ok(Ok(()));
        };
        let Some(request) = Request::new(spec, args) else {
            return Ok(member.run(spec, args, out).await);
        };
        match member.look(request, Standing::Newcomer, out).await {
            Ok(Look::Nothing | Look::Deferred) if request.keys.len() > AWAITED_KEYS => {
                return Ok(Err(Error::new(format!(
                    "ERR a command can wait for at most {AWAITED_KEYS} keys"
                ))));
            }
            Ok(Look::Nothing | Look::Deferred) => {}
            answered => return Ok(answered.map(drop)),
        }
        let deadline = request
            .timeout
            .and_then(|it| Instant::now().checked_add(it));
        let (ticket, blocked) = (
            member.seat.tenant.waiters.ticket(),
            Blocked(member.card.clone()),
        );
        blocked.0.blockage.block();
        loop {
            self.write_messages().await?;
            self.send().await?;
            self.buffers
                .shed_output_if_needed(&mut self.session, &self.requests);
            let (socket, out) = (&mut self.stream.socket, &mut self.session.out);
            let (Some(member), Some(request)) = (
                &mut self.session.member,
                Request::new(spec, self.requests.get(index)),
            ) else {
                return Ok(Err(Error::new("ERR timeout is out of range")));
            };
            match member.wait(request, ticket, deadline, socket, out).await? {
                Ending::Answered(result) => return Ok(result),
                Ending::SteppedOut => {}
            }
        }
    }
}

impl Member {
    /// Stands in the lines of the request's keys. It fails if the client leaves.
    async fn wait(
        &mut self,
        request: Request<'_>,
        ticket: u64,
        deadline: Option<Instant>,
        socket: &mut Socket,
        out: &mut Writer,
    ) -> io::Result<Ending> {
        let (tenant, card) = (self.seat.tenant.clone(), self.card.clone());
        let mut place = match self.join(&tenant, ticket, request).await {
            Ok(place) => place,
            Err(error) => return Ok(Ending::Answered(Err(error))),
        };
        loop {
            if !place.arm(&tenant.store()) {
                return Ok(Ending::SteppedOut);
            }
            let left = deadline.map_or(LONGEST_SLEEP, |it| {
                it.saturating_duration_since(Instant::now())
            });
            let standing = if left.is_zero() {
                Standing::Leaving
            } else {
                Standing::InLine(ticket)
            };
            let pause = match card.blockage.look() {
                Err(Release::Error) => {
                    let error = Error::new("UNBLOCKED client unblocked via CLIENT UNBLOCK");
                    return Ok(Ending::Answered(Err(error)));
                }
                Err(Release::Timeout) => None,
                Ok(()) => match self.look(request, standing, out).await {
                    Ok(Look::Nothing) => Some(left.min(LONGEST_SLEEP)),
                    Ok(Look::Deferred) => Some(left.min(DEFERRAL)),
                    answered => return Ok(Ending::Answered(answered.map(drop))),
                },
            };
            let Some(pause) = pause.filter(|it| !it.is_zero()) else {
                request.time_out(out);
                return Ok(Ending::Answered(Ok(())));
            };
            card.blockage.block();
            self.end_batch();
            self.sleep(pause, socket).await?;
            if self
                .subscriber
                .as_ref()
                .is_some_and(|it| it.inbox.len() > 0)
            {
                return Ok(Ending::SteppedOut);
            }
        }
    }

    async fn join<'a>(
        &mut self,
        tenant: &'a Arc<Tenant>,
        ticket: u64,
        request: Request<'_>,
    ) -> Result<WaitingPlace<'a>, Error> {
        let (store, wanted) = (tenant.store(), self.wanted(request));
        let mut place = WaitingPlace::new(tenant, &store, ticket, &self.card.task);
        for key in request.keys {
            place
                .join(&store, wanted, key, &self.card.task)
                .map_err(hither_store::Error::from)?;
            self.transaction.pace(300 + key.len().min(KEY_BYTES)).await;
        }
        Ok(place)
    }

    /// Until a nudge, or for `pause`. It fails if the client has left, even if no worker has noticed
    /// yet, since whatever was taken for that client would be lost.
    async fn sleep(&mut self, pause: Duration, socket: &mut Socket) -> io::Result<()> {
        let task = &self.card.task;
        if task.is(Readiness::Nudged) {
            yield_now().await;
        }
        let nudged = poll_fn(|_| match task.take(Readiness::Nudged) {
            true => Poll::Ready(Ok(())),
            false => socket.poll_closed(),
        });
        within(pause, nudged).await.transpose()?;
        match socket.has_peer_closed() {
            true => Err(ErrorKind::UnexpectedEof.into()),
            false => Ok(()),
        }
    }

    /// Runs the request as one transaction, if it is its turn. Otherwise it leaves no trace.
    async fn look(
        &mut self,
        request: Request<'_>,
        standing: Standing,
        out: &mut Writer,
    ) -> Result<Look, Error> {
        let mut attempts = self.attempts(out);
        loop {
            self.transaction
                .begin(mode(request.spec.flags.contains(Flags::WRITE)))
                .await;
            let result = self.attempt_look(request, standing, out).await;
            let look = *result.as_ref().unwrap_or(&Look::Nothing);
            if self.conclude(result.map(drop), &mut attempts, out).await? {
                return Ok(look);
            }
        }
    }

    async fn attempt_look(
        &mut self,
        request: Request<'_>,
        standing: Standing,
        out: &mut Writer,
    ) -> Result<Look, Error> {
        let Route::Data(command) = request.spec.route else {
            let exists = self.transaction.get(request.keys.at(0)).is_some();
            exists.then(|| out.integer(1));
            return Ok(if exists { Look::Ready } else { Look::Nothing });
        };
        let look = match standing {
            Standing::Newcomer if self.seat.tenant.waiters.len() == 0 => Look::Ready,
            _ => self.survey(request, standing).await,
        };
        if look != Look::Ready && standing != Standing::Newcomer {
            return Ok(look);
        }
        let (mark, savepoint) = (out.mark(), self.transaction.savepoint());
        execute(command, &mut self.transaction, request.args, out).await?;
        if look == Look::Ready && !out.is_null_since(mark) {
            self.transaction.keep(savepoint);
            return Ok(Look::Ready);
        }
        out.rewind(mark);
        self.transaction.rewind(savepoint).await;
        Ok(Look::Nothing)
    }

    /// Whether the first of the keys that has anything is this waiter's to take from.
    async fn survey(&mut self, request: Request<'_>, standing: Standing) -> Look {
        let (wanted, mut if_turn) = (self.wanted(request), Look::Ready);
        let ticket = match standing {
            Standing::Newcomer => u64::MAX,
            Standing::InLine(ticket) => ticket,
            Standing::Leaving => 0,
        };
        for key in request.keys {
            if wanted.is(self.transaction.get(key)) {
                if self.seat.tenant.waiters.is_turn_of(
                    ticket,
                    self.transaction.store(),
                    wanted,
                    key,
                ) {
                    return if_turn;
                }
                if_turn = Look::Deferred;
            }
            self.transaction.pace(300 + key.len().min(KEY_BYTES)).await;
        }
        Look::Nothing
    }

    fn wanted(&self, request: Request<'_>) -> Wanted {
        Wanted {
            keyspace: self.transaction.keyspace(),
            kind: request.kind,
        }
    }
}
