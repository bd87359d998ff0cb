//! Servers with `--dir`, stopped in every way and started again.

mod backups;
mod corruption;
mod faults;
mod fixtures;
mod formats;
mod kills;
mod restarts;
mod snapshots;
