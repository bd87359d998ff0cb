//! The client's side of exactly once: each packet is sent again, under the same number, until it is
//! answered, and answers are handed on in order. The pause before a retry follows RFC 6298.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use crate::{
    Grant, Hop, Route,
    packet::{self, HEADER_BYTES, Header, Kind, PAYLOAD_BYTES},
};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// After so many retries in vain the next machine may have changed, which only the kernel can find out.
const RETRIES_PAST_KERNEL: u32 = 4;

/// The answer to one packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer<'a> {
    /// Its replies, encoded.
    Replies(&'a [u8]),
    /// They are the next on the connection.
    OnStream,
}

#[derive(Debug)]
struct Flight {
    /// The whole packet of requests, and later the payload of its answer.
    bytes: Vec<u8>,
    /// What `bytes` holds.
    kind: Kind,
    commands: usize,
    sent: Instant,
    is_repeated: bool,
}

/// The packets under one token whose answers have not been handed on.
#[derive(Debug)]
pub struct Flights {
    grant: Grant,
    route: Route,
    flights: VecDeque<Flight>,
    /// The number of the oldest.
    first: u64,
    spare: Vec<Vec<u8>>,
    /// The smoothed round trip and its variation, in nanoseconds.
    round_trip_ns: Option<(u64, u64)>,
    pause: Duration,
    retry_at: Option<Instant>,
    vain_retries: u32,
    commands_per_packet: usize,
}

impl Flights {
    /// Starts at packet 0.
    pub fn new(grant: Grant, route: Route) -> Self {
        Self {
            grant,
            route,
            flights: VecDeque::new(),
            first: 0,
            spare: Vec::new(),
            round_trip_ns: None,
            pause: FIRST_PAUSE,
            retry_at: None,
            vain_retries: 0,
            commands_per_packet: 8,
        }
    }

    /// Where the packets go.
    #[inline]
    pub fn route(&self) -> &Route {
        &self.route
    }

    /// Whether every answer has been handed on.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.flights.is_empty()
    }

    /// Whether another packet may be sent.
    #[inline]
    pub fn has_room(&self) -> bool {
        self.flights.len() < self.grant.window_packets
    }

    /// The most bytes of requests in one packet.
    #[inline]
    pub fn payload_bytes(&self) -> usize {
        self.grant.packet_bytes.saturating_sub(HEADER_BYTES)
    }

    /// How many requests to put together so that, going by recent replies, theirs fit a packet too.
    #[inline]
    pub fn commands_per_packet(&self) -> usize {
        self.commands_per_packet
    }

    /// Gives `send` a new packet of `commands` whole requests. There must be room.
    #[inline]
    pub fn launch(
        &mut self,
        (requests, commands): (&[u8], usize),
        now: Instant,
        send: impl FnOnce(&Route, &[u8]),
    ) {
        assert!(self.has_room() && requests.len() <= self.payload_bytes());
        let header = Header {
            kind: Kind::Requests,
            sequence: self.first + self.flights.len() as u64,
            token: self.grant.token,
        };
        let mut bytes = self.spare.pop().unwrap_or_default();
        packet::encode(header, requests, &mut bytes);
        send(&self.route, &bytes);
        self.flights.push_back(Flight {
            bytes,
            kind: Kind::Requests,
            commands,
            sent: now,
            is_repeated: false,
        });
        self.retry_at.get_or_insert_with(|| now + self.pause);
    }

    /// Takes in a packet that came by way of `hop`, and says whether it was an answer that was due.
    #[inline]
    pub fn accept(
        &mut self,
        (header, payload): (Header, &[u8]),
        hop: Option<Hop>,
        now: Instant,
    ) -> bool {
        let index = usize::try_from(header.sequence.wrapping_sub(self.first));
        let Some(flight) = index.ok().and_then(|index| self.flights.get_mut(index)) else {
            return false;
        };
        let is_answer = header.token == self.grant.token && header.kind != Kind::Requests;
        if !is_answer || flight.kind != Kind::Requests {
            return false;
        }
        flight.kind = header.kind;
        flight.bytes.clear();
        flight.bytes.extend_from_slice(payload);
        self.commands_per_packet = match (header.kind, flight.commands) {
            (_, 0) => self.commands_per_packet,
            (Kind::OnStream, commands) => commands.div_ceil(2),
            (_, commands) => (commands * (PAYLOAD_BYTES * 7 / 8) / payload.len().max(1)).max(1),
        };
        // Nobody can tell which copy of a repeated packet was answered, so it times nothing.
        if !flight.is_repeated {
            let round_trip = now.saturating_duration_since(flight.sent);
            self.learn(round_trip.as_nanos() as u64);
        }
        (self.route.hop, self.vain_retries) = (hop, 0);
        let is_any_due = self.flights.iter().any(|it| it.kind == Kind::Requests);
        self.retry_at = is_any_due.then(|| now + self.pause);
        true
    }

    #[inline]
    fn learn(&mut self, sample_ns: u64) {
        let (mean_ns, variation_ns) = match self.round_trip_ns {
            None => (sample_ns, sample_ns / 2),
            Some((mean_ns, variation_ns)) => (
                (7 * mean_ns + sample_ns) / 8,
                (3 * variation_ns + mean_ns.abs_diff(sample_ns)) / 4,
            ),
        };
        self.round_trip_ns = Some((mean_ns, variation_ns));
        self.pause =
            Duration::from_nanos(mean_ns + 4 * variation_ns).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
    }

    /// The answer to the oldest packet, if it has come, and the number of replies that are due in it.
    #[inline]
    pub fn oldest(&self) -> Option<(Answer<'_>, usize)> {
        let flight = self.flights.front()?;
        match flight.kind {
            Kind::Requests => None,
            Kind::Replies => Some((Answer::Replies(&flight.bytes), flight.commands)),
            Kind::OnStream => Some((Answer::OnStream, flight.commands)),
        }
    }

    /// Forgets the answer that [`Self::oldest`] has shown.
    #[inline]
    pub fn retire(&mut self) {
        if let Some(flight) = self.flights.pop_front_if(|it| it.kind != Kind::Requests) {
            self.spare.push(flight.bytes);
            self.first += 1;
        }
    }

    /// When [`Self::retry`] will have something to send.
    #[inline]
    pub fn retry_at(&self) -> Option<Instant> {
        self.retry_at
    }

    /// Gives `send` every unanswered packet again, if it is time.
    #[inline]
    pub fn retry(&mut self, now: Instant, mut send: impl FnMut(&Route, &[u8])) {
        if self.retry_at.is_none_or(|retry_at| now < retry_at) {
            return;
        }
        self.vain_retries = self.vain_retries.saturating_add(1);
        self.route
            .hop
            .take_if(|_| self.vain_retries > RETRIES_PAST_KERNEL);
        for flight in self
            .flights
            .iter_mut()
            .filter(|it| it.kind == Kind::Requests)
        {
            flight.is_repeated = true;
            send(&self.route, &flight.bytes);
        }
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        self.retry_at = Some(now + self.pause);
    }
}
