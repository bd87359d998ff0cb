//! Charging a connection's buffers to its tenant, and keeping them small when memory is short.
//!
//! The charge follows the memory that has been touched, whether or not it holds anything now, and
//! stays with the last tenant until that memory is freed.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use hither_limits::{
    KIB,
    connections::{ASSURED_REQUEST_BYTES, FRUGAL_BUFFER_BYTES, UNSENT_BYTES},
};
use hither_resp::{Requests, Writer};
use hither_store::{Urgency, dispose};

use super::session::Session;
use crate::tenants::Tab;

/// What a connection holds beside its buffers: its task, its transaction and their first memory.
const FIXED_BYTES: usize = 8 * KIB;
/// The keys of a TLS session, and a record on its way in or out.
const TLS_BYTES: usize = 32 * KIB;
/// What may wait to be sent before login, or when the tenant cannot pay for more.
const FRUGAL_UNSENT_BYTES: usize = KIB;
/// Larger buffers are kept only while they are of use, since touching new pages is slow.
const KEPT_BYTES: usize = 32 * KIB;
const KEEP_SURPLUS: Duration = Duration::from_millis(200);
/// Larger buffers are freed away from the worker, and at once if the tenant needs the room.
const LARGE_BYTES: usize = 512 * KIB;

pub(super) struct Buffers {
    tab: Option<Tab>,
    fixed_bytes: usize,
    /// The memory behind the output, as it was last charged.
    output_bytes: usize,
    /// The memory behind the input, the output and the start of a transaction.
    total_bytes: usize,
    /// How much input there was after the last read.
    input_bytes: usize,
    /// When the surplus will have been of no use for long enough.
    shed_at: Option<Instant>,
}

impl Buffers {
    pub fn new(has_tls: bool) -> Self {
        Self {
            tab: None,
            fixed_bytes: FIXED_BYTES + usize::from(has_tls) * TLS_BYTES,
            output_bytes: 0,
            total_bytes: 0,
            input_bytes: 0,
            shed_at: None,
        }
    }

    /// Whether the output is to be sent and charged before the next request runs. A reply that was
    /// taken back counts too, since its memory stays.
    #[inline]
    pub fn must_send(&self, session: &Session) -> bool {
        let most_bytes = self.most_unsent_bytes(session);
        session.out.held_bytes() >= most_bytes
            || session.out.touched_bytes() >= self.output_bytes + most_bytes
    }

    /// The length at which replies are sent without waiting for the end of their batch.
    #[inline]
    pub fn most_unsent_bytes(&self, session: &Session) -> usize {
        match session.member.is_some() && !self.owes() {
            true => UNSENT_BYTES,
            false => FRUGAL_UNSENT_BYTES,
        }
    }

    /// Whether this connection holds so much beyond all limits that it may not wait with it.
    #[inline]
    pub fn is_excessive(&self) -> bool {
        self.is_overdrawn() && self.total_bytes > FRUGAL_BUFFER_BYTES
    }

    /// Notes what a read has brought.
    #[inline]
    pub fn received(&mut self, requests: &Requests) {
        self.input_bytes = requests.pending_bytes();
    }

    /// Makes the charge match what is held.
    #[inline]
    pub fn account(&mut self, session: &Session, requests: &Requests) {
        let (member, unsent_bytes) = (session.member.as_deref(), session.out.held_bytes());
        let (queued_bytes, uncharged_bytes) = member.map_or((0, 0), |it| it.multi.memory_bytes());
        self.output_bytes = session.out.touched_bytes();
        self.total_bytes =
            (self.output_bytes + requests.held_bytes() + uncharged_bytes).next_multiple_of(4 * KIB);
        let used_bytes = std::mem::take(&mut self.input_bytes) + unsent_bytes;
        let is_of_use = 4 * used_bytes >= self.total_bytes;
        let is_unwatched = used_bytes > 0 && self.shed_at.is_none();
        if self.total_bytes > KEPT_BYTES && (is_of_use || is_unwatched) {
            self.shed_at = Some(Instant::now() + KEEP_SURPLUS);
        }
        if let Some(overdraft) = member.map(|member| &member.seat.tenant.overdraft)
            && !(self.tab.as_ref()).is_some_and(|tab| Arc::ptr_eq(tab.overdraft(), overdraft))
        {
            self.tab = Some(Tab::new(overdraft.clone()));
        }
        if let Some(tab) = &mut self.tab {
            tab.resize(self.fixed_bytes + self.total_bytes);
        }
        let memory = &session.card.memory;
        let total_bytes = self.fixed_bytes + self.total_bytes + queued_bytes - uncharged_bytes;
        memory.total.store(total_bytes, Relaxed);
        memory.input.store(requests.held_bytes(), Relaxed);
        memory.pending.store(requests.pending_bytes(), Relaxed);
        memory.queued.store(queued_bytes, Relaxed);
        memory.unsent.store(unsent_bytes, Relaxed);
    }

    /// Whether the next request is large. A read brings too little for anything else to be.
    #[inline]
    pub fn holds_large_request(requests: &Requests) -> bool {
        requests.pending_bytes() > LARGE_BYTES
    }

    /// Between batches, with everything sent: frees spare memory that the tenant may need.
    pub fn shed_if_needed(&mut self, session: &mut Session, requests: &mut Requests) {
        if self.is_in_the_way(session) {
            self.shed(session, requests);
        }
    }

    /// In the middle of a batch, with everything sent: frees output that its next write may need.
    pub fn shed_output_if_needed(&mut self, session: &mut Session, requests: &Requests) {
        if self.is_in_the_way(session) {
            self.replace_output(session);
            self.account(session, requests);
        }
    }

    #[inline]
    pub fn needs_attention(&self, session: &Session, requests: &Requests) -> bool {
        self.owes()
            || self.total_bytes > LARGE_BYTES
            || requests.pending_bytes() > ASSURED_REQUEST_BYTES
            || (session.member.is_none() && self.tab.is_some())
    }

    /// Before a read, with everything sent: gives up a request that the tenant has no room for, and
    /// spare memory that it needs.
    pub async fn attend(&mut self, session: &mut Session, requests: &mut Requests) {
        if session.member.is_none() {
            self.shed(session, requests);
            self.tab
                .take_if(|_| self.total_bytes <= FRUGAL_BUFFER_BYTES);
            return;
        }
        let assured_bytes = match self.is_overdrawn() {
            true => FRUGAL_BUFFER_BYTES / 4,
            false => ASSURED_REQUEST_BYTES,
        };
        let pending_bytes = requests.pending_bytes();
        if pending_bytes > assured_bytes && !make_room_for_request(session, pending_bytes).await {
            requests.discard_partial();
            // The request is incomplete, so this only throws away what there is of it.
            requests.parse(1);
            self.shed(session, requests);
        } else if pending_bytes <= ASSURED_REQUEST_BYTES && self.is_in_the_way(session) {
            self.shed(session, requests);
        } else {
            self.account(session, requests);
        }
    }

    /// When to stop waiting for more input and call [`Self::shed`].
    #[inline]
    pub fn surplus_deadline(&self) -> Option<Instant> {
        self.shed_at
    }

    /// Frees the memory that holds nothing. Everything must have been sent.
    pub fn shed(&mut self, session: &mut Session, requests: &mut Requests) {
        self.replace_output(session);
        if let Some(input) = requests.take_surplus().filter(|it| it.len() > LARGE_BYTES) {
            dispose(input);
        }
        self.account(session, requests);
        self.shed_at = None;
    }

    /// Frees input that will never be run.
    pub fn free_input(requests: Requests) {
        if requests.held_bytes() > LARGE_BYTES {
            dispose(requests);
        }
    }

    /// Has large buffers freed elsewhere, still charged until then.
    pub fn abandon(&mut self, session: &mut Session, requests: &mut Requests) {
        if requests.held_bytes() + session.out.touched_bytes() > LARGE_BYTES {
            let (input, output) = (std::mem::take(requests), std::mem::take(&mut session.out));
            dispose((input, output, self.tab.take()));
        }
    }

    /// Whether the tenant cannot pay for them. Requests then run singly, so that each reply can be sent.
    #[inline]
    pub fn owes(&self) -> bool {
        self.tab.as_ref().is_some_and(Tab::owes)
    }

    #[inline]
    fn is_overdrawn(&self) -> bool {
        (self.tab.as_ref()).is_some_and(|tab| tab.owes() && tab.overdraft().is_exceeded())
    }

    fn is_in_the_way(&self, session: &Session) -> bool {
        let room_bytes = || {
            let member = session.member.as_ref();
            member.map_or(0, |it| it.seat.tenant.account.room_bytes(Urgency::Data))
        };
        self.owes() || (self.total_bytes > LARGE_BYTES && room_bytes() / 4 < self.total_bytes)
    }

    fn replace_output(&self, session: &mut Session) {
        let empty = Writer::new(session.out.protocol());
        let output = std::mem::replace(&mut session.out, empty);
        if output.touched_bytes() > LARGE_BYTES {
            dispose(output);
        }
    }
}

/// Returns whether the tenant can pay for the next read of a request that has `pending_bytes` so far.
async fn make_room_for_request(session: &mut Session, pending_bytes: usize) -> bool {
    let Some(member) = &mut session.member else {
        return false;
    };
    let (account, mut round) = (member.seat.tenant.account.clone(), 0);
    // Evicting for a request that could never be stored would only lose keys.
    let hopeless = pending_bytes > account.quota_bytes() / 2;
    while account.room_bytes(Urgency::Working) < ASSURED_REQUEST_BYTES {
        round += 1;
        if hopeless || !member.make_room(pending_bytes / 4, round).await {
            return false;
        }
    }
    true
}
