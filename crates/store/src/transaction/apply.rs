//! Carrying one buffered write into the arena, under the lock.

use hither_arena::Urgency;
use hither_limits::KIB;

use super::{Transaction, write_set::Effect};
use crate::{
    Error,
    entry::Place,
    record::Content,
    writer::{Abandoning, Planting, Site, Writer},
};

/// Drafts of up to this size are committed without a chance to yield.
const AT_ONCE_BYTES: usize = 64 * KIB;
/// About what a node takes, beside its bytes.
const NODE_NS: usize = 150;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Applied {
    Done,
    /// Nothing was done, since a tree takes many steps.
    IsTree,
}

impl Transaction {
    #[inline(always)]
    pub(super) fn apply(&mut self, index: usize) -> Result<Applied, Error> {
        let Some(hold) = &mut self.hold else {
            return Err(Error::Conflict);
        };
        let mut writer = Writer::new(&self.store, hold);
        let (write, key) = self.writes.get(index);
        let (content, urgency) = match write.effect {
            Effect::Flush => return Ok(writer.flush(write.keyspace).map(|()| Applied::Done)?),
            Effect::Delete => (Content::Tombstone, Urgency::Essential),
            Effect::Put(_, Urgency::Data) if self.charge.account().is_overdrawn() => {
                return Err(Error::OutOfMemory);
            }
            Effect::Put(entry, urgency) => {
                let (length, deadline_ms) = (entry.length, entry.deadline_ms);
                let copy = |bytes| Content::Bytes { bytes, deadline_ms };
                let content = match entry.place {
                    Place::Extent(extent) => Content::Extent {
                        extent,
                        length,
                        deadline_ms,
                    },
                    Place::Inline(offset) => copy(writer.arena.bytes(offset, length)),
                    Place::Saved(form, _) if form.is_tree => return Ok(Applied::IsTree),
                    Place::Saved(form, _) => Content::Collection {
                        form,
                        bytes: self.writes.private_bytes(&self.store, entry),
                        deadline_ms,
                    },
                    _ => copy(self.writes.private_bytes(&self.store, entry)),
                };
                (content, urgency)
            }
        };
        writer.write(write.keyspace, write.hash, key, content, urgency)?;
        self.activity.writes += 1;
        Ok(Applied::Done)
    }

    /// Applies a write of a tree.
    pub(super) async fn plant(&mut self, index: usize) -> Result<(), Error> {
        let mut planting = self.start_planting(index)?;
        while let Some(bytes) = self.plant_further(index, &mut planting)? {
            self.pace_locked(NODE_NS + bytes / 2).await;
        }
        Ok(())
    }

    /// The same for the only write of a commit, if it is small. One that fails is taken back.
    #[inline(never)]
    pub(super) fn plant_at_once(&mut self, index: usize) -> Option<Result<(), Error>> {
        if self.writes.drafts.held_bytes() > AT_ONCE_BYTES {
            return None;
        }
        let result = self.start_planting(index).and_then(|mut planting| {
            while self.plant_further(index, &mut planting)?.is_some() {}
            Ok(())
        });
        if result.is_err() {
            self.writer()?
                .abandon(&mut Abandoning::default(), usize::MAX);
        }
        Some(result)
    }

    #[inline]
    fn start_planting(&self, index: usize) -> Result<Planting, Error> {
        let saved = match self.writes.get(index).0.effect {
            Effect::Put(entry, _) => match entry.place {
                Place::Saved(_, saved) => self.writes.drafts.saved(saved),
                _ => None,
            },
            Effect::Delete | Effect::Flush => None,
        };
        saved.map(Planting::new).ok_or(Error::Corrupt)
    }

    #[inline(always)]
    fn plant_further(
        &mut self,
        index: usize,
        planting: &mut Planting,
    ) -> Result<Option<usize>, Error> {
        let hold = self.hold.as_mut().ok_or(Error::Conflict)?;
        let (write, key, drafts) = self.writes.get_with_drafts(index);
        let Effect::Put(entry, urgency) = write.effect else {
            return Ok(None);
        };
        let site = Site {
            keyspace: write.keyspace,
            hash: write.hash,
            key,
            deadline_ms: entry.deadline_ms,
            urgency,
        };
        let bytes = planting.advance(&mut Writer::new(&self.store, hold), drafts, site)?;
        self.activity.writes += u64::from(bytes.is_none());
        Ok(bytes)
    }
}
