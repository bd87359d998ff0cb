//! A connection's part in placement: calls that are offered, the fetches and commits of those that
//! were handed back, and what the rest of the connection has to tell the placer.

mod finish;
mod offer;

use std::sync::Arc;

use hither_resp::Requests;

use super::{member::Member, session::Session};
use crate::tenants::Tenant;

impl Member {
    #[inline]
    fn count_request(&mut self, is_fetch: bool) -> bool {
        let costs = self.caller.costs();
        self.placer
            .count_request(costs, is_fetch, self.tally.commands)
    }
}

impl Session {
    /// Notes how many requests have arrived behind the next one: `parsed`, and about what is unparsed.
    #[inline(always)]
    pub fn note_waiting(&mut self, parsed: usize, requests: &Requests) {
        const REQUEST_BYTES: usize = 128;
        if let Some(member) = &mut self.member {
            let packets = member.link.as_ref().map_or(0, |link| link.waiting);
            member.placer.behind = parsed + packets + requests.pending_bytes() / REQUEST_BYTES;
        }
    }

    /// Whether the replies to offers have waited long enough for the end of their batch. Never within
    /// a packet, whose replies would then have to go over the stream.
    #[inline(always)]
    pub fn owes_calls(&mut self) -> bool {
        let member = self.member.as_mut();
        member.is_some_and(|it| it.placer.should_send(it.extra_work_ns) && !it.is_in_packet())
    }

    #[inline]
    pub fn note_sent(&mut self) {
        if let Some(member) = &mut self.member {
            member.placer.note_sent();
        }
    }
}

/// Tells attached clients, however the command ends, that the tenant's libraries may have changed.
pub(super) struct Deploying(pub Arc<Tenant>);

impl Drop for Deploying {
    fn drop(&mut self) {
        self.0.store().note_deployment();
    }
}
