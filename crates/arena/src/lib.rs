//! Internal to Hither, with no stable API: one tenant's memory.
//!
//! An [`Arena`] is a `memfd` that holds offsets and never a pointer. It has one writer at a time,
//! who changes metadata only through an undo-logged [`Step`], and any number of readers, who take
//! no lock. It knows nothing of keys.
//!
//! Another process may write anything into the file, so no content is trusted. An offset out of
//! range reads as a harmless word and marks the arena corrupt, and every loop has a bound.

#![deny(unsafe_code)]

mod account;
mod arena;
mod audit;
mod classes;
mod extents;
mod layout;
#[allow(unsafe_code)]
mod mapping;
mod offset;
mod page_list;
mod pages;
mod pins;
mod residency;
mod sharing;
mod slabs;
mod step;
#[cfg(test)]
mod tests;
mod timeline;
mod waiting;

pub use account::{Account, Charge, OutOfMemory, Pool, Urgency};
pub use arena::{Arena, Usage};
pub use audit::Audit;
pub use classes::{LARGEST_BLOCK_BYTES, rounded_bytes};
pub use extents::{Ephemeral, Extent};
pub use layout::{LOOKOUT_LINES, LOOKOUTS, PAGE_BYTES, PUBLISHED_WORDS, ROOT, ROOT_WORDS};
#[cfg(feature = "crash-points")]
pub use mapping::crash_points::at_every_store;
pub use mapping::{Access, Canvas, Glance, Lifeline, Protection};
pub use offset::Offset;
pub use pins::Pinned;
pub use residency::{HUGE_ARENA_BYTES, HugePages, Surplus};
pub use sharing::LAYOUT_VERSION;
pub use step::{Fresh, Step};
pub use timeline::{
    Moment, Owner, PinEntry, PinSlot, ReaderSlot, Timeline, Version, Words, WriterLock,
};
pub use waiting::Armed;
