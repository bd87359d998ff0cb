//! Where a call runs, for clients that offer to finish calls themselves (ASFP).
//!
//! A call is handed back when its worker is overloaded ([`overload`]) and it would cost the server
//! more than serving its client's reads and its commit ([`Costs`], [`Profile`]). The server keeps
//! nothing about a call that it has handed back. Plain `FCALL` uses none of this.
//!
//! `docs/placement.md` describes the wire.

pub(crate) mod commit;
mod costs;
mod overload;
mod placer;
mod profile;
pub(crate) mod shipment;
mod terms;
mod watch;

pub(crate) use self::{
    costs::Costs,
    placer::{Placer, Plan},
    profile::{Profile, Sample},
    terms::{Policy, Terms},
    watch::Watch,
};
