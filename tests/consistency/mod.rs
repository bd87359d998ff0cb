//! Every way of running a transaction at once, on the same keys: what they see must be serializable.

mod cast;
mod checker;
mod economy;
mod history;
