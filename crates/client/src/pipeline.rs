//! Requests that are sent together.

use crate::{ToWords, Words};

/// Commands for [`Client::pipeline`](crate::Client::pipeline) to send without waiting for each reply.
///
/// They take effect in order, but not atomically: for that, put `MULTI` first and `EXEC` last.
#[derive(Clone, Default)]
pub struct Pipeline {
    pub(crate) encoded: Vec<u8>,
    pub(crate) has_empty_command: bool,
    length: usize,
}

impl Pipeline {
    /// A pipeline with no commands.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one command.
    pub fn add(&mut self, command: impl ToWords) -> &mut Self {
        let words = Words::of(command);
        words.encode_request(&mut self.encoded);
        self.has_empty_command |= words.count() == 0;
        self.length += 1;
        self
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
