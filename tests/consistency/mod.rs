//! Every way of running a transaction at once, on the same keys: what they see must be serializable.

pub mod cast;
mod checker;
pub mod economy;
mod history;
