//! Requests that are sent together.

use crate::{
    Error, Result, ServerError, ToWords, Value, Words,
    nature::{Change, Nature},
};

/// The outcome of each command of a pipeline or a transaction, in order.
pub type Replies = Vec<Result<Value, ServerError>>;

/// Commands to send without waiting for each reply.
///
/// [`Client::pipeline`](crate::Client::pipeline) runs them in order, and
/// [`Client::transaction`](crate::Client::transaction) also atomically. A function that one of them
/// calls always runs on the server.
#[derive(Clone, Default)]
pub struct Pipeline {
    pub(crate) encoded: Vec<u8>,
    length: usize,
    /// The commands that change their connection, with their positions.
    pub(crate) changes: Vec<(usize, Change)>,
    /// Whether the server may hold back a reply for as long as it likes.
    pub(crate) blocks: bool,
    /// Whether the connection is left other than it was found, an open `MULTI` aside.
    leaves_state: bool,
    is_in_multi: bool,
    is_streamed: bool,
    has_empty_command: bool,
    refusal: Option<&'static str>,
}

impl Pipeline {
    /// A pipeline with no commands.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn of(command: impl ToWords) -> Self {
        let mut pipeline = Self::new();
        pipeline.add(command);
        pipeline
    }

    /// One encoded command, which is known to be plain.
    pub(crate) fn plain(encoded: Vec<u8>) -> Self {
        Self {
            encoded,
            length: 1,
            ..Self::default()
        }
    }

    /// Adds one command.
    pub fn add(&mut self, command: impl ToWords) -> &mut Self {
        let words = Words::of(command);
        words.encode_request(&mut self.encoded);
        match Nature::of(&words) {
            Nature::Plain => {}
            Nature::Streamed => self.is_streamed = true,
            Nature::Empty => self.has_empty_command = true,
            Nature::Blocking => self.blocks |= !self.is_in_multi,
            Nature::Refused(reason) => self.refusal = Some(reason),
            Nature::Changing(change) => {
                match change {
                    Change::Multi => self.is_in_multi = true,
                    Change::Exec | Change::Discard if self.is_in_multi => self.is_in_multi = false,
                    _ => self.leaves_state = true,
                }
                self.changes.push((self.length, change));
            }
        }
        self.length += 1;
        self
    }

    /// The same commands between `MULTI` and `EXEC`.
    pub(crate) fn atomic(&self) -> Result<Self> {
        self.check()?;
        if !self.changes.is_empty() {
            return Err(Error::Misuse(
                "a transaction cannot hold MULTI, EXEC, WATCH, SELECT or another command that changes the connection",
            ));
        }
        let mut atomic = Self::of("MULTI");
        atomic.encoded.extend_from_slice(&self.encoded);
        atomic.length += self.length;
        atomic.add("EXEC");
        Ok(atomic)
    }

    /// Fails if these commands may not be sent at all.
    pub(crate) fn check(&self) -> Result<()> {
        match (self.has_empty_command, self.refusal) {
            (true, _) => Err(Error::EmptyCommand),
            (_, Some(reason)) => Err(Error::Misuse(reason)),
            _ => Ok(()),
        }
    }

    /// Whether later requests on the same connection would mean something else.
    pub(crate) fn changes_connection(&self) -> bool {
        self.leaves_state || self.is_in_multi
    }

    /// Whether these commands may go in a datagram that has room for so many bytes.
    pub(crate) fn fits_packet(&self, room_bytes: usize) -> bool {
        self.encoded.len() <= room_bytes
            && self.changes.is_empty()
            && !self.blocks
            && !self.is_streamed
    }

    /// The number of commands.
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether there is no command.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }
}

impl<Command: ToWords> FromIterator<Command> for Pipeline {
    fn from_iter<I: IntoIterator<Item = Command>>(commands: I) -> Self {
        let mut pipeline = Self::new();
        for command in commands {
            pipeline.add(command);
        }
        pipeline
    }
}

impl std::fmt::Debug for Pipeline {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Pipeline of {} commands", self.length)
    }
}
