//! Tenants: what each owns, who may log in as it, and what it has used.

mod clients;
mod login;
mod overdraft;
mod quotas;
mod registry;
mod tenant;
mod upkeep;
mod usage;

pub(crate) use self::{
    clients::{Card, Seat},
    login::{Login, Password, Role},
    overdraft::Tab,
    quotas::{Quotas, eviction_name},
    registry::{OPERATOR, Tenants},
    tenant::{Refusal, Tenant},
    usage::Tally,
};
