//! The back end that goes past the kernel's network stack.

use hither_sockets::BATCH_PACKETS;
pub use hither_sockets::{Receiver, Sender};

use crate::{Outbox, Route, frame};

/// Shows `visit` the packets of one batch, and returns how many frames there were, malformed ones included.
#[inline]
pub fn receive(receiver: &mut Receiver, mut visit: impl FnMut(&Route, &[u8])) -> usize {
    receiver.receive(BATCH_PACKETS, |frame| {
        if let Some((route, packet)) = frame::parse(frame) {
            visit(&route, packet);
        }
    })
}

/// Sends those packets of `outbox` whose hop is known.
pub fn send(sender: &mut Sender, outbox: &Outbox) {
    for (route, packet) in outbox.iter() {
        if let Some(hop) = &route.hop {
            sender.push(|room| frame::build(route, hop, packet, room));
        }
    }
    sender.flush();
}
