//! Load through the real client, so that calls can be handed back and finished in this process.

mod callers;
mod chains;

pub use callers::{Callers, Counts, Phase, PlacedCall, Run};
pub use chains::{ChainCall, Chains};
