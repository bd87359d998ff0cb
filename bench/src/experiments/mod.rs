//! The experiments. To add one, write its module, list it here and in `bench/tests`, and give it a section in
//! `docs/performance.md`.

mod applications;
mod attached;
mod bypass;
mod client;
mod collections;
mod commands;
mod density;
mod durability;
mod functions;
mod heavy;
mod import;
mod java;
mod khop;
mod languages;
mod libraries;
mod memory;
mod monitoring;
mod neighbour;
mod placement;
mod python;
mod scale;
mod scripts;

mod tenants;
mod waits;
mod weights;

use anyhow::{Result, anyhow};

use crate::{Settings, Table, rig::Rig};

/// One table's worth of measurements.
pub struct Experiment {
    /// What `ONLY=` calls it.
    pub name: &'static str,
    measure: fn(&Rig) -> Result<Table>,
}

/// All of them, in the order in which they run.
pub const EXPERIMENTS: &[Experiment] = &[
    Experiment::new("commands", commands::measure),
    Experiment::new("functions", functions::measure),
    Experiment::new("khop", khop::measure),
    Experiment::new("languages", languages::measure),
    Experiment::new("scripts", scripts::measure),
    Experiment::new("aggregation", libraries::curves::aggregation),
    Experiment::new(
        "aggregation_compute",
        libraries::curves::aggregation_compute,
    ),
    Experiment::new("tao", libraries::tao::mix),
    Experiment::new("tao_lists", libraries::tao::lists),
    Experiment::new("projection", libraries::curves::projection),
    Experiment::new("tree_traversal", libraries::curves::tree_traversal),
    Experiment::new("list_traversal", libraries::curves::list_traversal),
    Experiment::new("hops", libraries::hops::by_k),
    Experiment::new("hops_mixed", libraries::hops::among_gets),
    Experiment::new("inference", libraries::inference::measure),
    Experiment::new("classifiers", placement::classifiers::measure),
    Experiment::new("bcrypt", placement::bcrypt::measure),
    Experiment::new("memory", memory::measure),
    Experiment::new("scale", scale::measure),
    Experiment::new("collections", collections::speed::beside_valkey),
    Experiment::new("collection_sizes", collections::speed::against_size),
    Experiment::new("collection_memory", collections::memory::measure),
    Experiment::new("collection_neighbour", collections::neighbour::measure),
    Experiment::new("waits", waits::measure),
    Experiment::new("import", import::measure),
    Experiment::new("fsync", durability::fsync::measure),
    Experiment::new("restart", durability::restart::measure),
    Experiment::new("snapshot", durability::snapshot::measure),
    Experiment::new("latency", tenants::latency::measure),
    Experiment::new("workers", tenants::workers::measure),
    Experiment::new("ycsb", tenants::few_and_many::measure),
    Experiment::new("tenant_sweep", tenants::sweep::measure),
    Experiment::new("density", density::measure),
    Experiment::new("long_calls", heavy::long::measure),
    Experiment::new("endless_calls", heavy::endless::measure),
    Experiment::new("neighbour", neighbour::measure),
    Experiment::new("weights", weights::measure),
    Experiment::new("skew", tenants::skew::measure),
    Experiment::new("bypass", bypass::requests::measure),
    Experiment::new("bypass_lists", bypass::lists::measure),
    Experiment::new("client", client::measure),
    Experiment::new("placement", placement::sweep::measure),
    Experiment::new("mix", placement::mix::measure),
    Experiment::new("varied", placement::varied::measure),
    Experiment::new("position", placement::position::measure),
    Experiment::new("adapting", placement::adapting::measure),
    Experiment::new("shipping", placement::shipping::measure),
    Experiment::new("aborts", placement::aborts::measure),
    Experiment::new("monitoring", monitoring::measure),
    Experiment::new("local", attached::local::measure),
    Experiment::new("object_sizes", attached::sizes::measure),
    Experiment::new("sharing", attached::sharing::measure),
    Experiment::new("recovery", attached::recovery::measure),
    Experiment::new("sealing", attached::sealing::measure),
    Experiment::new("java", java::measure),
    Experiment::new("python", python::measure),
    Experiment::new("tree_search", applications::tree_search),
    Experiment::new("trainer", applications::trainer),
];

impl Experiment {
    const fn new(name: &'static str, measure: fn(&Rig) -> Result<Table>) -> Self {
        Self { name, measure }
    }

    /// Runs it, on a thread of its own so that the caller's is not left pinned.
    pub fn run(&self, settings: &Settings) -> Result<Table> {
        let run = || (self.measure)(&Rig::new(settings, self.name)?);
        std::thread::scope(|scope| scope.spawn(run).join()).map_err(|_| anyhow!("it panicked"))?
    }
}
