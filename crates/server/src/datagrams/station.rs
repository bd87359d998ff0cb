//! One worker's sockets. It checks each packet and leaves it with its connection, and answers none:
//! whatever is sent is sent by a tenant's task, in that tenant's turn.

use std::{
    os::fd::{AsFd, AsRawFd, RawFd},
    sync::Arc,
    time::Instant,
};

use hither_datagram::{
    BATCH_PACKETS, Route, UdpBuffer,
    packet::{self, Kind},
    xdp,
};

use super::{Datagrams, Endpoint, FATES, Fate, outgoing};
use crate::executor::Device;

/// More than a turn can run. So a backlog forms in the scheduler, which goes by the tenants' weights,
/// and not in a socket, where the tenant with the most packets would get the most time.
const TURN_BATCHES: usize = 16;

/// The time that one packet takes, by recent batches. A pause of the thread cannot move it far.
struct Cost(u64);

impl Cost {
    const FIRST: Self = Self(500);

    fn add(&mut self, started: Instant, packets: usize) {
        let sample_ns = started.elapsed().as_nanos() as u64 / packets as u64;
        self.0 = (7 * self.0 + sample_ns.min(2 * self.0 + 16)) / 8;
    }
}

pub(super) struct Station {
    datagrams: Arc<Datagrams>,
    worker: usize,
    buffer: UdpBuffer,
    /// Whether the kernel's socket may hold a packet.
    is_readable: bool,
    /// Each with the position of its sending half among the endpoints.
    queues: Vec<(usize, xdp::Receiver)>,
    receiving: Cost,
    sending: Cost,
}

impl Station {
    pub fn new(datagrams: Arc<Datagrams>, worker: usize) -> Self {
        Self {
            datagrams,
            worker,
            buffer: UdpBuffer::default(),
            is_readable: true,
            queues: Vec::new(),
            receiving: Cost::FIRST,
            sending: Cost::FIRST,
        }
    }

    pub fn add_queue(&mut self, endpoint: usize, receiver: xdp::Receiver) {
        self.queues.push((endpoint, receiver));
    }

    /// Takes one batch from each socket, and says whether a backlog of requests may lie behind it.
    fn receive_batch(&mut self) -> bool {
        let (started, datagrams) = (Instant::now(), &*self.datagrams);
        let (mailboxes, cost_ns) = (
            datagrams.mailboxes.read(),
            self.receiving.0 + self.sending.0,
        );
        let (mut counts, mut packets) = ([0; FATES.len()], 0);
        let mut take = |endpoint: usize, route: &Route, bytes: &[u8]| {
            let Some((header, requests)) =
                packet::decode(bytes).filter(|it| it.0.kind == Kind::Requests)
            else {
                return;
            };
            let fate = (mailboxes.get(&header.token)).map_or(Fate::Unauthorized, |mailbox| {
                mailbox.deliver(
                    (endpoint, route),
                    header.sequence,
                    requests,
                    (started, cost_ns),
                )
            });
            counts[fate as usize] += 1;
        };
        for (endpoint, receiver) in &mut self.queues {
            packets += xdp::receive(receiver, |route, bytes| take(*endpoint, route, bytes));
        }
        if self.is_readable
            && let Endpoint::Udp(socket) = &datagrams.endpoints[self.worker]
        {
            let count = socket.receive(&mut self.buffer, |route, bytes| {
                take(self.worker, route, bytes)
            });
            // A short batch has emptied the socket, and the next packet will signal.
            self.is_readable = count == BATCH_PACKETS;
            packets += count;
        }
        counts[Fate::Malformed as usize] = packets - counts.iter().sum::<usize>();
        for (fate, count) in counts.into_iter().enumerate() {
            datagrams.count(fate, count);
        }
        if packets > 0 {
            self.receiving.add(started, packets);
        }
        // New packets are paid for and bounded by their windows. A flood of others gets one batch a turn.
        packets >= BATCH_PACKETS && 4 * counts[Fate::Accepted as usize] >= packets
    }
}

impl Device for Station {
    fn descriptors(&self, may_sleep: bool) -> Vec<RawFd> {
        let mut descriptors = Vec::new();
        if let Endpoint::Udp(socket) = &self.datagrams.endpoints[self.worker] {
            descriptors.push(socket.as_fd().as_raw_fd());
        }
        let queues = self.queues.iter().filter(|_| may_sleep);
        descriptors.extend(queues.map(|(_, receiver)| receiver.as_fd().as_raw_fd()));
        descriptors
    }

    fn signal(&mut self, position: usize) {
        self.is_readable |= position == 0;
    }

    fn has_input(&self) -> bool {
        self.is_readable
            || self
                .queues
                .iter()
                .any(|(_, receiver)| receiver.has_frames())
    }

    fn is_in_memory(&self) -> bool {
        !self.queues.is_empty()
    }

    fn receive(&mut self) {
        for _ in 0..TURN_BATCHES {
            if !(self.has_input() && self.receive_batch()) {
                break;
            }
        }
    }

    fn flush(&mut self) {
        if !outgoing::is_empty() {
            let started = Instant::now();
            let packets = outgoing::flush(&self.datagrams.endpoints);
            self.datagrams.count(Fate::Sent as usize, packets);
            self.sending.add(started, packets);
        }
    }
}
