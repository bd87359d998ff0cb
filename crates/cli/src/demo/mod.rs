//! `hither demo`: one graph query, done from the client and then inside the server.

mod query;

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use comfy_table::{CellAlignment, Table, presets::NOTHING};
use hither_client::Client;
use hither_launch::Launch;
use hither_load::{Workload, graph::Graph, workloads::Khop};

use crate::output::print;

/// Keeps the slow way to about a second for each node, whatever the graph.
const MOST_READS: u64 = 15_000;
const HEADER: [&str; 6] = [
    "node",
    "reads",
    "a GET at a time",
    "pipelined GETs",
    "one FCALL",
    "faster by",
];

#[derive(clap::Args)]
pub struct Args {
    /// A text file with the ids of two nodes on each line, as SNAP publishes them [default: a
    /// generated graph]
    edge_list: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let graph = Graph::read_or_generate(args.edge_list.as_deref())?;
    let source = args
        .edge_list
        .map_or("a generated social graph".into(), |it| {
            it.display().to_string()
        });
    let server = Launch::hither(std::env::current_exe()?).start()?;
    print(format!("Started a private server on {}.", server.address()))?;
    let mut client = server.connect()?;
    let (hops, nodes) = choose_queries(&graph);
    let workload = Khop::new(graph, hops);
    workload
        .prepare(&mut client)
        .context("cannot load the graph")?;
    let graph = workload.graph();
    print(format!(
        "Loaded the `basics` library, and {graph} from {source}.\n\n\
         The k-hop query adds up the friend counts along every path of up to k steps from a node.\n\
         Here are its answer and its time for k = {hops}, done in three ways:\n"
    ))?;

    // The first call of a library also pays for starting its sandbox.
    client.fcall("noop", (), ())?;
    let mut table = Table::new();
    table.load_preset(NOTHING).set_header(HEADER);
    for (node, reads) in nodes {
        let cells = compare(&mut client, node, hops)?;
        table.add_row(
            [graph.id(node).to_string(), reads.to_string()]
                .into_iter()
                .chain(cells),
        );
    }
    (table.column_iter_mut()).for_each(|it| it.set_cell_alignment(CellAlignment::Right));
    Ok(print(format!(
        "{}\n\nThe answers are the same. The function ran next to the data, sandboxed, as one transaction.\n\
         Next: run `hither serve` and connect any Redis client.",
        table.trim_fmt()
    ))?)
}

/// The `k` to show, and up to three nodes from typical to popular, each with the reads that it takes.
fn choose_queries(graph: &Graph) -> (u32, Vec<(u32, u64)>) {
    let candidates = |hops: u32| {
        let beyond = graph.khop(hops - 1);
        let all = graph.nodes().map(|node| (node, beyond[node as usize] + 1));
        let mut all: Vec<_> = all.filter(|&(_, reads)| reads > 1).collect();
        all.sort_by_key(|&(_, reads)| reads);
        let affordable = all.partition_point(|&(_, reads)| reads <= MOST_READS);
        all.truncate(affordable.max(1));
        (hops, all)
    };
    let two_hops = Some(candidates(2)).filter(|(_, nodes)| nodes[0].1 <= MOST_READS);
    let (hops, nodes) = two_hops.unwrap_or_else(|| candidates(1));
    let mut chosen = [50, 90, 99]
        .map(|percent| nodes[nodes.len() * percent / 100])
        .to_vec();
    chosen.dedup();
    (hops, chosen)
}

fn compare(client: &mut Client, node: u32, hops: u32) -> Result<[String; 4]> {
    let mut timed = |query: fn(&mut Client, u32, u32) -> Result<u64>| -> Result<(u64, Duration)> {
        let started = Instant::now();
        Ok((query(client, node, hops)?, started.elapsed()))
    };
    let ways = [
        timed(query::one_at_a_time)?,
        timed(query::pipelined)?,
        timed(query::as_function)?,
    ];
    let answers = ways.map(|(answer, _)| answer);
    ensure!(
        answers == [answers[0]; 3],
        "the three ways disagree: {answers:?}"
    );
    let [slow, piped] = [0, 1].map(|way| ways[way].1.div_duration_f64(ways[2].1));
    let [first, second, third] =
        ways.map(|(answer, time)| format!("{answer} in {:.2} ms", time.as_secs_f64() * 1e3));
    Ok([first, second, third, format!("{slow:.1}x, {piped:.1}x")])
}
