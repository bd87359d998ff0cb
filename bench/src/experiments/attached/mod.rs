//! Processes on the server's machine, as in section 6.1 of the Lightning paper.

pub mod local;
pub mod recovery;
pub mod sealing;
pub mod sharing;
pub mod sizes;

/// The columns of [`Site::all`](crate::attached::Site::all).
const STORES: [&str; 3] = ["Hither, attached", "LMDB", "Valkey, Unix socket"];
