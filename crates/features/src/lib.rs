//! Internal. Holds no code: it keeps Wasmtime from being built twice.
//!
//! Cargo turns on a library's features only for the packages that were selected, and builds
//! everything above that library again when they differ. This crate's manifest asks for every
//! feature that any part of the workspace needs in a library that Wasmtime also uses, so that
//! `--workspace` and each `--package` share one build of it.
