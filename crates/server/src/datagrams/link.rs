//! One connection's packets, from their arrival to their answers.
//!
//! Replies are written to the connection's output like any others, and are cut out of it only when
//! that is sent. So they wait for the disk at the same place, and those of a packet that outgrow it
//! simply stay there and go over TCP.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Instant,
};

use hither_datagram::{Arrival, Grant, Route, Token, Window, packet::PAYLOAD_BYTES};
use hither_resp::{Requests, Writer};
use hither_store::Charge;
use parking_lot::Mutex;

use super::{Datagrams, Fate, outgoing};
use crate::{executor::Task, net::Transport};

/// The side of a link that the stations see.
pub(super) struct Mailbox {
    /// The address that obtained the token.
    peer: IpAddr,
    /// The address that it connected to, from which it expects the answers.
    local: IpAddr,
    task: Arc<Task>,
    contents: Mutex<Contents>,
}

struct Contents {
    window: Window,
    /// The way that the latest packet came, which answers take too.
    endpoint: usize,
    route: Route,
    /// What the stations have spent on its packets, and its tenant has not paid for yet.
    owed_ns: u64,
    /// When a station found the first of the packets that have come since the task last looked.
    arrived: Option<Instant>,
}

impl Mailbox {
    #[inline]
    pub fn deliver(
        &self,
        (endpoint, route): (usize, &Route),
        sequence: u64,
        requests: &[u8],
        (now, cost_ns): (Instant, u64),
    ) -> Fate {
        if route.peer.ip() != self.peer {
            return Fate::Unauthorized;
        }
        let mut contents = self.contents.lock();
        let fate = match contents.window.receive(sequence, requests) {
            Arrival::New => {
                contents.arrived.get_or_insert(now);
                Fate::Accepted
            }
            Arrival::Repeated => Fate::Repeated,
            Arrival::Outside => return Fate::OutsideWindow,
        };
        (contents.endpoint, contents.route) = (endpoint, *route);
        contents.route.local.set_ip(self.local);
        contents.owed_ns += cost_ns;
        drop(contents);
        self.task.nudge();
        fate
    }
}

/// The packet whose replies are at the end of the output.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Current {
    None,
    Unanswered,
    /// Its client has been told that its replies come over TCP.
    OnStream,
}

/// A connection's token. Dropping it makes the token worthless.
pub(crate) struct Link {
    datagrams: Arc<Datagrams>,
    mailbox: Arc<Mailbox>,
    token: Token,
    /// Where in the output the replies of each finished packet end.
    ends: Vec<usize>,
    current: Current,
    /// The packets that had arrived behind the current one when it started.
    pub waiting: usize,
    /// When the current one came, unless it was there before the last one started.
    pub arrived: Option<Instant>,
    /// How the current one came.
    pub transport: Transport,
    _charge: Charge,
}

impl Link {
    /// What `charge` must cover.
    pub const MOST_BYTES: usize = Window::MOST_BYTES + 1024;

    /// For the TCP connection between these ends, which `task` serves.
    pub fn open(
        datagrams: &Arc<Datagrams>,
        (local, peer): (SocketAddr, SocketAddr),
        task: Arc<Task>,
        charge: Charge,
    ) -> Option<Self> {
        let secret = ring::rand::generate(&ring::rand::SystemRandom::new()).ok()?;
        let (token, route) = (
            Token(u128::from_ne_bytes(secret.expose())),
            Route::new(local, peer),
        );
        let mailbox = Arc::new(Mailbox {
            peer: route.peer.ip(),
            local: route.local.ip(),
            task,
            contents: Mutex::new(Contents {
                window: Window::new(token),
                endpoint: 0,
                route,
                owed_ns: 0,
                arrived: None,
            }),
        });
        datagrams.mailboxes.write().insert(token, mailbox.clone());
        Some(Self {
            datagrams: datagrams.clone(),
            mailbox,
            token,
            ends: Vec::new(),
            current: Current::None,
            waiting: 0,
            arrived: None,
            transport: Transport::Udp,
            _charge: charge,
        })
    }

    /// What tells the client to send to `worker`.
    pub fn grant(&self, worker: usize) -> Grant {
        Grant::new(self.token, self.datagrams.first_port + worker as u16)
    }

    /// Whether the requests that run now came in a packet.
    #[inline]
    pub fn is_in_packet(&self) -> bool {
        self.current != Current::None
    }

    /// Puts the next packet into `requests`, if it has arrived, and returns its length. It also
    /// repeats the answers that have been asked for again.
    #[inline]
    pub fn start_next(&mut self, requests: &mut Requests) -> Option<usize> {
        let contents = &mut *self.mailbox.contents.lock();
        self.mailbox
            .task
            .bill(std::mem::take(&mut contents.owed_ns));
        while let Some(answer) = contents.window.next_repeat() {
            outgoing::push(contents.endpoint, &contents.route, answer);
        }
        (self.arrived, self.waiting) = (contents.arrived.take(), 0);
        requests.replace(contents.window.start_next()?);
        (self.current, self.waiting) = (Current::Unanswered, contents.window.waiting());
        self.transport = contents
            .route
            .hop
            .map_or(Transport::Udp, |_| Transport::Xdp);
        Some(requests.pending_bytes())
    }

    /// Ends the current packet, if its replies fit one. Otherwise the output must be sent now, and
    /// [`Self::finish`] follows.
    #[inline]
    pub fn try_finish(&mut self, out: &Writer) -> bool {
        let (start, end) = (self.ends.last().copied().unwrap_or(0), out.held_bytes());
        let fits = self.current == Current::Unanswered
            && !out.has_attachments()
            && end - start <= PAYLOAD_BYTES;
        if fits {
            self.ends.push(end);
            self.current = Current::None;
        }
        fits
    }

    /// Ends the current packet, if there is one, once the output has been sent.
    pub fn finish(&mut self) {
        self.current = Current::None;
    }

    /// Answers the finished packets from the front of `out`, and returns how many bytes that took.
    /// The rest is for the stream.
    #[inline]
    pub fn answer(&mut self, out: &mut Writer) -> usize {
        if self.ends.is_empty() && self.current != Current::Unanswered {
            return 0;
        }
        let Contents {
            window,
            endpoint,
            route,
            ..
        } = &mut *self.mailbox.contents.lock();
        let (replies, mut start) = (out.chunks().next().unwrap_or_default(), 0);
        for end in self.ends.drain(..) {
            outgoing::push(*endpoint, route, window.answer(Some(&replies[start..end])));
            start = end;
        }
        out.sent(start);
        if self.current == Current::Unanswered && !out.is_empty() {
            outgoing::push(*endpoint, route, window.answer(None));
            self.current = Current::OnStream;
        }
        start
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.datagrams.mailboxes.write().remove(&self.token);
    }
}
