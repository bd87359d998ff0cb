//! Load through the real client, so that calls can be handed back and finished in this process.

mod callers;
mod chains;
mod tallied;

pub use callers::{Callers, Counts, Phase, PlacedCall, Run};
pub use chains::{ChainCall, Chains};
pub use tallied::Tallied;
