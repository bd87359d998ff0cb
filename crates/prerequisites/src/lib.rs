//! Internal. Holds no code: its build script stops a build that lacks a tool, before the long part.
//!
//! Cargo starts first what has the most waiting for it. Little waits for `hither-libraries`, which
//! uses the tools, so by itself it would miss them only after minutes. It therefore turns on a
//! feature that puts this crate under `hither-limits`, which everything waits for. A client alone
//! needs neither the tools nor this crate.
