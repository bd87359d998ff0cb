//! Internal to Hither, with no stable API: one tenant's keys, versions and transactions.
//!
//! A [`Store`] keeps immutable records in an arena, under a hash index. A [`Transaction`] reads one
//! snapshot without a lock, buffers its writes, and commits them under the writer lock if nothing
//! that it read has changed. The store knows no protocol.
//!
//! Nothing here blocks. Whatever may take long or must wait is `async`; see [`take_stalled`] for
//! what an executor needs to know.

#![forbid(unsafe_code)]

mod audit;
mod changes;
mod clock;
mod collection;
mod entry;
mod error;
mod feed;
mod index;
mod keyspace;
mod lookout;
mod notice;
mod pace;
mod pin;
mod post;
mod record;
mod relocation;
mod root;
mod sharing;
mod store;
#[cfg(test)]
mod tests;
mod transaction;
mod upkeep;
mod watch;
mod writer;

pub use changes::{
    Admission, Call, Effect, Exported, Follower, Halt, Key, Loading, Sink, Succession,
};
pub use clock::Clock;
pub use collection::{Collection, Edit, Edits, Item, Items, ItemsReversed, Value, WrongKind};
pub use entry::{Entry, Kind, Piece};
pub use error::Error;
pub use hither_arena::{
    Access, Account, Armed, Canvas, Charge, LAYOUT_VERSION, Lifeline, OutOfMemory, Owner, Pool,
    Protection, Surplus, Urgency, Usage,
};
pub use hither_limits::{KEY_BYTES, KEYSPACES};
pub use notice::Notice;
pub use pace::{block_on, dispose, set_disposer, take_stalled, yield_now};
pub use pin::Pin;
pub use post::{Audience, Channel, Message, Post};
pub use relocation::Destination;
pub use sharing::Holdings;
pub use store::{Eviction, KeyCounts, Observer, Store};
pub use transaction::{Activity, BUFFERED_BYTES, Lookahead, Mode, Savepoint, Transaction, Written};
pub use upkeep::Tidied;
pub use watch::Watch;
