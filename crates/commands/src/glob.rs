//! Redis's glob patterns: `*`, `?`, `[a-z]`, `[^a]` and `\`.
//!
//! A match takes no memory and at most the product of the two lengths in steps. It can stop after
//! any step, even within a class, so no pattern holds up a worker.

use hither_store::Transaction;

const STEPS_BETWEEN_YIELDS: usize = 4096;
const STEP_NS: usize = 3;

/// A pattern. Any bytes are valid.
#[derive(Clone, Copy, Debug)]
pub struct Glob<'a> {
    pattern: &'a [u8],
    ignore_case: bool,
}

impl<'a> Glob<'a> {
    /// A pattern in which case matters, as it does for keys.
    pub fn new(pattern: &'a [u8]) -> Self {
        Self {
            pattern,
            ignore_case: false,
        }
    }

    /// A pattern for the names of commands, settings and libraries.
    pub fn ignoring_case(pattern: &'a [u8]) -> Self {
        Self {
            pattern,
            ignore_case: true,
        }
    }

    /// Whether the whole of `text` matches.
    pub async fn matches(self, transaction: &mut Transaction, text: &[u8]) -> bool {
        let mut search = match self.search(text) {
            Ok(search) => search,
            Err(matched) => return matched,
        };
        loop {
            let (verdict, steps) = search.advance();
            transaction.pace(steps * STEP_NS).await;
            if let Some(matched) = verdict {
                return matched;
            }
        }
    }

    /// The same for a task that has no transaction to pace itself with.
    pub async fn matches_alone(self, text: &[u8]) -> bool {
        let mut search = match self.search(text) {
            Ok(search) => search,
            Err(matched) => return matched,
        };
        loop {
            match search.advance().0 {
                Some(matched) => return matched,
                None => hither_store::yield_now().await,
            }
        }
    }

    /// A match that is yet to be made, or the verdict if that is plain.
    #[inline]
    fn search(self, text: &'a [u8]) -> Result<Search<'a>, bool> {
        // Redis lets no other run of stars match the empty string.
        if self.pattern == b"*" || text.is_empty() {
            return Err(matches!(self.pattern, b"*" | b""));
        }
        Ok(Search {
            glob: self,
            text,
            class: None,
            last_star: None,
        })
    }
}

/// A match under way. The pattern and the text hold what is left of them.
struct Search<'a> {
    glob: Glob<'a>,
    text: &'a [u8],
    class: Option<Class>,
    /// The pattern after the latest star, and the text that the star has not taken. Giving an
    /// earlier star more text could only find what this one finds.
    last_star: Option<(&'a [u8], &'a [u8])>,
}

/// What is known of the `[...]` that the pattern is in the middle of.
#[derive(Clone, Copy)]
struct Class {
    negated: bool,
    found: bool,
}

impl<'a> Search<'a> {
    fn advance(&mut self) -> (Option<bool>, usize) {
        for steps in 1..=STEPS_BETWEEN_YIELDS {
            if let Some(matched) = self.step() {
                return (Some(matched), steps);
            }
        }
        (None, STEPS_BETWEEN_YIELDS)
    }

    #[inline]
    fn step(&mut self) -> Option<bool> {
        if let Some(class) = self.class {
            return self.step_in_class(class);
        }
        match (self.glob.pattern, self.text) {
            ([], []) | ([b'*'], _) => return Some(true),
            ([b'*', rest @ ..], text) => {
                self.glob.pattern = rest;
                self.last_star = Some((rest, text));
            }
            (_, []) => return Some(false),
            ([], _) => return self.backtrack(),
            ([b'?', rest @ ..], _) => return self.take_byte(true, rest),
            ([b'[', rest @ ..], _) => {
                let negated = rest.first() == Some(&b'^');
                self.glob.pattern = &rest[usize::from(negated)..];
                self.class = Some(Class {
                    negated,
                    found: false,
                });
            }
            ([b'\\', wanted, rest @ ..] | [wanted, rest @ ..], [byte, ..]) => {
                return self.take_byte(self.fold(*wanted) == self.fold(*byte), rest);
            }
        }
        None
    }

    fn step_in_class(&mut self, class: Class) -> Option<bool> {
        let byte = self.fold(self.text[0]);
        let (found, rest) = match self.glob.pattern {
            [b'\\', wanted, rest @ ..] => (self.fold(*wanted) == byte, rest),
            // A class that is never closed ends with the pattern.
            rest @ [] | [b']', rest @ ..] => {
                self.class = None;
                return self.take_byte(class.found != class.negated, rest);
            }
            [from, b'-', to, rest @ ..] => {
                let (from, to) = (self.fold(*from), self.fold(*to));
                ((from.min(to)..=from.max(to)).contains(&byte), rest)
            }
            [wanted, rest @ ..] => (self.fold(*wanted) == byte, rest),
        };
        self.glob.pattern = rest;
        self.class = Some(Class {
            found: found || class.found,
            ..class
        });
        None
    }

    #[inline]
    fn take_byte(&mut self, matched: bool, rest: &'a [u8]) -> Option<bool> {
        if !matched {
            return self.backtrack();
        }
        (self.glob.pattern, self.text) = (rest, &self.text[1..]);
        None
    }

    /// Gives the latest star one more byte.
    #[inline]
    fn backtrack(&mut self) -> Option<bool> {
        let Some((pattern, [_, text @ ..])) = self.last_star else {
            return Some(false);
        };
        (self.glob.pattern, self.text) = (pattern, text);
        self.last_star = Some((pattern, text));
        None
    }

    /// Bytes are signed, because that is how Redis orders the ends of a range on x86.
    #[inline]
    fn fold(&self, byte: u8) -> i8 {
        match self.glob.ignore_case {
            true => byte.to_ascii_lowercase().cast_signed(),
            false => byte.cast_signed(),
        }
    }
}
