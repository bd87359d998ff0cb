//! The same functions in each language: JavaScript against Valkey's Lua, C and AssemblyScript against Rust.

mod hits;
mod libraries;

use anyhow::Result;
use hither_launch::Server;
use hither_load::{
    Workload,
    graph::Graph,
    workloads::{Access, Dataset, Khop, Records},
};

pub use self::libraries::JAVASCRIPT;
use self::{hits::Hits, libraries::Language};
use crate::{
    Check, Table,
    contest::{Contender, Sample, take_few_turns},
    figures::count,
    rig::Rig,
};

const PIPELINE: usize = 32;
/// How many times Rust's CPU time another compiled language may take.
const COMPILED_TARGET: f64 = 1.5;

pub fn measure(rig: &Rig) -> Result<Table> {
    let keys = rig.settings.keys;
    let get1 = Records::new(Dataset::new(keys, 0.0)?, 0, Access::Get1);
    let khop = Khop::new(Graph::read_or_generate(rig.settings.graph.as_deref())?, 1);
    let caption = format!(
        "Server CPU time per call at pipeline {PIPELINE}, and throughput: {} keys, chosen evenly, or a graph with {}. \
         For JavaScript the result is Lua's time over its own, and for the others their time over Rust's.",
        count(keys),
        khop.graph()
    );
    let mut table = Table::new(caption, &["", "Hither", "Beside"]);
    rig.progress("building the libraries");
    let (languages, servers) = (libraries::build(&rig.settings.hither)?, rig.both()?);
    let workloads: [(_, &dyn Workload, _); 3] = [
        ("One get", &get1, 1.5),
        ("Rate limiter", &Hits::new(keys), 1.3),
        ("k-hop, k = 1", &khop, 3.0),
    ];
    for (what, workload, times) in workloads {
        rig.progress(what);
        let [script, rust, c, assemblyscript, lua] = compete(rig, &servers, &languages, workload)?;
        let check = Check::at_least(times, "x", lua.cpu_ns / script.cpu_ns);
        let figures = [script.cost(), format!("Lua: {}", lua.cost())];
        table.add(&format!("{what}: JavaScript"), figures, Some(check));
        for (name, own) in [("C", c), ("AssemblyScript", assemblyscript)] {
            let check = Check::at_most(COMPILED_TARGET, "x", own.cpu_ns / rust.cpu_ns);
            let figures = [own.cost(), format!("Rust: {}", rust.cost())];
            table.add(&format!("{what}: {name}"), figures, Some(check));
        }
    }
    Ok(table)
}

/// Each language on one Hither, and so on the same data, and then Lua on Valkey.
fn compete(
    rig: &Rig,
    servers: &[Server; 2],
    languages: &[Language; 4],
    workload: &dyn Workload,
) -> Result<[Sample; 5]> {
    let mut contenders = Vec::new();
    for server in servers {
        let mut client = server.connect()?;
        client.command("FLUSHALL")?;
        client.command(("FUNCTION", "FLUSH"))?;
        workload.prepare(&mut client)?;
        contenders.push(Contender::new(server, workload, &rig.plan(PIPELINE))?);
    }
    servers[1]
        .connect()?
        .function_load(libraries::LUA_LIMITER)?;
    let mut hither = servers[0].options().timeout(None).connect()?;
    let rounds = take_few_turns(rig, languages.len() + 1, |side, length| {
        let Some(language) = languages.get(side) else {
            return contenders[1].measure(length);
        };
        hither.command(("FUNCTION", "FLUSH"))?;
        for library in language {
            hither.function_load(library)?;
        }
        // The first calls make the new libraries' instances, while the old ones are being unmapped.
        contenders[0].measure(length / 2)?;
        contenders[0].measure(length)
    })?;
    Ok(std::array::from_fn(|side| Sample::median(&rounds[side])))
}
