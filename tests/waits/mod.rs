//! Publishing and subscribing, and the blocking commands.

mod attached;
mod channels;
mod fixtures;
mod like_valkey;
mod pops;
