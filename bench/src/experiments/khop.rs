//! The k-hop query, against the same in Valkey's Lua.

use anyhow::Result;
use hither_load::{graph::Graph, workloads::Khop};

use crate::{Table, contest::Duel, rig::Rig};

pub fn measure(rig: &Rig) -> Result<Table> {
    let path = rig.settings.graph.as_deref();
    let khop = Khop::new(Graph::read_or_generate(path)?, 1);
    let source = match path.and_then(|path| path.file_name()) {
        Some(name) => format!("`GRAPH={}`", name.display()),
        None => "a generated graph".to_owned(),
    };
    let mut duel = Duel::new(rig, &format!("{source}, with {}", khop.graph()))?;
    duel.prepare(&khop)?;
    duel.compare("`FCALL khop` with k = 1", &khop, 32, Some(20.0))?;
    Ok(duel.table)
}
