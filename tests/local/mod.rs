//! Attached clients, as real processes beside a real server.

mod access;
mod collections;
mod corruption;
mod deaths;
pub mod economy;
mod ephemeral;
pub mod fixtures;
mod forks;
mod keys;
mod manual;
mod memory;
mod moves;
mod process;
mod protection;
mod puppet;
mod transactions;
mod views;
mod waiting;
pub mod wire;
