//! Lines that a guest writes for its tenant to read.
//!
//! The guest chooses only a line's level and text. The text leaves the sandbox as one line of
//! printable UTF-8, so it can neither pass for another line nor steer a terminal.

use std::fmt::Write;

use hither_limits::functions::LOG_LINE_BYTES;

/// Where one tenant's lines go. It is called on a worker, and so must not block.
pub trait Log: Send + Sync + 'static {
    /// Keeps the line, or drops it.
    fn write(&self, line: &Line<'_>);
}

/// How much a line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Of use while developing.
    Debug,
    /// Ordinary.
    Info,
    /// Something may be wrong.
    Warning,
    /// Something is wrong.
    Error,
}

impl Level {
    pub(crate) fn from_number(number: u32) -> Option<Self> {
        let all = [Self::Debug, Self::Info, Self::Warning, Self::Error];
        all.get(number as usize).copied()
    }

    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Debug => "debug",
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// One line, whose text is not looked at until someone asks for it.
pub struct Line<'a> {
    /// How much it matters.
    pub level: Level,
    /// The library that wrote it.
    pub library: &'a str,
    /// The function that wrote it, or none while the library loads.
    pub function: Option<&'a str>,
    pub(crate) text: &'a [u8],
}

const CUT_MARK: char = '…';

impl Line<'_> {
    /// The text, with whatever is not printable escaped, cut to the limit of a line.
    pub fn message(&self) -> String {
        // Enough to know that there is more, without ending the part that is kept in half a character.
        let text = &self.text[..self.text.len().min(LOG_LINE_BYTES + 4)];
        let mut message = String::with_capacity(text.len());
        for chunk in text.utf8_chunks() {
            for character in chunk.valid().chars() {
                match is_printable(character) {
                    true => message.push(character),
                    false => message.extend(character.escape_default()),
                }
            }
            for byte in chunk.invalid() {
                let _ = write!(message, "\\x{byte:02x}");
            }
        }
        if message.len() > LOG_LINE_BYTES {
            message.truncate(message.floor_char_boundary(LOG_LINE_BYTES - CUT_MARK.len_utf8()));
            message.push(CUT_MARK);
        }
        message
    }
}

/// Besides controls, Unicode has separators of lines and marks that reorder the text around them.
fn is_printable(character: char) -> bool {
    !character.is_control()
        && !matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(text: &[u8]) -> String {
        let (level, library, function) = (Level::Info, "test", None);
        Line {
            level,
            library,
            function,
            text,
        }
        .message()
    }

    #[test]
    fn text_becomes_one_printable_line() {
        assert_eq!(message("é \"a\" \\ 語".as_bytes()), "é \"a\" \\ 語");
        assert_eq!(message(b"a\r\nb\t\0\x1b[2J"), r"a\r\nb\t\u{0}\u{1b}[2J");
        assert_eq!(
            message("\u{85}\u{2028}\u{202e}".as_bytes()),
            r"\u{85}\u{2028}\u{202e}"
        );
        assert_eq!(message(b"\xff\xed\xa0\x80"), r"\xff\xed\xa0\x80");
    }

    #[test]
    fn only_a_long_line_is_cut_and_it_says_so() {
        let full = "a".repeat(LOG_LINE_BYTES);
        assert_eq!(message(full.as_bytes()), full);
        for piece in ["a", "\n", "語", "😀"] {
            let cut = message(piece.repeat(LOG_LINE_BYTES + 1).as_bytes());
            assert!(cut.len() <= LOG_LINE_BYTES && cut.ends_with(CUT_MARK));
            assert!(!cut.contains("\\x"));
        }
    }
}
