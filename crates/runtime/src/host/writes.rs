//! The imports that change data, and the one that runs a command.

use hither_limits::{KEY_BYTES, REQUEST_ARGUMENTS};
use hither_resp::Args;

use super::{
    Host, Outcome, PIECE_BYTES, State, handles::Source, jobs::Job, memory::SPAN_BYTES,
    reads::LOOKUP_NS,
};
use crate::{Data, Failure};

impl<D: Data> Host<'_, D> {
    #[inline]
    pub fn put(
        &mut self,
        key: u32,
        key_length: u32,
        value: u32,
        value_length: u32,
        deadline_ms: i64,
    ) -> Outcome {
        let value = self.state.memory.range(value, value_length)?;
        self.write(
            key,
            key_length,
            Source::Guest(value.start, value.end),
            deadline_ms,
        )
    }

    #[inline]
    pub fn put_handle(
        &mut self,
        key: u32,
        key_length: u32,
        handle: u32,
        deadline_ms: i64,
    ) -> Outcome {
        self.write(
            key,
            key_length,
            self.state.handles.get(handle)?,
            deadline_ms,
        )
    }

    pub fn delete(&mut self, key: u32, key_length: u32) -> Outcome {
        let (key, key_length) = self.begin_write(key, key_length)?;
        if key_length > KEY_BYTES {
            return Ok(0);
        }
        let (state, call) = self.parts();
        D::delete(call.transaction, state.unstored(call.inputs, key)).map(i64::from)
    }

    pub fn command(&mut self, words: u32, count: u32) -> Outcome {
        if count == 0 {
            return Err(Failure::Misuse("ran a command with no words"));
        }
        if count as usize > REQUEST_ARGUMENTS {
            return Err(Failure::Limit(REQUEST_ARGUMENTS, "words in a command"));
        }
        self.defer(Job::Command(
            self.state.memory.array(words, count, SPAN_BYTES)?,
        ));
        Ok(0)
    }

    #[inline]
    fn begin_write(
        &mut self,
        key: u32,
        key_length: u32,
    ) -> Result<(Source<D::Entry>, usize), Failure> {
        if self.call().read_only {
            return Err(Failure::ReadOnly);
        }
        self.call().usage.writes += 1;
        let (key, key_length) = self.key(key, key_length)?;
        self.add_work(LOOKUP_NS + key_length / 2);
        Ok((key, key_length))
    }

    #[inline]
    fn write(
        &mut self,
        key: u32,
        key_length: u32,
        value: Source<D::Entry>,
        deadline_ms: i64,
    ) -> Outcome {
        let (key, key_length) = self.begin_write(key, key_length)?;
        if key_length > KEY_BYTES {
            return Err(Failure::Limit(KEY_BYTES, "bytes in a key"));
        }
        let deadline_ms = match deadline_ms {
            ..0 => return Err(Failure::Misuse("gave a deadline that is out of range")),
            0 => None,
            1.. => Some(deadline_ms as u64),
        };
        let length = self.length(value);
        self.add_bytes(length.min(PIECE_BYTES));
        let (state, call) = self.parts();
        call.usage.written_bytes += length as u64;
        let key_bytes = state.unstored(call.inputs, key);
        match value {
            Source::Stored(entry) if D::can_share(call.transaction, entry) => {
                D::put_entry(call.transaction, key_bytes, entry, deadline_ms)?
            }
            Source::Stored(_) => self.defer(Job::Put(key, value, deadline_ms)),
            _ if length > PIECE_BYTES => self.defer(Job::Put(key, value, deadline_ms)),
            _ => {
                let value = state.unstored(call.inputs, value);
                D::put_small(call.transaction, key_bytes, value, deadline_ms)?;
            }
        }
        Ok(0)
    }
}

impl<D: Data> State<D> {
    /// The bytes of anything but a stored value, for which the transaction need not be borrowed.
    #[inline(always)]
    pub(super) fn unstored<'a>(&'a self, inputs: Args<'a>, source: Source<D::Entry>) -> &'a [u8] {
        match source {
            Source::Input(index) => inputs.at(index),
            Source::Response(start, end) => &self.handles.responses[start..end],
            Source::Guest(start, end) => &self.memory.all()[start..end],
            Source::Stored(_) => unreachable!("callers deal with stored values first"),
        }
    }
}
