//! The sandbox against modules written in WebAssembly's text format, and a store that is a map.

mod data;
mod harness;
mod limits;
mod loading;
mod pooling;
mod preemption;
mod replies;
mod sequels;
mod store;
