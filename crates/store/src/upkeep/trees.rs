//! Compacting trees. Readers share their nodes without a lock, so a node cannot move in place: the
//! tree is written again, by ordinary commits that change no member.

use super::{BATCH, BATCH_NS};
use crate::{Collection, Error, Mode, Transaction};

impl Transaction {
    /// Moves the tree at `key` out of sparse slabs, outside any attempt.
    pub(super) async fn compact_tree(&mut self, keyspace: usize, key: &[u8]) -> Result<(), Error> {
        self.unlock();
        // This transaction may be between two attempts, whose count a commit would reset.
        let mut mover = Self::new(self.store.clone());
        mover.select(keyspace);
        let mut next = Some(0);
        while let Some(start) = next {
            next = match mover.move_some(key, start).await {
                Err(Error::OutOfMemory | Error::Conflict) => None,
                other => other?,
            };
            mover.release();
            self.pace(2 * BATCH_NS).await;
        }
        Ok(())
    }

    async fn move_some(&mut self, key: &[u8], start: usize) -> Result<Option<usize>, Error> {
        // With the lock taken first, a busy tree's writers cannot keep it from getting on.
        self.keep_lock().await?;
        self.begin(Mode::ReadWrite).await;
        let found = self.get(key).and_then(|entry| Collection::of(self, entry));
        let Some(mut tree) = found.filter(|it| !it.is_packed()) else {
            return Ok(None);
        };
        let (has_moved, next) = tree.resettle(self, start)?;
        if has_moved {
            self.save(key, tree)?;
            self.commit().await?;
            let mut writer = self.lock().await?;
            writer.reclaim(2 * BATCH);
            writer.arena.drain_quick_lists(&mut writer.hold.lock, BATCH);
        }
        Ok(next)
    }
}
