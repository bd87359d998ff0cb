//! One connection, as one task: it reads a batch of requests, runs them in order, and answers with
//! one write.
//!
//! It reads no further while replies are waiting to be sent, so a client that stops reading is
//! slowed down by its own socket and holds a bounded amount of memory.

mod at_once;
mod attempts;
mod batch;
mod blocking;
mod buffers;
mod dispatch;
mod durable;
mod login;
mod member;
mod multi;
mod packets;
mod placed;
mod runs;
mod series;
mod session;
mod socket_commands;
mod stopwatch;
mod subscriptions;
mod traffic;

use std::{
    io::{self, ErrorKind},
    sync::Arc,
};

use hither_commands::Error;
use hither_resp::{Requests, Stop};
use hither_store::{Lookahead, yield_now};

use self::{
    batch::{Batch, Plan},
    buffers::Buffers,
    runs::Runs,
    session::Session,
    traffic::before,
};
use crate::{
    capacity::Ticket,
    executor::Task,
    net::{Accepted, Socket, Stream, TlsAcceptor},
    shared::Shared,
    tenants::Card,
};

const BATCH_REQUESTS: usize = Lookahead::REQUESTS;
/// The estimated work of a short request.
const REQUEST_NS: usize = 150;
const EXCESSIVE: &str = "OOM closing a connection whose buffers the tenant has no memory for";

pub(crate) struct Connection {
    // The session goes first on drop, so a client that sees the socket close finds its seat free.
    session: Session,
    stream: Stream,
    requests: Requests,
    buffers: Buffers,
}

impl Connection {
    pub fn new(
        shared: Arc<Shared>,
        ticket: Ticket,
        mut ends: Accepted,
        socket: socket2::Socket,
        task: Arc<Task>,
        has_tls: bool,
    ) -> Self {
        if has_tls {
            ends.transport = crate::net::Transport::Tls;
        }
        let card = Card::new(ticket.id, ends, task.clone());
        Self {
            session: Session::new(shared, ticket, card),
            stream: Stream {
                socket: Socket::new(socket, task),
                tls: None,
            },
            requests: Requests::default(),
            buffers: Buffers::new(has_tls),
        }
    }

    pub async fn run(mut self, tls: Option<TlsAcceptor>) {
        if let Some(acceptor) = tls {
            let handshake = Box::pin(acceptor.accept(&mut self.stream.socket));
            match before(self.session.login_deadline, handshake).await {
                Ok(tls) => self.stream.tls = Some(tls),
                Err(_) => return,
            }
        }
        self.session.start();
        let ended = self.serve().await;
        match ended.map_err(|error| error.kind()) {
            // The disk has failed, and the last reply says so.
            Ok(()) | Err(ErrorKind::StorageFull) => {}
            Err(ErrorKind::TimedOut) if self.session.login_deadline.is_some() => {
                self.session
                    .out
                    .error("ERR closing a connection that has not logged in in time");
            }
            Err(ErrorKind::OutOfMemory) if self.session.out.is_empty() => {
                self.session.out.error(EXCESSIVE);
            }
            Err(_) => return,
        }
        Box::pin(self.close()).await;
    }

    /// Returns when the connection is to be closed in good order.
    async fn serve(&mut self) -> io::Result<()> {
        while !self.session.closing {
            // A login lifts the limits for the very next request, so until then they come singly.
            let anonymous = self.session.member.is_none();
            self.requests.set_anonymous(anonymous);
            // So does a large one, whose memory the next may need.
            let large = Buffers::holds_large_request(&self.requests);
            let stop = self.requests.parse(if anonymous || large {
                1
            } else {
                BATCH_REQUESTS
            });
            self.run_batch().await?;
            match stop {
                _ if self.session.closing => {}
                Stop::BatchFull if large => {
                    self.send().await?;
                    self.buffers
                        .shed_if_needed(&mut self.session, &mut self.requests);
                    yield_now().await;
                }
                Stop::BatchFull => self.session.pace(1000).await,
                Stop::NeedMore => {
                    if self.session.is_subscribed() {
                        Box::pin(self.write_messages()).await?;
                    }
                    self.send().await?;
                    match self.session.link() {
                        None => self.receive().await?,
                        Some(_) => Box::pin(self.receive_or_serve_packets()).await?,
                    }
                }
                Stop::Discarded => self
                    .session
                    .refuse(None, &hither_store::Error::OutOfMemory.into()),
                Stop::Invalid(error) => {
                    tracing::debug!(peer = self.session.card.ends.peer, %error, "closed a connection for a malformed request");
                    Error::new(format!("ERR Protocol error: {error}")).reply(&mut self.session.out);
                    self.session.closing = true;
                }
            }
        }
        self.send().await
    }

    async fn run_batch(&mut self) -> io::Result<()> {
        self.session.note_batch();
        let transaction = self.session.member.as_mut().map(|it| &mut it.transaction);
        let (mut plan, mut runs) = (Plan::new(&self.requests, transaction), Runs::default());
        while !plan.specs().is_empty() {
            if let Some(member) = &self.session.member {
                plan.prefetch(&self.requests, &member.transaction);
            }
            let last_word_bytes = plan.last_word_bytes(&self.requests);
            let (before_bytes, mut owes_calls) = (self.session.out.held_bytes(), false);
            let has_run = runs.starts_at(&plan, &self.requests)
                && !self.buffers.owes()
                && Box::pin(runs.run(&mut self.session, &mut plan, &self.requests)).await;
            if !has_run && !self.run_at_once(&mut plan) {
                self.run_request(&mut plan).await?;
                if self.session.closing {
                    break;
                }
                owes_calls = self.session.owes_calls();
            }
            plan.skip(1);
            if owes_calls {
                self.send().await?;
                yield_now().await;
            } else if self.buffers.must_send(&self.session) {
                self.send().await?;
                self.buffers
                    .shed_output_if_needed(&mut self.session, &self.requests);
                yield_now().await;
            } else {
                let unsent_bytes = self.session.out.held_bytes();
                let copied_bytes = unsent_bytes.saturating_sub(before_bytes) + last_word_bytes;
                if self.session.is_slice_over(REQUEST_NS + copied_bytes / 4) {
                    self.session.pause().await;
                }
            }
        }
        Ok(())
    }

    /// Answers the plan's current request and some behind it, if that needs no future. The plan moves to the last.
    #[inline(always)]
    fn run_at_once(&mut self, plan: &mut Plan) -> bool {
        let most_bytes = self.buffers.most_unsent_bytes(&self.session);
        let (Some(member), Some(spec)) = (&mut self.session.member, plan.specs()[0]) else {
            return false;
        };
        let requests = &self.requests;
        member.run_at_once(
            spec,
            &mut Batch { plan, requests },
            most_bytes,
            &mut self.session.out,
        )
    }

    /// Answers the plan's current request, whatever it is. If more are answered with it, the plan moves to the last.
    #[inline(always)]
    async fn run_request(&mut self, plan: &mut Plan) -> io::Result<()> {
        let (spec, index) = (plan.specs()[0], plan.index());
        if self.session.refuses_in_packet(spec) {
            return Ok(());
        }
        if self.session.is_subscribed() {
            Box::pin(self.catch_up()).await?;
        }
        if let Some(spec) = spec.filter(|spec| self.session.needs_preparing(spec))
            && !Box::pin(self.prepare(spec)).await?
        {
            return Ok(());
        }
        self.session
            .note_waiting(plan.specs().len() - 1, &self.requests);
        let requests = &self.requests;
        let mut batch = Batch { plan, requests };
        match spec {
            Some(spec) if self.session.starts_series(spec, &batch) && !self.buffers.owes() => {
                Box::pin(self.session.run_series(spec, &mut batch)).await;
            }
            Some(spec) if self.session.needs_socket(spec) => {
                Box::pin(self.run_socket_command(spec, index)).await?;
            }
            _ => self.session.run(spec, batch.args()).await,
        }
        Ok(())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.buffers.abandon(&mut self.session, &mut self.requests);
    }
}
