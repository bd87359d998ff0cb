//! A connection's input: bytes in, batches of requests out.
//!
//! Memory grows only with the bytes that have arrived, never with a length that a client announces,
//! and a request that arrives in pieces is not parsed again from its start.

use std::ops::Range;

use hither_limits as limits;

use crate::{
    ProtocolError,
    args::{Args, Span},
    inline, parse_integer,
};

const FIRST_READ_BYTES: usize = 512;
/// Bounds the work of one read, and with it the size of a batch.
const LARGEST_READ_BYTES: usize = 64 * limits::KIB;
/// A sigil, a sign, nineteen digits and the line's end fit with room to spare.
const HEADER_BYTES: usize = 32;
/// Blank lines fill no batch, so they need a bound of their own on the work of one parse.
const BLANK_REQUESTS: usize = 1024;

/// Why parsing stopped. The batch holds every request before that point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The rest has not arrived.
    NeedMore,
    /// Enough has been done for now, and more may be waiting. After very many blank lines the
    /// batch can be short, or even empty.
    BatchFull,
    /// A request given up with [`Requests::discard_partial`] has ended, and needs its error reply.
    Discarded,
    /// The input is not RESP.
    Invalid(ProtocolError),
}

/// A request of which some arguments are still to come.
#[derive(Debug)]
struct Partial {
    start: usize,
    arguments_left: usize,
    /// The bytes of the current argument that are still to be thrown away, if the request is given up.
    discarding: Option<usize>,
}

/// The unanswered input of one connection.
#[derive(Debug, Default)]
pub struct Requests {
    bytes: Vec<u8>,
    filled: usize,
    /// Everything before this position has been parsed.
    cursor: usize,
    read_bytes: usize,
    /// The words of the batch, then those of the partial request.
    spans: Vec<Span>,
    batch: Vec<Range<u32>>,
    partial: Option<Partial>,
    anonymous: bool,
}

impl Requests {
    /// Applies, or lifts, the tighter limits of a connection that has not logged in.
    pub fn set_anonymous(&mut self, anonymous: bool) {
        self.anonymous = anonymous;
    }

    /// Room for the next read. Ends the current batch.
    pub fn spare(&mut self) -> &mut [u8] {
        self.end_batch();
        let keep = self.partial.as_ref().map_or(self.cursor, |it| it.start);
        if keep > 0 {
            self.shift_down(keep);
        }
        self.read_bytes = self.read_bytes.max(FIRST_READ_BYTES);
        let end = self.filled + self.read_bytes;
        if self.bytes.len() < end {
            self.bytes.resize(end, 0);
        }
        &mut self.bytes[self.filled..end]
    }

    /// Takes in the first `count` bytes of [`Self::spare`].
    pub fn received(&mut self, count: usize) {
        self.filled += count;
        if count == self.read_bytes && !self.anonymous {
            self.read_bytes = (self.read_bytes * 4).min(LARGEST_READ_BYTES);
        }
    }

    /// Throws away all input, and takes `bytes` in its place.
    #[inline]
    pub fn replace(&mut self, bytes: &[u8]) {
        self.batch.clear();
        self.spans.clear();
        if self.bytes.len() < bytes.len() {
            self.bytes.resize(bytes.len(), 0);
        }
        self.bytes[..bytes.len()].copy_from_slice(bytes);
        (self.filled, self.cursor, self.partial) = (bytes.len(), 0, None);
    }

    /// Whether the input ends between two requests, and all of it has been parsed.
    #[inline]
    pub fn is_drained(&self) -> bool {
        self.cursor == self.filled && self.partial.is_none()
    }

    /// Replaces the batch with up to `most` further requests.
    #[inline]
    pub fn parse(&mut self, most: usize) -> Stop {
        self.end_batch();
        let mut attempts_left = most.saturating_add(BLANK_REQUESTS);
        while self.batch.len() < most && attempts_left > 0 {
            if !self.parse_usual()
                && let Err(stop) = self.parse_one()
            {
                return stop;
            }
            attempts_left -= 1;
        }
        Stop::BatchFull
    }

    /// The number of requests in the batch.
    #[inline]
    pub fn len(&self) -> usize {
        self.batch.len()
    }

    /// Whether the batch is empty.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.batch.is_empty()
    }

    /// One request of the batch. It has at least one word.
    #[inline]
    pub fn get(&self, index: usize) -> Args<'_> {
        let words = &self.batch[index];
        Args {
            bytes: &self.bytes,
            spans: &self.spans[words.start as usize..words.end as usize],
        }
    }

    /// The bytes that have arrived for requests that are not yet complete.
    pub fn pending_bytes(&self) -> usize {
        self.filled - self.partial.as_ref().map_or(self.cursor, |it| it.start)
    }

    /// The memory in use.
    pub fn held_bytes(&self) -> usize {
        self.bytes.len() + size_of_val(self.spans.as_slice())
    }

    /// Gives up a request for which there is no room. The rest of it is thrown away as it arrives,
    /// so the connection stays usable. Ends the current batch.
    pub fn discard_partial(&mut self) {
        self.end_batch();
        if let Some(partial) = &mut self.partial {
            partial.discarding.get_or_insert(0);
            partial.start = self.cursor;
            self.spans.clear();
        }
    }

    /// Hands over the memory that earlier requests left behind, for the caller to free. If there is
    /// any, this ends the current batch.
    pub fn take_surplus(&mut self) -> Option<Vec<u8>> {
        let pending = self.pending_bytes();
        if self.bytes.len() <= pending + 4 * FIRST_READ_BYTES || pending > 2 * LARGEST_READ_BYTES {
            return None;
        }
        self.read_bytes = FIRST_READ_BYTES;
        self.spare();
        self.spans.shrink_to_fit();
        let kept = self.bytes[..self.filled].to_vec();
        Some(std::mem::replace(&mut self.bytes, kept))
    }

    #[inline]
    fn end_batch(&mut self) {
        if let Some(last) = self.batch.last() {
            self.spans.drain(..last.end as usize);
            self.batch.clear();
        }
    }

    fn shift_down(&mut self, by: usize) {
        self.bytes.copy_within(by..self.filled, 0);
        self.filled -= by;
        self.cursor -= by;
        if let Some(partial) = &mut self.partial {
            partial.start = 0;
        }
        for span in &mut self.spans {
            span.start -= by as u32;
            span.end -= by as u32;
        }
    }

    /// Takes a request that has arrived whole, with up to nine words of fewer than 1,000 bytes each, which
    /// is within every limit. For any other it changes nothing.
    #[inline(always)]
    fn parse_usual(&mut self) -> bool {
        if self.partial.is_some() || self.anonymous {
            return false;
        }
        let input = &self.bytes[..self.filled];
        let [b'*', count @ b'1'..=b'9', b'\r', b'\n', ..] = input[self.cursor..] else {
            return false;
        };
        let (first, mut cursor) = (self.spans.len(), self.cursor + 4);
        for _ in b'0'..count {
            let Some(span) = short_argument(input, cursor) else {
                self.spans.truncate(first);
                return false;
            };
            self.spans.push(span);
            cursor = span.end as usize + 2;
        }
        self.batch.push(first as u32..self.spans.len() as u32);
        self.cursor = cursor;
        true
    }

    #[inline(never)]
    fn parse_one(&mut self) -> Result<(), Stop> {
        let (start, count) = match self.partial.take() {
            Some(Partial {
                arguments_left,
                discarding: Some(bytes_left),
                ..
            }) => return Err(self.discard(arguments_left, bytes_left)),
            Some(partial) => (partial.start, partial.arguments_left),
            None if self.cursor == self.filled => return Err(Stop::NeedMore),
            None if self.bytes[self.cursor] == b'*' => (self.cursor, self.argument_count()?),
            None => (self.cursor, self.inline_request().map(|()| 0)?),
        };
        for done in 0..count {
            if let Err(stop) = self.argument(start) {
                self.partial = Some(Partial {
                    start,
                    arguments_left: count - done,
                    discarding: None,
                });
                return Err(stop);
            }
        }
        // A blank line and an empty array are no request at all.
        let first = self.batch.last().map_or(0, |last| last.end);
        if self.spans.len() as u32 > first {
            self.batch.push(first..self.spans.len() as u32);
        }
        Ok(())
    }

    #[inline]
    fn argument_count(&mut self) -> Result<usize, Stop> {
        let (count, end) = self.header(ProtocolError::ArgumentCount)?;
        if count > limits::REQUEST_ARGUMENTS as i64 {
            return Err(Stop::Invalid(ProtocolError::ArgumentCount));
        }
        if self.anonymous && count > limits::ANONYMOUS_REQUEST_ARGUMENTS as i64 {
            return Err(Stop::Invalid(ProtocolError::AnonymousArgumentCount));
        }
        self.cursor = end;
        Ok(count.max(0) as usize)
    }

    /// The length of the argument at the cursor, and where its bytes begin.
    #[inline]
    fn argument_header(&self) -> Result<(usize, usize), Stop> {
        match self.bytes[self.cursor..self.filled].first() {
            Some(b'$') => {}
            Some(&other) => return Err(Stop::Invalid(ProtocolError::NotBulk(other))),
            None => return Err(Stop::NeedMore),
        }
        let (length, start) = self.header(ProtocolError::ArgumentLength)?;
        if length as u64 > limits::ARGUMENT_BYTES as u64 {
            return Err(Stop::Invalid(ProtocolError::ArgumentLength));
        }
        Ok((length as usize, start))
    }

    #[inline]
    fn argument(&mut self, request_start: usize) -> Result<(), Stop> {
        let (length, start) = self.argument_header()?;
        let end = start + length;
        if end - request_start > limits::ANONYMOUS_REQUEST_BYTES {
            if self.anonymous {
                return Err(Stop::Invalid(ProtocolError::AnonymousArgumentLength));
            }
            if end - request_start > limits::REQUEST_BYTES {
                return Err(Stop::Invalid(ProtocolError::LongRequest));
            }
        }
        match self.bytes[..self.filled].get(end..end + 2) {
            Some(b"\r\n") => {}
            Some(_) => return Err(Stop::Invalid(ProtocolError::LineEnd)),
            None => return Err(Stop::NeedMore),
        }
        self.spans.push(Span {
            start: start as u32,
            end: end as u32,
        });
        self.cursor = end + 2;
        Ok(())
    }

    /// The number after the sigil at the cursor, and the position after its line.
    #[inline(always)]
    fn header(&self, invalid: ProtocolError) -> Result<(i64, usize), Stop> {
        let text = &self.bytes[self.cursor..self.filled];
        let (number, width) = match text.first_chunk().and_then(short_header) {
            Some((number, width)) => (number as i64, width),
            None => long_header(text, invalid)?,
        };
        Ok((number, self.cursor + width))
    }

    fn inline_request(&mut self) -> Result<(), Stop> {
        let most = match self.anonymous {
            true => limits::ANONYMOUS_REQUEST_BYTES,
            false => limits::INLINE_REQUEST_BYTES,
        };
        let text = &self.bytes[self.cursor..self.filled.min(self.cursor + most)];
        let Some(length) = memchr::memchr(b'\n', text) else {
            return Err(match text.len() == most {
                true => Stop::Invalid(ProtocolError::LongInline),
                false => Stop::NeedMore,
            });
        };
        let end = self.cursor + length;
        inline::split(&mut self.bytes, self.cursor, end, &mut self.spans).map_err(Stop::Invalid)?;
        self.cursor = end + 1;
        Ok(())
    }

    #[cold]
    fn discard(&mut self, mut arguments_left: usize, mut bytes_left: usize) -> Stop {
        let stop = loop {
            let skipped = bytes_left.min(self.filled - self.cursor);
            self.cursor += skipped;
            bytes_left -= skipped;
            if bytes_left > 0 {
                break Stop::NeedMore;
            }
            if arguments_left == 0 {
                return Stop::Discarded;
            }
            match self.argument_header() {
                Ok((length, start)) => (bytes_left, self.cursor) = (length + 2, start),
                Err(stop) => break stop,
            }
            arguments_left -= 1;
        };
        self.partial = Some(Partial {
            start: self.cursor,
            arguments_left,
            discarding: Some(bytes_left),
        });
        stop
    }
}

/// The argument at `cursor`, if it is short, whole and valid.
#[inline(always)]
fn short_argument(input: &[u8], cursor: usize) -> Option<Span> {
    let line = input.get(cursor..)?.first_chunk()?;
    let (length, width) = short_header(line).filter(|_| line[0] == b'$')?;
    let (start, end) = (cursor + width, cursor + width + length);
    (input.get(end..end + 2)? == b"\r\n").then_some(Span {
        start: start as u32,
        end: end as u32,
    })
}

/// The number in a header line of up to three digits, and the line's width.
#[inline(always)]
fn short_header(line: &[u8; 6]) -> Option<(usize, usize)> {
    let digit = |byte: u8| usize::from(byte - b'0');
    match *line {
        [_, a @ b'0'..=b'9', b'\r', b'\n', ..] => Some((digit(a), 4)),
        [_, a @ b'1'..=b'9', b @ b'0'..=b'9', b'\r', b'\n', _] => {
            Some((digit(a) * 10 + digit(b), 5))
        }
        [
            _,
            a @ b'1'..=b'9',
            b @ b'0'..=b'9',
            c @ b'0'..=b'9',
            b'\r',
            b'\n',
        ] => Some((digit(a) * 100 + digit(b) * 10 + digit(c), 6)),
        _ => None,
    }
}

/// The number in a header line of any width, and that width.
fn long_header(text: &[u8], invalid: ProtocolError) -> Result<(i64, usize), Stop> {
    let mut line = text.iter().take(HEADER_BYTES);
    let Some(end) = line.position(|byte| matches!(byte, b'\r' | b'\n')) else {
        return Err(match text.len() >= HEADER_BYTES {
            true => Stop::Invalid(invalid),
            false => Stop::NeedMore,
        });
    };
    match text[end..] {
        [b'\r', b'\n', ..] => {}
        [b'\r'] => return Err(Stop::NeedMore),
        [b'\r', ..] => return Err(Stop::Invalid(ProtocolError::LineEnd)),
        _ => return Err(Stop::Invalid(invalid)),
    }
    let number = parse_integer(&text[1..end]).ok_or(Stop::Invalid(invalid))?;
    Ok((number, end + 2))
}
