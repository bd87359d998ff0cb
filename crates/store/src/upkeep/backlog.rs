//! Memory that only the journal holds back is no shortage. A writer waits for it, however often.

use hither_arena::Version;

use crate::{
    Transaction,
    feed::{Change, Cursor, Fate},
    record::Record,
    writer::Writer,
};

/// Other writers may take the room each time, and an attached client counts its rounds in one byte.
const MOST_ROUNDS: u32 = 250;
/// A longer feed is worth waiting for, whatever it frees.
const WEIGHED_ITEMS: usize = 2048;

impl Transaction {
    /// Frees what the journal has been holding back, if that is enough for `wanted_bytes`. Otherwise
    /// it returns how many of the `round`s so far have been spent on a true shortage.
    pub(super) async fn relieve_backlog(
        &mut self,
        wanted_bytes: usize,
        round: u32,
    ) -> Result<(), u32> {
        if round <= self.excused_rounds || round == 1 {
            self.excused_rounds = 0;
        }
        let needed_bytes = wanted_bytes.max(self.shortfall_bytes(wanted_bytes));
        let is_enough = match self.store.released().filter(|_| round < MOST_ROUNDS) {
            Some(released) => {
                (self.lock().await).is_ok_and(|it| it.is_backlog_worth(needed_bytes, released))
            }
            None => false,
        };
        if !is_enough {
            self.unlock();
            return Err(round - self.excused_rounds);
        }
        self.excused_rounds = round;
        self.outwait_journal().await;
        // The next attempt meets any error by itself.
        let _ = self.collect().await;
        let _ = self.drain_quick_lists().await;
        self.store.limit_clients(wanted_bytes);
        self.unlock();
        Ok(())
    }
}

impl Writer<'_> {
    fn is_backlog_worth(&self, needed_bytes: usize, released: Version) -> bool {
        let (arena, mut bytes) = (self.arena, 0usize);
        if arena.timeline().horizon(&self.hold.lock) < released {
            return false;
        }
        (Cursor::head(arena).items(arena).enumerate()).any(|(index, (_, _, change))| {
            bytes = bytes.saturating_add(match change {
                Change::Write { record, .. } => {
                    (Record::at(arena, record).previous(arena)).map_or(0, Record::total_bytes)
                }
                Change::Retire { bytes, .. } => bytes,
                Change::Node(Fate::Pruned | Fate::Edits, block) => block.bytes,
                Change::Flush { .. } => usize::MAX,
                _ => 0,
            });
            bytes >= needed_bytes || index == WEIGHED_ITEMS
        })
    }
}
