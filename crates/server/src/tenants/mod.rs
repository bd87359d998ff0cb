//! Tenants: what each owns, who may log in as it, and what it has used.

mod attached;
mod clients;
mod journaling;
mod login;
mod overdraft;
mod proof;
mod quotas;
mod registry;
mod relocation;
mod tenant;
mod upkeep;
mod usage;
mod waiters;

pub(crate) use self::{
    attached::{Attached, Place},
    clients::{Card, Seat},
    login::{Login, Password, Role},
    overdraft::Tab,
    proof::Proof,
    quotas::{Quotas, eviction_name},
    registry::{OPERATOR, Tenants},
    relocation::is_confined,
    tenant::{Refusal, Tenant},
    usage::Tally,
    waiters::{Place as WaitingPlace, Release, Wanted},
};
