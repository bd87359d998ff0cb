//! Queries that follow links from one value to the next: aggregation and tree traversal from
//! Splinter, and projection, list traversal and k-hop from Shredder. `docs/graph.md` gives the layouts.
//!
//! A node's key is any prefix, and then its id as 4 little-endian bytes. A link is an id, and leads
//! to the key with the same prefix.

mod hops;
mod nodes;
mod numbers;
mod paths;
