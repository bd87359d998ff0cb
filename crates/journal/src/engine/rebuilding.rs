//! Reading one tenant back from the files of a running server.

use std::sync::{Arc, atomic::Ordering::SeqCst};

use super::{Journal, Ledger};
use crate::{Error, Loaded, Room, Saved, files::Listing};

impl Journal {
    /// Loads all that the journal has of a tenant whose arena is corrupt. It blocks.
    pub fn reload(self: &Arc<Self>, ledger: &Arc<Ledger>, room: &Room) -> Result<Loaded, Error> {
        // A commit that was read before the damage showed may still be on its way into the log.
        drop(ledger.follower.lock());
        self.copy()?;
        // The new arena starts out as the state that readers may fall back on.
        self.sync()?;
        let files = self.snapshots.files.lock();
        let listing = Listing::of(&*self.disk)?;
        let (number, end) = self.log.position();
        let mut volumes = listing.open(&*self.disk, number)?;
        drop(files);
        let newest = volumes.last_mut().filter(|it| it.header.number == number);
        newest.into_iter().for_each(|it| it.size = end);
        let saved = Saved::of(volumes, |id| id == ledger.id)?;
        if let Some(torn) = saved.torn_tail() {
            return Err(Error::Damaged {
                file: torn.file.clone(),
                offset: torn.offset,
                reason: "it does not read as it was written",
            });
        }
        let tenant = saved.tenants.first();
        let loaded = saved.load(
            tenant.ok_or_else(|| Error::Missing("the tenant".to_owned()))?,
            room,
        )?;
        Ok(Loaded {
            version: loaded.version.max(ledger.written.load(SeqCst)),
            ..loaded
        })
    }
}
