//! What an attempt sends to the server at its end.

use hither_calls::{data::failure, travel::Encoding};
use hither_limits::placement::TRAVELLING_KEYS;
use hither_runtime::Failure;
use hither_store::Written;

use super::Replica;
use crate::request::Request;

impl Replica {
    /// Whether the writes from `first` on can be sent to the server.
    pub fn check_writes(&mut self, first: usize) -> Result<(), Failure> {
        for index in first..self.transaction.write_count() {
            let bytes = match self.transaction.standing_write(index) {
                Some(Written::Key(_, key, entry))
                    if Encoding::of_any_size(entry) != Encoding::Stays =>
                {
                    key.len() + entry.map_or(0, |entry| entry.len())
                }
                Some(_) => return Err(Failure::NeedsServer),
                None => 0,
            };
            self.hold(bytes)?;
        }
        self.transaction.verdict().map_err(failure)
    }

    /// The request that validates the attempt, and whether it has writes. A failure has none.
    pub fn commit(
        &self,
        hash: &[u8],
        function: &str,
        has_failed: bool,
        cost_ns: u64,
    ) -> Option<(Vec<u8>, bool)> {
        let (mut writes, mut write_count) = (Request::default(), 0);
        let own = |index: &usize| !has_failed && self.seeds.binary_search(index).is_err();
        let indices = (0..self.transaction.write_count()).filter(own);
        for written in indices.filter_map(|index| self.transaction.standing_write(index)) {
            let Written::Key(keyspace, key, entry) = written else {
                return None;
            };
            writes.number(keyspace as i64);
            writes.word(key);
            writes.number(Encoding::of_any_size(entry).number());
            writes.number(entry.and_then(|it| it.deadline_ms()).unwrap_or(0) as i64);
            writes.word(entry.map_or(&[], |entry| self.transaction.bytes(entry)));
            write_count += 1;
        }
        let bytes = 96 + self.reads.0.len() + writes.0.len();
        let mut request = Request::new(8 + 3 * self.read_count + 5 * write_count, bytes);
        request.word(b"PLACEMENT");
        request.word(b"COMMIT");
        request.number(self.life);
        request.word(hash);
        request.word(function.as_bytes());
        request.word(if has_failed { b"FAILED" } else { b"OK" });
        request.number(cost_ns as i64);
        request.number(self.read_count as i64);
        request.0.extend_from_slice(&self.reads.0);
        request.0.extend_from_slice(&writes.0);
        (write_count <= TRAVELLING_KEYS).then_some((request.0, write_count > 0))
    }
}
