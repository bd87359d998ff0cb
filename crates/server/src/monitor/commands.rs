//! One tenant's count and time for each command, its errors by code, and its latency.

use std::sync::Arc;

use hither_commands::Spec;
use hither_limits::monitoring::ERROR_CODES;
use hither_store::{Account, Charge};
use hither_web::Histogram;

const CODE_BYTES: usize = 24;
const OTHER: &str = "OTHER";

#[derive(Clone, Copy, Default)]
pub(crate) struct CommandStats {
    /// The workers' time for each call.
    pub times: Histogram,
    pub rejected: u64,
    pub failed: u64,
}

/// When a command met its error.
#[derive(Clone, Copy)]
pub(crate) enum Fault {
    /// Before it ran.
    Rejected,
    Failed,
}

pub(crate) struct Commands {
    /// The table's indexes of those that have been used, in order. They lie apart from their figures,
    /// so that a search touches one cache line.
    indexes: Vec<u16>,
    stats: Vec<CommandStats>,
    /// From each command's arrival until its reply was ready.
    pub latency: Histogram,
    errors: Vec<(Box<str>, u64)>,
    charge: Charge,
}

impl Commands {
    pub(super) fn new(account: Arc<Account>) -> Self {
        Self {
            indexes: Vec::new(),
            stats: Vec::new(),
            latency: Histogram::default(),
            errors: Vec::new(),
            charge: Charge::new(account),
        }
    }

    #[inline]
    pub fn of(&mut self, index: usize) -> &mut CommandStats {
        let found = self.indexes.binary_search(&(index as u16));
        let place = found.unwrap_or_else(|place| self.insert(place, index));
        &mut self.stats[place]
    }

    #[cold]
    fn insert(&mut self, place: usize, index: usize) -> usize {
        self.indexes.insert(place, index as u16);
        self.stats.reserve_exact(1);
        self.stats.insert(place, CommandStats::default());
        self.pay();
        place
    }

    /// The table bounds this, and a full tenant's counts must stay true, so it never fails.
    fn pay(&mut self) {
        let error_bytes = self.errors.capacity() * (size_of::<(Box<str>, u64)>() + CODE_BYTES);
        let stats_bytes = self.stats.len() * size_of::<(u16, CommandStats)>();
        self.charge.force(stats_bytes + error_bytes);
    }

    /// Counts an error reply with this text. A function chooses its own codes, so they are checked.
    pub fn count_error(&mut self, spec: Option<&Spec>, fault: Fault, text: &[u8]) {
        match (spec.map(|spec| self.of(spec.index)), fault) {
            (Some(stats), Fault::Rejected) => stats.rejected += 1,
            (Some(stats), Fault::Failed) => stats.failed += 1,
            (None, _) => {}
        }
        let start = &text[..text.len().min(CODE_BYTES + 1)];
        let word = start.split(|&byte| byte == b' ').next().unwrap_or_default();
        let is_known = |code: &str| self.errors.iter().any(|it| *it.0 == *code);
        let code = str::from_utf8(word).ok().filter(|code| {
            (1..=CODE_BYTES).contains(&code.len())
                && code
                    .bytes()
                    .all(|it| it.is_ascii_alphanumeric() || it == b'_')
                && (self.errors.len() < ERROR_CODES || is_known(code))
        });
        let code = code.unwrap_or(OTHER);
        match self.errors.iter_mut().find(|it| *it.0 == *code) {
            Some((_, count)) => *count += 1,
            None => {
                self.errors.push((code.into(), 1));
                self.pay();
            }
        }
    }

    /// The commands that have been used, in the table's order.
    pub fn used(&self) -> Vec<(&'static Spec, CommandStats)> {
        let specs = hither_commands::all().as_slice();
        let specs = self.indexes.iter().map(|&index| &specs[usize::from(index)]);
        specs.zip(self.stats.iter().copied()).collect()
    }

    pub fn errors(&self) -> &[(Box<str>, u64)] {
        &self.errors
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_that_are_odd_or_too_many_count_as_one() {
        let account = Account::standalone(1 << 20);
        let mut commands = Commands::new(account.clone());
        let odd = ["", "a:b c", "x\r\ny", &"L".repeat(100)].map(str::to_owned);
        for text in odd
            .into_iter()
            .chain((0..100).map(|it| format!("E{it} why")))
        {
            commands.count_error(None, Fault::Failed, text.as_bytes());
        }
        commands.count_error(None, Fault::Failed, b"E0");
        let errors = commands.errors();
        assert_eq!(errors.len(), ERROR_CODES);
        assert_eq!(errors[..2], [(OTHER.into(), 4 + 69), ("E0".into(), 2)]);
        assert!(account.used_bytes() > 0);
    }
}
