//! The words of one request, borrowed from the buffer that they arrived in.

use std::ops::Index;

/// Where one word lies in a buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    fn of(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.start as usize..self.end as usize]
    }
}

/// A run of words. In a whole request the first is the command's name.
#[derive(Clone, Copy, Debug, Default)]
pub struct Args<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) spans: &'a [Span],
}

impl<'a> Args<'a> {
    /// The number of words.
    #[inline]
    pub fn len(self) -> usize {
        self.spans.len()
    }

    /// Whether there is no word.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.spans.is_empty()
    }

    /// The word at `index`, if there is one.
    #[inline]
    pub fn get(self, index: usize) -> Option<&'a [u8]> {
        self.spans.get(index).map(|span| span.of(self.bytes))
    }

    /// The word at `index`. Unlike indexing, it borrows from the buffer and not from `self`.
    ///
    /// # Panics
    /// If there is no such word.
    #[inline]
    pub fn at(self, index: usize) -> &'a [u8] {
        self.spans[index].of(self.bytes)
    }

    /// The words after the first `count`, which may be none.
    #[inline]
    pub fn skip(self, count: usize) -> Self {
        let spans = &self.spans[count.min(self.len())..];
        Self { spans, ..self }
    }

    /// The first `count` words, or all if there are fewer.
    #[inline]
    pub fn take(self, count: usize) -> Self {
        let spans = &self.spans[..count.min(self.len())];
        Self { spans, ..self }
    }

    /// The words in order.
    #[inline]
    pub fn iter(self) -> Words<'a> {
        Words(self)
    }
}

impl Index<usize> for Args<'_> {
    type Output = [u8];

    #[inline]
    fn index(&self, index: usize) -> &[u8] {
        self.at(index)
    }
}

impl<'a> IntoIterator for Args<'a> {
    type Item = &'a [u8];
    type IntoIter = Words<'a>;

    #[inline]
    fn into_iter(self) -> Words<'a> {
        self.iter()
    }
}

/// An iterator over words. It holds no closure, so a future that holds it stays `Send`.
#[derive(Clone, Debug)]
pub struct Words<'a>(Args<'a>);

impl<'a> Iterator for Words<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let (first, rest) = self.0.spans.split_first()?;
        self.0.spans = rest;
        Some(first.of(self.0.bytes))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len(), Some(self.0.len()))
    }
}

impl ExactSizeIterator for Words<'_> {}

/// Words with a buffer of their own, which holds less than 4 GiB.
#[derive(Clone, Debug, Default)]
pub struct OwnedArgs {
    pub(crate) bytes: Vec<u8>,
    pub(crate) spans: Vec<Span>,
}

impl OwnedArgs {
    /// Adds a word.
    #[inline]
    pub fn push(&mut self, word: &[u8]) {
        let start = self.bytes.len() as u32;
        self.spans.push(Span { start, end: start });
        self.extend_last(word);
    }

    /// Adds bytes to the last word, so that a long one can be copied in pieces.
    #[inline]
    pub fn extend_last(&mut self, bytes: &[u8]) {
        if let Some(last) = self.spans.last_mut() {
            self.bytes.extend_from_slice(bytes);
            last.end = self.bytes.len() as u32;
        }
    }

    /// Forgets the words and keeps the buffer.
    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.spans.clear();
    }

    /// Borrows the words.
    #[inline]
    pub fn args(&self) -> Args<'_> {
        Args {
            bytes: &self.bytes,
            spans: &self.spans,
        }
    }

    /// The memory in use.
    pub fn held_bytes(&self) -> usize {
        self.bytes.len() + size_of_val(self.spans.as_slice())
    }
}

impl<Word: AsRef<[u8]>> FromIterator<Word> for OwnedArgs {
    fn from_iter<I: IntoIterator<Item = Word>>(words: I) -> Self {
        let mut owned = Self::default();
        for word in words {
            owned.push(word.as_ref());
        }
        owned
    }
}

/// Appends one request to `output`.
pub fn encode_request<Word: AsRef<[u8]>>(output: &mut Vec<u8>, words: &[Word]) {
    begin_request(output, words.len());
    for word in words {
        encode_word(output, word.as_ref());
    }
}

/// Appends the start of a request of `count` words.
#[inline]
pub fn begin_request(output: &mut Vec<u8>, count: usize) {
    crate::writer::header(output, b'*', count);
}

/// Appends one word of a request.
#[inline]
pub fn encode_word(output: &mut Vec<u8>, word: &[u8]) {
    crate::writer::string(output, b'$', word);
}
