//! Internal to Hither, with no stable API: the log and the snapshots. The files are stable, and
//! `docs/formats.md` describes them.
//!
//! A tenant is two streams of logical records, one for its keys and one for its settings and
//! libraries. All tenants' streams are cut into checksummed frames that share one log, so that one
//! `fsync` serves them all. A snapshot is a shorter way to say the start of each stream, and a backup
//! is a snapshot by another name.
//!
//! Each module names only those after it: `engine` writes, `backup` and `saved` read, `replay` fills a
//! store, `files` finds frames, `format` gives bytes a meaning, and `disk` holds them.

#![forbid(unsafe_code)]

mod backup;
mod disk;
mod engine;
mod error;
mod files;
mod format;
mod replay;
mod saved;
#[cfg(test)]
mod tests;

pub use backup::BackupWriter;
pub use disk::{Directory, Disk, File, LocalFile};
pub use engine::{Journal, Ledger, Options, Policy, Status, Subject, Unsaved};
pub use error::Error;
pub use format::{Catalog, Library, Login, Password, Profile};
pub use replay::{Loaded, Room, Tally};
pub use saved::{Saved, SavedTenant, TornTail};
