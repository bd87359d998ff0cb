//! Inline requests: one line of words, with the quoting that `redis-cli` accepts.

use crate::{ProtocolError, args::Span};

/// Splits `bytes[start..end]` into words. Escapes are resolved in place, which only shortens a word.
pub(crate) fn split(
    bytes: &mut [u8],
    start: usize,
    end: usize,
    spans: &mut Vec<Span>,
) -> Result<(), ProtocolError> {
    let end = end - usize::from(bytes[start..end].ends_with(b"\r"));
    let line = &mut bytes[..end];
    let mut read = start;
    let first = spans.len();
    loop {
        while line.get(read).copied().is_some_and(is_space) {
            read += 1;
        }
        if read == end {
            return Ok(());
        }
        let (word_end, next) = word(line, read)?;
        if spans.len() == first && is_http(&line[read..word_end]) {
            return Err(ProtocolError::Http);
        }
        spans.push(Span {
            start: read as u32,
            end: word_end as u32,
        });
        read = next;
    }
}

/// The words of one line, or `None` if a server would refuse the line.
pub fn split_inline(line: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (mut bytes, mut spans) = (line.to_vec(), Vec::new());
    split(&mut bytes, 0, line.len(), &mut spans).ok()?;
    let word = |span: Span| bytes[span.start as usize..span.end as usize].to_vec();
    Some(spans.into_iter().map(word).collect())
}

/// Any web page can make a browser post to a port of the user's own machine. The lines of the body
/// would run as commands, so the connection must end at the lines that always come before it.
fn is_http(first_word: &[u8]) -> bool {
    first_word.eq_ignore_ascii_case(b"post") || first_word.eq_ignore_ascii_case(b"host:")
}

/// Resolves the word at `start`. Returns where it now ends, and where the text after it begins.
fn word(line: &mut [u8], start: usize) -> Result<(usize, usize), ProtocolError> {
    let (mut read, mut write) = (start, start);
    let mut quote = None;
    loop {
        let (byte, width) = match (quote, &line[read..]) {
            (None, []) => return Ok((write, read)),
            (Some(_), []) => return Err(ProtocolError::UnbalancedQuotes),
            // A form feed or a vertical tab is space between words, but not within one.
            (None, [b' ' | b'\t' | b'\r', ..]) => return Ok((write, read)),
            (_, [mark @ (b'"' | b'\''), ..]) if quote.is_none_or(|open| open == *mark) => {
                quote = quote.xor(Some(*mark));
                read += 1;
                continue;
            }
            // No backslash escapes the line's last byte, so a quote there always closes the word.
            (Some(b'"'), [b'\\', rest @ ..]) if rest.len() > 1 => escape(rest),
            (Some(b'\''), [b'\\', b'\'', _, ..]) => (b'\'', 2),
            (_, [byte, ..]) => (*byte, 1),
        };
        line[write] = byte;
        write += 1;
        read += width;
    }
}

/// The byte that the text after a backslash stands for, and the width of the whole escape.
fn escape(text: &[u8]) -> (u8, usize) {
    let digit = |index: usize| char::from(*text.get(index)?).to_digit(16);
    match (text[0], digit(1), digit(2)) {
        (b'x', Some(high), Some(low)) => ((high * 16 + low) as u8, 4),
        (b'n', ..) => (b'\n', 2),
        (b'r', ..) => (b'\r', 2),
        (b't', ..) => (b'\t', 2),
        (b'b', ..) => (0x08, 2),
        (b'a', ..) => (0x07, 2),
        (other, ..) => (other, 2),
    }
}

fn is_space(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == 0x0b
}
