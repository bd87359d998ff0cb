//! Charging a connection's buffers to its tenant, and keeping them small when memory is short.

use std::{
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use hither_limits::{KIB, connections::UNSENT_BYTES};
use hither_resp::{Requests, Writer};
use hither_store::{Urgency, dispose};

use super::session::Session;

/// What a connection holds beside its buffers: its task, its transaction and their first memory.
const FIXED_BYTES: usize = 8 * KIB;
/// A request of this size always gets through, so that a tenant at its quota can read and delete.
const ASSURED_REQUEST_BYTES: usize = 64 * KIB;
/// What may wait to be sent before login, or when the tenant cannot pay for more.
const FRUGAL_UNSENT_BYTES: usize = KIB;
/// Larger buffers are kept only while requests keep coming, since touching new pages is slow.
const KEPT_BYTES: usize = 512 * KIB;
const KEEP_SURPLUS: Duration = Duration::from_millis(200);

#[derive(Debug, Default)]
pub(super) struct Buffers {
    /// The most that the output has held since it was new, which is the memory behind it.
    output_bytes: usize,
    total_bytes: usize,
    /// Whether the buffers reach beyond the tenant's quota.
    unpaid: bool,
    /// Whether the surplus was already looked at during this pause.
    settled: bool,
}

impl Buffers {
    #[inline]
    pub fn most_unsent_bytes(&self, logged_in: bool) -> usize {
        if logged_in && !self.unpaid {
            UNSENT_BYTES
        } else {
            FRUGAL_UNSENT_BYTES
        }
    }

    /// Makes the charge match what is held.
    #[inline]
    pub fn account(&mut self, session: &mut Session, requests: &Requests) {
        self.output_bytes = self.output_bytes.max(session.out.held_bytes());
        let total_bytes =
            (FIXED_BYTES + self.output_bytes + requests.held_bytes()).next_multiple_of(4 * KIB);
        self.settled &= total_bytes <= self.total_bytes;
        self.total_bytes = total_bytes;
        let Some(member) = &mut session.member else {
            return;
        };
        if self.unpaid || member.buffers.bytes() != total_bytes {
            member.buffers.force(total_bytes);
            self.unpaid = member.buffers.account().is_overdrawn();
            session.card.memory_bytes.store(total_bytes, Relaxed);
        }
    }

    #[inline]
    pub fn needs_attention(&self, requests: &Requests) -> bool {
        self.unpaid
            || self.total_bytes > KEPT_BYTES
            || requests.pending_bytes() > ASSURED_REQUEST_BYTES
    }

    /// Before a read, with everything sent: gives up a request that the tenant has no room for, and
    /// spare memory that it needs.
    pub async fn attend(&mut self, session: &mut Session, requests: &mut Requests) {
        let Some(member) = &mut session.member else {
            return;
        };
        let account = member.buffers.account().clone();
        let pending_bytes = requests.pending_bytes();
        if pending_bytes <= ASSURED_REQUEST_BYTES {
            if self.unpaid || account.room_bytes(Urgency::Data) / 4 < self.total_bytes {
                self.shed(session, requests);
            }
            return;
        }
        let mut round = 0;
        while account.room_bytes(Urgency::Working) < ASSURED_REQUEST_BYTES {
            round += 1;
            // Evicting for a request that could never be stored would only lose keys.
            let hopeless = pending_bytes > account.quota_bytes() / 2;
            if hopeless || !member.transaction.relieve(pending_bytes / 4, round).await {
                requests.discard_partial();
                return self.shed(session, requests);
            }
        }
    }

    /// When to stop waiting for more input and call [`Self::shed`].
    #[inline]
    pub fn surplus_deadline(&self) -> Option<Instant> {
        (self.total_bytes > KEPT_BYTES && !self.settled).then(|| Instant::now() + KEEP_SURPLUS)
    }

    /// Frees the memory that holds nothing. Everything must have been sent.
    pub fn shed(&mut self, session: &mut Session, requests: &mut Requests) {
        let protocol = session.out.protocol();
        let output = std::mem::replace(&mut session.out, Writer::new(protocol));
        let input = requests.take_surplus();
        if self.total_bytes > KEPT_BYTES {
            dispose((input, output));
        }
        self.output_bytes = 0;
        self.account(session, requests);
        self.settled = true;
    }

    /// Has large buffers freed elsewhere, still charged until then.
    pub fn abandon(&self, session: &mut Session, requests: &mut Requests) {
        if self.total_bytes.max(session.out.held_bytes()) > KEPT_BYTES {
            let charge = session.member.as_mut().map(|member| member.buffers.take());
            dispose((
                std::mem::take(requests),
                std::mem::take(&mut session.out),
                charge,
            ));
        }
    }
}
