//! Internal to Hither, with no stable API: the JavaScript engine and the example libraries as
//! WebAssembly, the SDKs' sources, and the tools that build a library.

#![forbid(unsafe_code)]

mod linker;
mod toolchain;

pub use linker::find_linker;
pub use toolchain::{TARGET, cache, cargo_build, find_clang};

/// The path in the repository and the text of each file of the SDKs and the templates.
pub const GUEST_FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/guest_files.rs"));

/// The guest that runs libraries written in JavaScript.
pub const JAVASCRIPT_ENGINE: &[u8] =
    include_bytes!(concat!(env!("OUT_DIR"), "/hither_javascript.wasm"));

/// The `basics` library, which serves the demo, the tests and the benchmarks.
pub const BASICS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/basics.wasm"));

/// The `ycsb` library: YCSB's operations, for the benchmarks.
pub const YCSB: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/ycsb.wasm"));

/// The `bank` library: transactions over several keys, for the tests of consistency.
pub const BANK: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/bank.wasm"));

/// The `chains` library: dependent reads and then computing, for the demo and the benchmarks.
pub const CHAINS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/chains.wasm"));

/// The rate limiter from `docs/rust.md`.
pub const LIMITER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/limiter.wasm"));

/// The `tao` library: objects and their associations.
pub const TAO: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/tao.wasm"));

/// The `graph` library: aggregation, projection, lists, trees and k-hop.
pub const GRAPH: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/graph.wasm"));

/// The `inference` library: predictions from scikit-learn's classifiers.
pub const INFERENCE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/inference.wasm"));

/// The `auth` library: passwords that are checked with bcrypt.
pub const AUTH: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/auth.wasm"));

/// Every example library, by name.
pub const ALL: &[(&str, &[u8])] = &[
    ("auth", AUTH),
    ("bank", BANK),
    ("basics", BASICS),
    ("chains", CHAINS),
    ("graph", GRAPH),
    ("inference", INFERENCE),
    ("limiter", LIMITER),
    ("tao", TAO),
    ("ycsb", YCSB),
];
