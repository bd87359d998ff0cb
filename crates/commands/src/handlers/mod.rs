//! The data commands. Each is one `async fn` of the transaction, the whole request and the output.
//!
//! A handler can rely on the arity in the table. It may fail after it has written part of a reply
//! or some keys, because its caller takes both back. Where a request has several faults, the one
//! reported is the one that Valkey reports.

pub(crate) mod collections;
pub(crate) mod counters;
pub(crate) mod deadline;
pub(crate) mod expiry;
pub(crate) mod get;
pub(crate) mod keyspace;
mod kinds;
pub(crate) mod lcs;
pub(crate) mod presence;
pub(crate) mod probes;
pub(crate) mod publish;
pub(crate) mod ranges;
pub(crate) mod rename;
pub(crate) mod scan;
mod scan_options;
pub(crate) mod set;
pub(crate) mod storage;
mod subsequence;
