//! A connection's output. Replies are written in RESP3's terms and lowered for RESP2 as Redis does.
//!
//! No text can break the framing: a line break inside a status or an error becomes a space.

use std::{collections::VecDeque, io::IoSlice};

use crate::DoubleText;

/// The version of the protocol that a connection speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protocol {
    /// What a connection speaks until it sends `HELLO 3`.
    #[default]
    Resp2,
    /// Adds maps, sets, doubles, booleans and one null.
    Resp3,
}

/// Bytes that are sent from where they lie, instead of being copied into the output.
pub type Attachment = Box<dyn AsRef<[u8]> + Send + Sync>;

/// A position between replies, to which the output can be cut back.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    bytes: usize,
    attachments: usize,
}

/// The place of an array's header, whose length is known only after its elements are written.
#[derive(Debug)]
#[must_use = "the array has no header until `finish_array`"]
pub struct Deferred(Mark);

/// Replies that have not been sent yet.
#[derive(Default)]
pub struct Writer {
    bytes: Vec<u8>,
    /// Each belongs before the byte at its position.
    attachments: VecDeque<(usize, Attachment)>,
    sent_bytes: usize,
    sent_of_attachment: usize,
    /// The most that it held before it was last cut back or emptied.
    peak_bytes: usize,
    protocol: Protocol,
}

impl Writer {
    /// An empty output.
    pub fn new(protocol: Protocol) -> Self {
        Self {
            protocol,
            ..Self::default()
        }
    }

    /// The protocol of the replies to come.
    #[inline]
    pub fn protocol(&self) -> Protocol {
        self.protocol
    }

    /// Sets the protocol of the replies to come.
    pub fn set_protocol(&mut self, protocol: Protocol) {
        self.protocol = protocol;
    }

    /// The status `OK`.
    #[inline]
    pub fn ok(&mut self) {
        self.raw(b"+OK\r\n");
    }

    /// A status.
    pub fn simple(&mut self, text: impl AsRef<[u8]>) {
        self.line(b'+', text.as_ref());
    }

    /// An error. By convention `text` starts with a code in capitals, such as `ERR`.
    pub fn error(&mut self, text: impl AsRef<[u8]>) {
        self.line(b'-', text.as_ref());
    }

    /// An integer.
    #[inline]
    pub fn integer(&mut self, number: i64) {
        self.bytes.push(b':');
        self.raw(itoa::Buffer::new().format(number).as_bytes());
        self.raw(b"\r\n");
    }

    /// A string of any bytes.
    #[inline]
    pub fn bulk(&mut self, bytes: impl AsRef<[u8]>) {
        string(&mut self.bytes, b'$', bytes.as_ref());
    }

    /// Starts a string that is written in pieces with [`Self::raw`] and ended with [`Self::end_bulk`].
    #[inline]
    pub fn begin_bulk(&mut self, length: usize) {
        header(&mut self.bytes, b'$', length);
    }

    /// Ends a string started with [`Self::begin_bulk`].
    #[inline]
    pub fn end_bulk(&mut self) {
        self.raw(b"\r\n");
    }

    /// A string that is sent from where it lies.
    pub fn bulk_attached(&mut self, attachment: Attachment) {
        self.begin_bulk((*attachment).as_ref().len());
        self.attachments.push_back((self.bytes.len(), attachment));
        self.end_bulk();
    }

    /// Text that a person reads as it is, such as the reply to `INFO`.
    pub fn verbatim(&mut self, text: &str) {
        match self.protocol {
            Protocol::Resp2 => self.bulk(text),
            Protocol::Resp3 => string(&mut self.bytes, b'=', format!("txt:{text}").as_bytes()),
        }
    }

    /// Makes verbatim text of the `length` bytes that were written with [`Self::raw`] since `start`.
    pub fn finish_verbatim(&mut self, start: Mark, length: usize) {
        let (sigil, prefix) = self.pick((b'$', ""), (b'=', "txt:"));
        let mut line = Vec::new();
        header(&mut line, sigil, prefix.len() + length);
        line.extend(prefix.bytes());
        self.insert(start, line);
        self.end_bulk();
    }

    /// The absence of a string.
    #[inline]
    pub fn null(&mut self) {
        self.raw(self.pick::<&[u8]>(b"$-1\r\n", b"_\r\n"));
    }

    /// The absence of an array.
    pub fn null_array(&mut self) {
        self.raw(self.pick::<&[u8]>(b"*-1\r\n", b"_\r\n"));
    }

    /// A boolean; 1 or 0 in RESP2.
    pub fn boolean(&mut self, value: bool) {
        self.raw(match value {
            true => self.pick(b":1\r\n", b"#t\r\n"),
            false => self.pick(b":0\r\n", b"#f\r\n"),
        });
    }

    /// A double; a string in RESP2.
    pub fn double(&mut self, value: f64) {
        let text = DoubleText::new(value);
        match self.protocol {
            Protocol::Resp2 => self.bulk(text),
            Protocol::Resp3 => self.line(b',', text.as_ref()),
        }
    }

    /// Starts an array of `length` replies.
    #[inline]
    pub fn array(&mut self, length: usize) {
        header(&mut self.bytes, b'*', length);
    }

    /// Starts a set of `length` replies; an array in RESP2.
    pub fn set(&mut self, length: usize) {
        let sigil = self.pick(b'*', b'~');
        header(&mut self.bytes, sigil, length);
    }

    /// Starts a message of `length` parts that is no reply; an array in RESP2.
    pub fn push(&mut self, length: usize) {
        let sigil = self.pick(b'*', b'>');
        header(&mut self.bytes, sigil, length);
    }

    /// Starts a map of `pairs` keys and values; a flat array in RESP2.
    pub fn map(&mut self, pairs: usize) {
        let (sigil, length) = self.pick((b'*', pairs.saturating_mul(2)), (b'%', pairs));
        header(&mut self.bytes, sigil, length);
    }

    /// Starts an array whose length is not known yet.
    pub fn defer_array(&mut self) -> Deferred {
        Deferred(self.mark())
    }

    /// Gives a deferred array its length.
    pub fn finish_array(&mut self, deferred: Deferred, length: usize) {
        self.finish(deferred, b'*', length);
    }

    /// Makes a deferred array a set of this length.
    pub fn finish_set(&mut self, deferred: Deferred, length: usize) {
        self.finish(deferred, self.pick(b'*', b'~'), length);
    }

    fn finish(&mut self, Deferred(mark): Deferred, sigil: u8, length: usize) {
        let mut line = Vec::new();
        header(&mut line, sigil, length);
        self.insert(mark, line);
    }

    /// Puts encoded bytes at an earlier position. Marks taken after that position become invalid.
    pub fn insert(&mut self, mark: Mark, encoded: Vec<u8>) {
        const LONGEST_MOVE_BYTES: usize = 64 * hither_limits::KIB;
        if self.bytes.len() - mark.bytes > LONGEST_MOVE_BYTES {
            let attachment = (mark.bytes, Box::new(encoded) as Attachment);
            self.attachments.insert(mark.attachments, attachment);
            return;
        }
        for (position, _) in self.attachments.range_mut(mark.attachments..) {
            *position += encoded.len();
        }
        self.bytes.splice(mark.bytes..mark.bytes, encoded);
    }

    /// Bytes that are already encoded.
    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// The current end of the output. It is valid until the next [`Self::sent`].
    #[inline]
    pub fn mark(&self) -> Mark {
        Mark {
            bytes: self.bytes.len(),
            attachments: self.attachments.len(),
        }
    }

    /// Whether the reply that starts at `mark` is a null of any kind.
    pub fn is_null_since(&self, mark: Mark) -> bool {
        matches!(
            self.bytes[mark.bytes..],
            [b'_', ..] | [b'$' | b'*', b'-', ..]
        )
    }

    /// Takes back everything written since `mark`.
    pub fn rewind(&mut self, mark: Mark) {
        self.peak_bytes = self.touched_bytes();
        self.bytes.truncate(mark.bytes);
        self.attachments.truncate(mark.attachments);
    }

    /// Whether everything has been sent.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The memory in use, not counting the bytes that attachments point to.
    #[inline]
    pub fn held_bytes(&self) -> usize {
        const ATTACHMENT_BYTES: usize = 96;
        self.bytes.len() + self.attachments.len() * ATTACHMENT_BYTES
    }

    /// The most memory that it has had in use, which stays behind it.
    #[inline]
    pub fn touched_bytes(&self) -> usize {
        self.peak_bytes.max(self.held_bytes())
    }

    /// Whether any reply refers to bytes outside the output.
    #[inline]
    pub fn has_attachments(&self) -> bool {
        !self.attachments.is_empty()
    }

    /// The unsent bytes in order, as pieces that are never empty.
    pub fn chunks(&self) -> impl Iterator<Item = &[u8]> {
        let last = self.attachments.back().map_or(self.sent_bytes, |it| it.0);
        let (mut start, mut skip) = (self.sent_bytes, self.sent_of_attachment);
        self.attachments
            .iter()
            .flat_map(move |(position, attachment)| {
                let before = &self.bytes[std::mem::replace(&mut start, *position)..*position];
                [
                    before,
                    &(**attachment).as_ref()[std::mem::take(&mut skip)..],
                ]
            })
            .chain([&self.bytes[last..]])
            .filter(|chunk| !chunk.is_empty())
    }

    /// Points `slices` at up to `most_bytes` of the unsent bytes, and returns how many it used.
    pub fn fill<'a>(&'a self, slices: &mut [IoSlice<'a>], mut most_bytes: usize) -> usize {
        let mut used = 0;
        for (slice, chunk) in slices.iter_mut().zip(self.chunks()) {
            let length = chunk.len().min(most_bytes);
            *slice = IoSlice::new(&chunk[..length]);
            used += 1;
            most_bytes -= length;
            if most_bytes == 0 {
                break;
            }
        }
        used
    }

    /// Drops the first `count` unsent bytes.
    #[inline]
    pub fn sent(&mut self, mut count: usize) {
        self.peak_bytes = self.touched_bytes();
        while let Some((position, attachment)) = self.attachments.front() {
            let before = count.min(position - self.sent_bytes);
            self.sent_bytes += before;
            count -= before;
            let left = (**attachment).as_ref().len() - self.sent_of_attachment;
            if self.sent_bytes < *position || count < left {
                self.sent_of_attachment += count;
                return;
            }
            count -= left;
            self.sent_of_attachment = 0;
            self.attachments.pop_front();
        }
        self.sent_bytes += count;
        if self.sent_bytes == self.bytes.len() {
            self.sent_bytes = 0;
            self.bytes.clear();
        }
    }

    /// Hands over the memory that a large reply left behind, for the caller to free.
    pub fn take_surplus(&mut self) -> Option<Vec<u8>> {
        const KEPT_BYTES: usize = 256 * hither_limits::KIB;
        (self.is_empty() && self.bytes.capacity() > KEPT_BYTES).then(|| {
            (self.attachments, self.peak_bytes) = (VecDeque::new(), 0);
            std::mem::take(&mut self.bytes)
        })
    }

    /// A copy of the unsent bytes.
    pub fn to_vec(&self) -> Vec<u8> {
        self.chunks().collect::<Vec<_>>().concat()
    }

    #[inline]
    fn pick<T>(&self, resp2: T, resp3: T) -> T {
        match self.protocol {
            Protocol::Resp2 => resp2,
            Protocol::Resp3 => resp3,
        }
    }

    fn line(&mut self, sigil: u8, text: &[u8]) {
        self.bytes.push(sigil);
        self.bytes.extend(text.iter().map(|&byte| match byte {
            b'\r' | b'\n' => b' ',
            other => other,
        }));
        self.raw(b"\r\n");
    }
}

#[inline(always)]
pub(crate) fn header(output: &mut Vec<u8>, sigil: u8, length: usize) {
    // Copies of a fixed size compile to single stores, where the general case calls `memcpy`.
    let digit = |power: usize| b'0' + (length / power % 10) as u8;
    match length {
        0..10 => output.extend_from_slice(&[sigil, digit(1), b'\r', b'\n']),
        10..100 => output.extend_from_slice(&[sigil, digit(10), digit(1), b'\r', b'\n']),
        100..1000 => {
            output.extend_from_slice(&[sigil, digit(100), digit(10), digit(1), b'\r', b'\n']);
        }
        _ => {
            output.push(sigil);
            output.extend_from_slice(itoa::Buffer::new().format(length).as_bytes());
            output.extend_from_slice(b"\r\n");
        }
    }
}

#[inline]
pub(crate) fn string(output: &mut Vec<u8>, sigil: u8, bytes: &[u8]) {
    header(output, sigil, bytes.len());
    output.extend_from_slice(bytes);
    output.extend_from_slice(b"\r\n");
}
