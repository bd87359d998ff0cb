//! The k-hop query, against the same in Valkey's Lua.

use anyhow::Result;
use hither_load::{Plan, graph::Graph, workloads::Khop};

use crate::{
    Check, Table,
    contest::Duel,
    figures::{count, time},
    rig::Rig,
};

pub fn measure(rig: &Rig) -> Result<Table> {
    let path = rig.settings.graph.as_deref();
    let khop = Khop::new(Graph::read_or_generate(path)?, 1);
    let source = match path.and_then(|path| path.file_name()) {
        Some(name) => format!("`GRAPH={}`", name.display()),
        None => "a generated graph".to_owned(),
    };
    let mut duel = Duel::new(rig, &format!("{source}, with {}", khop.graph()))?;
    duel.prepare(&khop)?;
    duel.compare("`FCALL khop` with k = 1", &khop, 32, Some(40.0))?;

    let graph = Graph::read_or_generate(path)?;
    let reads = 1.0 + graph.khop(1).iter().sum::<u64>() as f64 / graph.nodes().len() as f64;
    // Long calls keep the server busy by themselves, and a run ends only when they all have.
    let plan = Plan {
        connections: 2,
        ..rig.plan(32)
    };
    let [query] = duel.measure_hither([&Khop::new(graph, 2)], &plan)?;
    let what = format!("Each of its {} reads with k = 2", count(reads));
    let check = Check::at_most(12.0, " ns", query.cpu_ns / reads);
    duel.table.add(
        &what,
        [format!("{} for all", time(query.cpu_ns)), String::new()],
        Some(check),
    );
    Ok(duel.table)
}
