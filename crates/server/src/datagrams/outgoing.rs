//! The packets that this thread's tasks have made since its last turn ended. A task answers from the
//! worker that runs it, which after a steal is not the one that received for it.

use std::cell::RefCell;

use hither_datagram::{Outbox, Route, xdp};

use super::Endpoint;

#[derive(Default)]
struct Outgoing {
    /// One for each endpoint that this thread has sent on.
    outboxes: Vec<Outbox>,
    /// The positions of those that are not empty.
    filled: Vec<usize>,
}

thread_local! {
    static OUTGOING: RefCell<Outgoing> = RefCell::default();
}

#[inline]
pub(super) fn push(endpoint: usize, route: &Route, packet: &[u8]) {
    OUTGOING.with_borrow_mut(|Outgoing { outboxes, filled }| {
        if outboxes.len() <= endpoint {
            outboxes.resize_with(endpoint + 1, Outbox::default);
        }
        if outboxes[endpoint].is_empty() {
            filled.push(endpoint);
        }
        outboxes[endpoint].push(route, packet);
    });
}

#[inline]
pub(super) fn is_empty() -> bool {
    OUTGOING.with_borrow(|outgoing| outgoing.filled.is_empty())
}

/// Returns how many packets there were.
pub(super) fn flush(endpoints: &[Endpoint]) -> usize {
    OUTGOING.with_borrow_mut(|Outgoing { outboxes, filled }| {
        let mut packets = 0;
        for position in filled.drain(..) {
            let outbox = &mut outboxes[position];
            match &endpoints[position] {
                Endpoint::Udp(socket) => socket.send(outbox),
                Endpoint::Xdp(sender) => xdp::send(&mut sender.lock(), outbox),
            }
            packets += outbox.len();
            outbox.clear();
        }
        packets
    })
}
