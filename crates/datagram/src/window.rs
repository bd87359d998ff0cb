//! The server's side of exactly once: packets run in the order of their numbers, and each answer is
//! kept until its slot is needed again.
//!
//! A client sends packet `n` only once it has the answer to packet `n - WINDOW_PACKETS`. So the
//! arrival of the one acknowledges the other, and a fixed ring of slots is all that is ever held.

use hither_limits::datagrams::{PACKET_BYTES, WINDOW_PACKETS};

use crate::{
    Token,
    packet::{self, Header, Kind},
};

const WINDOW: u64 = WINDOW_PACKETS as u64;
const _: () = assert!(WINDOW_PACKETS <= u64::BITS as usize, "each slot has a bit");

/// What a packet turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// It will run once those before it have.
    New,
    /// It has come before, and does not run again.
    Repeated,
    /// Its number is too far ahead, or so old that its answer has been acknowledged.
    Outside,
}

#[derive(Debug, Default)]
struct Slot {
    sequence: Option<u64>,
    /// The requests, and later the whole packet that answers them.
    bytes: Vec<u8>,
}

/// The packets under one token.
#[derive(Debug)]
pub struct Window {
    token: Token,
    slots: [Slot; WINDOW_PACKETS],
    /// The packets before this number have been answered.
    answered: u64,
    /// The packets before this number have been handed out to run.
    started: u64,
    /// The packets that have arrived and not been handed out.
    waiting: usize,
    /// A bit for each slot whose answer has been asked for again.
    repeats: u64,
}

impl Window {
    /// The most memory that one holds.
    pub const MOST_BYTES: usize = size_of::<Self>() + WINDOW_PACKETS * PACKET_BYTES;

    /// A window that expects packet 0.
    pub fn new(token: Token) -> Self {
        Self {
            token,
            slots: std::array::from_fn(|_| Slot::default()),
            answered: 0,
            started: 0,
            waiting: 0,
            repeats: 0,
        }
    }

    /// Takes in the payload of a packet of requests.
    #[inline]
    pub fn receive(&mut self, sequence: u64, payload: &[u8]) -> Arrival {
        let index = (sequence % WINDOW) as usize;
        let slot = &mut self.slots[index];
        if slot.sequence == Some(sequence) {
            self.repeats |= u64::from(sequence < self.answered) << index;
            return Arrival::Repeated;
        }
        if !(self.answered..self.answered + WINDOW).contains(&sequence) {
            return Arrival::Outside;
        }
        slot.sequence = Some(sequence);
        slot.bytes.clear();
        slot.bytes.reserve_exact(payload.len());
        slot.bytes.extend_from_slice(payload);
        self.repeats &= !(1 << index);
        self.waiting += 1;
        Arrival::New
    }

    /// The requests of the next packet in order, if it has arrived. They are handed out only once.
    #[inline]
    pub fn start_next(&mut self) -> Option<&[u8]> {
        let slot = &self.slots[(self.started % WINDOW) as usize];
        (slot.sequence == Some(self.started)).then(|| {
            self.started += 1;
            self.waiting -= 1;
            slot.bytes.as_slice()
        })
    }

    /// How many packets have arrived and not been handed out.
    #[inline]
    pub fn waiting(&self) -> usize {
        self.waiting
    }

    /// Answers the oldest packet that has been handed out, and returns the packet to send. `None`
    /// says that its replies go over the connection.
    #[inline]
    pub fn answer(&mut self, replies: Option<&[u8]>) -> &[u8] {
        assert!(self.answered < self.started, "no packet awaits an answer");
        let header = Header {
            kind: replies.map_or(Kind::OnStream, |_| Kind::Replies),
            sequence: self.answered,
            token: self.token,
        };
        // The next packet's slot was last used a whole window ago.
        hither_sockets::prefetch(&self.slots[((self.answered + 1) % WINDOW) as usize].bytes);
        let slot = &mut self.slots[(self.answered % WINDOW) as usize];
        packet::encode(header, replies.unwrap_or_default(), &mut slot.bytes);
        self.answered += 1;
        &slot.bytes
    }

    /// An answer that has been asked for again.
    #[inline]
    pub fn next_repeat(&mut self) -> Option<&[u8]> {
        let slot = self.slots.get(self.repeats.trailing_zeros() as usize)?;
        self.repeats &= self.repeats - 1;
        Some(&slot.bytes)
    }
}
