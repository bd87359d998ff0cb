//! The requests of one connection, oldest first, and how far each has got.
//!
//! A request keeps its place from its first byte until its last reply, whether or not its caller
//! still waits. That is why no timeout or cancellation can hand a reply to the wrong request.

use std::{
    collections::VecDeque,
    io::{self, IoSlice},
    task::{Context, Poll, ready},
};

use super::{Request, SharedSession};
use crate::{Error, Result, Value, transport::Connection};

/// Requests in one system call.
const GATHERED_REQUESTS: usize = 128;

pub(super) struct Line {
    requests: VecDeque<Request>,
    /// How many requests have been sent in full.
    sent: usize,
    /// How much of the next has been sent.
    sent_bytes: usize,
    /// The replies so far to the oldest request.
    replies: Vec<Value>,
    session: SharedSession,
    /// A copy of what the session says, so that plain commands take no lock.
    is_in_transaction: bool,
    has_changed_login: bool,
}

impl Line {
    pub fn new(session: SharedSession) -> Self {
        Self {
            requests: VecDeque::new(),
            sent: 0,
            sent_bytes: 0,
            replies: Vec::new(),
            session,
            is_in_transaction: false,
            has_changed_login: false,
        }
    }

    pub fn len(&self) -> usize {
        self.requests.len()
    }

    pub fn extend(&mut self, requests: impl IntoIterator<Item = Request>) {
        self.requests.extend(requests);
    }

    pub fn oldest(&mut self) -> Option<&mut Request> {
        self.requests.front_mut()
    }

    /// How many requests the server may have seen any of.
    pub fn begun(&self) -> usize {
        self.sent + usize::from(self.sent_bytes > 0)
    }

    pub fn has_unsent(&self) -> bool {
        self.sent < self.len()
    }

    /// Whether a command that may end the connection's token has been answered since the last call.
    pub fn take_login_change(&mut self) -> bool {
        std::mem::take(&mut self.has_changed_login)
    }

    /// Whether the next request may go in a datagram that has room for so many bytes.
    pub fn next_fits(&self, room_bytes: usize) -> bool {
        let next = self.requests.get(self.sent);
        self.sent_bytes == 0
            && !self.is_in_transaction
            && next.is_some_and(|it| it.commands.fits_packet(room_bytes))
    }

    /// Moves whole requests into `packet`, up to about `enough` commands, and returns how many
    /// commands. They count as sent. Those that nobody waits for are dropped.
    pub fn fill_packet(
        &mut self,
        packet: &mut Vec<u8>,
        (most_bytes, enough): (usize, usize),
        has_dropped: &mut bool,
    ) -> usize {
        let mut count = 0;
        while count < enough && self.next_fits(most_bytes - packet.len()) {
            let request = &mut self.requests[self.sent];
            if request.claim() {
                packet.extend(std::mem::take(&mut request.commands.encoded));
                count += request.commands.len();
                self.sent += 1;
            } else {
                self.requests.remove(self.sent);
                *has_dropped = true;
            }
        }
        count
    }

    /// Takes one step towards sending what is unsent, and says whether the oldest request got further.
    pub fn poll_send(
        &mut self,
        context: &mut Context<'_>,
        connection: &mut Connection,
    ) -> Poll<io::Result<bool>> {
        let before = self.len();
        self.drop_abandoned();
        if self.len() < before {
            // The room that this has made is for the queue to fill, before anything sleeps.
            return Poll::Ready(Ok(false));
        }
        if self.sent == self.len() {
            ready!(connection.poll_flush(context))?;
            return Poll::Pending;
        }
        let mut pieces = [IoSlice::new(&[]); GATHERED_REQUESTS];
        let count = (self.len() - self.sent).min(GATHERED_REQUESTS);
        for (piece, request) in pieces.iter_mut().zip(self.requests.range(self.sent..)) {
            *piece = IoSlice::new(&request.commands.encoded);
        }
        pieces[0].advance(self.sent_bytes);
        self.sent_bytes += ready!(connection.poll_send(context, &pieces[..count]))?;
        let was_oldest = self.sent == 0;
        while let Some(request) = self.requests.get_mut(self.sent)
            && let Some(rest) = self.sent_bytes.checked_sub(request.commands.encoded.len())
        {
            request.commands.encoded = Vec::new();
            (self.sent, self.sent_bytes) = (self.sent + 1, rest);
        }
        Poll::Ready(Ok(was_oldest))
    }

    /// Of the requests that the next write would begin, drops those that nobody waits for.
    fn drop_abandoned(&mut self) {
        let mut index = self.begun();
        while index < self.len().min(self.sent + GATHERED_REQUESTS) {
            match self.requests[index].claim() {
                true => index += 1,
                false => drop(self.requests.remove(index)),
            }
        }
    }

    /// Gives a reply to the oldest request. After an error the connection is out of step.
    pub fn answer(&mut self, reply: Value) -> Result<()> {
        let begun = self.begun();
        let Some(Request { commands, .. }) = self.requests.front().filter(|_| begun > 0) else {
            return Err(hung_up(io::ErrorKind::InvalidData, &reply));
        };
        let position = self.replies.len();
        let is_last = position + 1 == commands.len();
        if is_last && self.sent == 0 {
            // Only a server that rejects a request outright answers before it has all of it.
            return Err(hung_up(io::ErrorKind::BrokenPipe, &reply));
        }
        if self.is_in_transaction || !commands.changes.is_empty() {
            let found = commands.changes.binary_search_by_key(&position, |it| it.0);
            let change = found.ok().map(|index| &commands.changes[index].1);
            self.has_changed_login |= change.is_some_and(|change| change.ends_token());
            let mut session = self.session.lock();
            session.observe(change, &reply);
            self.is_in_transaction = session.is_in_transaction();
        }
        self.replies.reserve_exact(commands.len() - position);
        self.replies.push(reply);
        if is_last && let Some(request) = self.requests.pop_front() {
            self.sent -= 1;
            let _ = request.caller.send(Ok(std::mem::take(&mut self.replies)));
        }
        Ok(())
    }

    /// Fails the requests that the server may have seen, and keeps the others for the next
    /// connection. Says whether they would mean the same there: not so within a transaction.
    pub fn lose_connection(&mut self, error: &Error) -> bool {
        let last_words = match (error, self.replies.last()) {
            (Error::Lost(cause), Some(reply @ Value::Error(_))) => {
                Some(hung_up(cause.kind(), reply))
            }
            _ => None,
        };
        let error = last_words.as_ref().unwrap_or(error);
        // A pipeline that holds both its `MULTI` and its `EXEC` takes its transaction with it.
        let is_whole = |it: &Request| !it.commands.changes_connection();
        let within_oldest = self.requests.front().is_some_and(|it| {
            let has_opened = |first: &(usize, _)| first.0 < self.replies.len();
            is_whole(it) && it.commands.changes.first().is_some_and(has_opened)
        });
        let mut can_resume = !self.is_in_transaction || within_oldest;
        for request in self.requests.drain(..self.begun()) {
            can_resume &= is_whole(&request);
            let _ = request.caller.send(Err(error.duplicate()));
        }
        (self.sent, self.sent_bytes, self.replies) = (0, 0, Vec::new());
        self.has_changed_login = false;
        if can_resume {
            self.is_in_transaction = false;
            self.session.lock().end_transaction();
        }
        can_resume
    }

    /// Fails every request. None may have been begun.
    pub fn refuse_all(&mut self, error: &Error) {
        for request in self.requests.drain(..) {
            let _ = request.caller.send(Err(error.duplicate()));
        }
    }
}

pub(super) fn hung_up(kind: io::ErrorKind, last_reply: &Value) -> Error {
    Error::Lost(match last_reply {
        Value::Error(text) => io::Error::new(kind, format!("the server's last reply was: {text}")),
        _ => io::Error::new(kind, "the server answered what it had not been asked"),
    })
}
