//! Work that an import could not finish at once. It is done in pieces, with yields in between,
//! while the guest stands still.

use std::ops::Range;

use hither_limits::functions::FUNCTION_REPLY_BYTES;

use super::{
    Host, Outcome, PIECE_BYTES, fetch::Lookup, handles::Source, memory::SPAN_BYTES,
    state::KEPT_BYTES,
};
use crate::{Data, Failure};

/// The estimated cost of copying one word of a command, apart from its bytes.
const WORD_NS: usize = 10;

pub enum Job<Entry> {
    /// Part of a value, to this place in the guest's memory.
    CopyIn(Source<Entry>, Range<usize>, usize),
    /// Part of a value, into the reply as a string.
    CopyOut(Source<Entry>, Range<usize>),
    /// A key, its value and its deadline.
    Put(Source<Entry>, Source<Entry>, Option<u64>),
    /// The spans of a command's words, in the guest's memory.
    Command(Range<usize>),
    /// A lookup whose values have yet to come.
    Fetch(Lookup),
}

fn pieces(range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    let starts = range.step_by(PIECE_BYTES);
    starts.map(move |start| start..end.min(start + PIECE_BYTES))
}

impl<D: Data> Host<'_, D> {
    /// Returns the import's final result, given the one that it returned with its flag.
    pub async fn run(&mut self, job: Job<D::Entry>, result: i64) -> Outcome {
        match job {
            Job::CopyIn(source, range, destination) => {
                for piece in pieces(range.clone()) {
                    let start = destination + (piece.start - range.start);
                    self.copy_piece_in(source, piece, start)?;
                    self.pace().await?;
                }
            }
            Job::CopyOut(source, range) => {
                self.call().reply.begin_bulk(range.len());
                for piece in pieces(range) {
                    self.copy_piece_out(source, piece)?;
                    self.pace().await?;
                }
                self.call().reply.end_bulk();
            }
            Job::Put(key, value, deadline_ms) => self.put_large(key, value, deadline_ms).await?,
            Job::Fetch(lookup) => return self.fetch(lookup).await,
            Job::Command(spans) => {
                let word_bytes = self.gather_words(spans).await?;
                self.execute(word_bytes).await?;
                return self.keep_response().await;
            }
        }
        Ok(result)
    }

    async fn pace(&mut self) -> Result<(), Failure> {
        if self.is_due() {
            self.checkpoint()?;
            self.state.meter.pace().await;
        }
        Ok(())
    }

    async fn put_large(
        &mut self,
        key: Source<D::Entry>,
        value: Source<D::Entry>,
        deadline_ms: Option<u64>,
    ) -> Result<(), Failure> {
        let (state, call) = self.parts();
        let (key, transaction) = (state.unstored(call.inputs, key), &mut *call.transaction);
        let value = match value {
            Source::Stored(entry) => Err(entry),
            other => Ok(state.unstored(call.inputs, other)),
        };
        let put = async move {
            match value {
                Ok(bytes) => D::put(transaction, key, bytes, deadline_ms).await,
                Err(entry) => D::copy_entry(transaction, key, entry, deadline_ms).await,
            }
        };
        // SAFETY: A job runs inside its guest.
        let (result, yielded) = unsafe { state.meter.wait_for(put) }.await;
        result?;
        self.check_if(yielded)
    }

    /// The meter cannot ask the transaction about a yield that the transaction itself makes.
    fn check_if(&mut self, yielded: bool) -> Result<(), Failure> {
        match yielded {
            true => D::check(self.call().transaction),
            false => Ok(()),
        }
    }

    /// Copies a command's words out of the guest, and returns their total length.
    async fn gather_words(&mut self, spans: Range<usize>) -> Result<usize, Failure> {
        let mut word_bytes = 0;
        for start in spans.step_by(SPAN_BYTES) {
            let state = &mut *self.state;
            let word = state
                .memory
                .span(state.memory.all()[start..].as_chunks().0[0])?;
            if state.words.held_bytes() + word.len() > FUNCTION_REPLY_BYTES {
                return Err(Failure::Limit(FUNCTION_REPLY_BYTES, "bytes in a command"));
            }
            state.words.push(&[]);
            word_bytes += word.len();
            for piece in pieces(word) {
                self.add_bytes(piece.len());
                self.state
                    .words
                    .extend_last(&self.state.memory.all()[piece]);
                self.pace().await?;
            }
            self.add_work(WORD_NS);
            self.pace().await?;
        }
        Ok(word_bytes)
    }

    async fn execute(&mut self, word_bytes: usize) -> Result<(), Failure> {
        let (state, call) = self.parts();
        let words = state.words.args();
        let command = D::command(call.transaction, words, call.read_only, &mut state.response);
        // SAFETY: A job runs inside its guest.
        let (writes, yielded) = unsafe { state.meter.wait_for(command) }.await;
        if writes? {
            call.usage.writes += 1;
            call.usage.written_bytes += word_bytes as u64;
        } else {
            call.usage.reads += 1;
        }
        match state.words.held_bytes() > KEPT_BYTES / 8 {
            true => state.reaper.discard(std::mem::take(&mut state.words)),
            false => state.words.clear(),
        }
        self.check_if(yielded)
    }

    /// Moves the command's reply, which may point to stored values, into one run of bytes.
    async fn keep_response(&mut self) -> Outcome {
        let start = self.state.handles.responses.len();
        while !self.state.response.is_empty() {
            let state = &mut *self.state;
            let chunk = state.response.chunks().next().unwrap_or_default();
            if state.handles.responses.len() + chunk.len() > FUNCTION_REPLY_BYTES {
                let what = "bytes of commands' replies held at a time";
                return Err(Failure::Limit(FUNCTION_REPLY_BYTES, what));
            }
            let length = chunk.len().min(PIECE_BYTES);
            state.handles.responses.extend_from_slice(&chunk[..length]);
            state.response.sent(length);
            self.add_work(WORD_NS + length / 2);
            self.pace().await?;
        }
        if let Some(surplus) = self.state.response.take_surplus() {
            self.state.reaper.discard(surplus);
        }
        let end = self.state.handles.responses.len();
        self.call().usage.read_bytes += (end - start) as u64;
        self.state
            .handles
            .open(Source::Response(start, end), end - start)
    }
}
