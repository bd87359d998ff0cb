//! The server's side of the journal: bringing tenants back at the start, rebuilding those whose memory
//! is corrupt, and moving backups in and out.

mod loading;
mod rebuilding;
mod startup;
mod transfer;

pub use self::{loading::Progress, startup::Recovered};
pub(crate) use self::{rebuilding::tend_casualties, startup::recover, transfer::Transfer};
