//! Hither beside a real `valkey-server`: the same bytes go to both, and the same must come back.
//!
//! The random tests use fixed seeds. `HITHER_SEED=n` picks others, and a failure prints its seed.

mod chance;
mod collection_patterns;
mod collection_words;
mod collections;
mod connection;
mod frames;
mod generator;
mod likeness;
mod pair;
mod places;
mod sequences;
mod strings;
mod table;
mod transactions;
mod wire;
