//! Servers with `--dir`, stopped in every way and started again.

mod backups;
mod corruption;
mod faults;
pub mod fixtures;
mod formats;
mod kills;
mod proportion;
mod restarts;
mod snapshots;
