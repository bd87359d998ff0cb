//! Follows the nesting of a guest's reply, so that a call gives exactly one, whole.

use hither_limits::functions::FUNCTION_REPLY_DEPTH;

use crate::Failure;

#[derive(Default)]
pub struct Shape {
    /// The elements that the innermost open aggregate still lacks. Zero once the reply is whole.
    owed: u64,
    /// The same for the aggregates around it, and for the reply itself.
    outer: Vec<u64>,
}

impl Shape {
    #[inline]
    pub fn reset(&mut self) {
        self.owed = 1;
        self.outer.clear();
    }

    #[inline]
    pub fn is_whole(&self) -> bool {
        self.owed == 0
    }

    pub fn is_untouched(&self) -> bool {
        self.owed == 1 && self.outer.is_empty()
    }

    /// Counts one element, which has `children` of its own to come.
    #[inline]
    pub fn add(&mut self, children: u64) -> Result<(), Failure> {
        let Some(owed) = self.owed.checked_sub(1) else {
            return Err(Failure::Misuse("replied more than once"));
        };
        self.owed = owed;
        if children > 0 {
            if self.outer.len() == FUNCTION_REPLY_DEPTH {
                return Err(Failure::Limit(
                    FUNCTION_REPLY_DEPTH,
                    "levels of nesting in a reply",
                ));
            }
            self.outer.push(std::mem::replace(&mut self.owed, children));
        }
        while self.owed == 0
            && let Some(owed) = self.outer.pop()
        {
            self.owed = owed;
        }
        Ok(())
    }

    #[inline]
    pub fn finish(&self) -> Result<(), Failure> {
        match self.owed {
            0 => Ok(()),
            _ if self.is_untouched() => Err(Failure::Misuse("returned without a reply")),
            _ => Err(Failure::Misuse("returned before its reply was complete")),
        }
    }
}
