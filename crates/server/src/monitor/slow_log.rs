//! One tenant's slowest recent commands, shortened as Redis shortens them.

use std::{collections::VecDeque, sync::Arc, time::SystemTime};

use hither_commands::Spec;
use hither_limits::monitoring::{SLOW_LOG_BYTES, SLOW_LOGS_IN_QUOTA, SLOW_WORD_BYTES, SLOW_WORDS};
use hither_resp::Args;
use hither_store::{Account, Charge};

use super::redaction::public_words;

/// A piece's pointer and length, and what the allocator adds.
const PIECE_OVERHEAD_BYTES: usize = 40;
const REDACTED: &[u8] = b"(redacted)";

pub(crate) struct SlowEntry {
    pub id: u64,
    /// When it ended, since 1970.
    pub time_seconds: u64,
    pub duration_us: u64,
    words: Box<[Box<[u8]>]>,
    /// Whether the operator has named tenants in it, which its own tenant's further logins must not learn.
    pub names_tenants: bool,
    pub address: Box<str>,
    pub client_name: Box<str>,
}

impl SlowEntry {
    pub fn new(spec: &Spec, args: Args<'_>, duration_us: u64, client: (&str, &str)) -> Self {
        let public = public_words(spec, args);
        let shorten = |(index, word): (usize, &[u8])| match word.len() {
            _ if index + 1 == SLOW_WORDS && args.len() > SLOW_WORDS => {
                format!("... ({} more arguments)", args.len() - index).into_bytes()
            }
            _ if index >= public => REDACTED.to_vec(),
            ..=SLOW_WORD_BYTES => word.to_vec(),
            bytes => {
                let rest = format!("... ({} more bytes)", bytes - SLOW_WORD_BYTES);
                [&word[..SLOW_WORD_BYTES], rest.as_bytes()].concat()
            }
        };
        let words = args.iter().take(SLOW_WORDS).enumerate().map(shorten);
        Self {
            id: 0,
            time_seconds: SystemTime::UNIX_EPOCH
                .elapsed()
                .map_or(0, |it| it.as_secs()),
            duration_us,
            words: words.map(Vec::into_boxed_slice).collect(),
            names_tenants: false,
            address: client.0.into(),
            client_name: client.1.into(),
        }
    }

    /// The command's words, as a login may see them.
    pub fn words(&self, is_operator: bool) -> impl ExactSizeIterator<Item = &[u8]> {
        let is_hidden = self.names_tenants && !is_operator;
        let words = self.words.iter().enumerate();
        words.map(move |(index, word)| match index {
            2.. if is_hidden => REDACTED,
            _ => &**word,
        })
    }

    fn held_bytes(&self) -> usize {
        let texts = [
            self.address.len(),
            self.client_name.len(),
            size_of::<Self>(),
        ];
        let pieces = self.words.iter().map(|word| word.len()).chain(texts);
        pieces.map(|bytes| bytes + PIECE_OVERHEAD_BYTES).sum()
    }
}

pub(crate) struct SlowLog {
    /// The newest first.
    entries: VecDeque<Arc<SlowEntry>>,
    next_id: u64,
    entries_bytes: usize,
    charge: Charge,
}

impl SlowLog {
    pub(super) fn new(account: Arc<Account>) -> Self {
        Self {
            entries: VecDeque::new(),
            next_id: 0,
            entries_bytes: 0,
            charge: Charge::new(account),
        }
    }

    /// How many commands have been slow, whether or not they are still here.
    pub fn total(&self) -> u64 {
        self.next_id
    }

    pub fn add(&mut self, mut entry: SlowEntry, most_entries: usize) {
        entry.id = self.next_id;
        self.next_id += 1;
        self.entries_bytes += entry.held_bytes();
        self.entries.push_front(Arc::new(entry));
        self.trimmed(most_entries);
    }

    /// The entries, once the oldest have given way until the rest fit every bound and the quota.
    pub fn trimmed(&mut self, most_entries: usize) -> &VecDeque<Arc<SlowEntry>> {
        let most_bytes =
            SLOW_LOG_BYTES.min(self.charge.account().quota_bytes() / SLOW_LOGS_IN_QUOTA);
        while self.entries.len() > most_entries
            || self.entries_bytes > most_bytes
            || self.charge.resize(self.entries_bytes).is_err()
        {
            self.entries_bytes -= self.entries.pop_back().map_or(0, |it| it.held_bytes());
        }
        if self.entries.is_empty() {
            self.entries = VecDeque::new();
        }
        &self.entries
    }
}
