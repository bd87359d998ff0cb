//! What the journal needs of a store: its commits in order, its contents, and a way to fill a new one.
//!
//! The journal's place in the change feed is a reader slot that never closes. It holds the reclaimer
//! back like any snapshot, so everything that the feed names from there on stays readable.

mod adoption;
mod describe;
mod effect;
mod export;
mod follower;
mod tap;

pub(crate) use self::tap::{Anchor, Origin, Tap};
pub use self::{
    adoption::{Loading, Succession},
    effect::{Effect, Halt, Key, Sink},
    export::Exported,
    follower::Follower,
    tap::{Admission, Call},
};
