//! `hither demo`: one graph query, done from a client, inside the server, and on shared memory;
//! then calls that move between the server and a client.

mod placement;
mod query;

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use comfy_table::{CellAlignment, Table, presets::NOTHING};
use hither_load::{Workload, graph::Graph, workloads::Khop};

use serde_json::json;

use crate::output::Output;

/// Keeps the slow way to about a second, whatever the graph.
const MOST_READS: u64 = 10_000;
const HEADER: [&str; 5] = ["", "round trips", "answer", "time", "faster by"];

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hither demo\n  hither demo facebook_combined.txt --json")]
pub struct Args {
    /// A text file with the ids of two nodes on each line, as SNAP publishes them [default: a
    /// generated graph]
    edge_list: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<()> {
    let output = args.output;
    let graph = Graph::read_or_generate(args.edge_list.as_deref())?;
    let source = args
        .edge_list
        .map_or("a generated social graph".into(), |it| {
            it.display().to_string()
        });
    let directory = tempfile::tempdir()?;
    let socket = directory.path().join("hither.sock");
    let launch = crate::Invocation::current()
        .launch()?
        .args(["--socket"])
        .args([&socket]);
    let server = launch.start()?;
    output.text(format!("Started a private server on {}.", server.address()))?;
    let mut client = server.connect()?;
    let Query { node, hops, reads } = choose_query(&graph);
    let workload = Khop::new(graph, hops);
    workload
        .prepare(&mut client)
        .context("cannot load the graph")?;
    let graph = workload.graph();
    output.text(format!(
        "Loaded the `basics` library, and {graph} from {source}.\n\n\
         The k-hop query adds up the friend counts along every path of up to k steps from a node.\n\
         From node {} with k = {hops} it reads {reads} lists of friends. Here it is in four ways:\n",
        graph.id(node)
    ))?;

    let store = hither_local::attach(socket).context("cannot attach")?;
    let ways = [
        (
            "A client, one GET at a time",
            reads,
            timed(|| query::one_at_a_time(&mut client, node, hops))?,
        ),
        (
            "A client, pipelined GETs",
            u64::from(hops) + 1,
            timed(|| query::pipelined(&mut client, node, hops))?,
        ),
        (
            "A function in the server",
            1,
            timed(|| query::as_function(&mut client, node, hops))?,
        ),
        (
            "A process on shared memory",
            0,
            timed(|| query::attached(&store, node, hops))?,
        ),
    ];
    let (_, _, first) = ways[0];
    let (mut table, mut rows) = (Table::new(), Vec::new());
    table.load_preset(NOTHING).set_header(HEADER);
    for (way, round_trips, Timed { answer, time }) in ways {
        ensure!(
            answer == first.answer,
            "{way} gave {answer}, not {}",
            first.answer
        );
        let time_us = time.as_secs_f64() * 1e6;
        let faster = format!("{:.1}x", first.time.div_duration_f64(time));
        let time = format!("{:.3} ms", time.as_secs_f64() * 1e3);
        rows.push(
            json!({"way": way, "round_trips": round_trips, "answer": answer, "time_us": time_us}),
        );
        table.add_row([
            way.to_owned(),
            round_trips.to_string(),
            answer.to_string(),
            time,
            faster,
        ]);
    }
    (table.column_iter_mut().skip(1)).for_each(|it| it.set_cell_alignment(CellAlignment::Right));
    output.text(format!(
        "{}\n\nThe answers are the same. The function ran next to the data, sandboxed, as one transaction;\n\
         the attached process read the same keys without asking the server.",
        table.trim_fmt()
    ))?;
    let loads = placement::show(crate::Invocation::current().launch()?, output)?;
    let data = json!({"node": graph.id(node), "hops": hops, "ways": rows, "placement": loads});
    Ok(output.result(
        "Next: run `hither serve` and connect any Redis client.",
        data,
    )?)
}

#[derive(Clone, Copy)]
struct Query {
    node: u32,
    hops: u32,
    reads: u64,
}

/// The largest query of two hops that is affordable, or else of one hop, or else the smallest there is.
fn choose_query(graph: &Graph) -> Query {
    let queries = |hops: u32| {
        let all = graph.nodes().zip(graph.khop(hops - 1));
        let connected = all.filter(|&(_, further_reads)| further_reads > 0);
        connected.map(move |(node, further_reads)| Query {
            node,
            hops,
            reads: further_reads + 1,
        })
    };
    let largest = |hops| {
        queries(hops)
            .filter(|it| it.reads <= MOST_READS)
            .max_by_key(|it| it.reads)
    };
    let smallest = || queries(1).min_by_key(|it| it.reads);
    (largest(2).or_else(|| largest(1)).or_else(smallest)).expect("a graph has an edge")
}

#[derive(Clone, Copy)]
struct Timed {
    answer: u64,
    time: Duration,
}

/// The middle one of three runs. The first also pays for starting a sandbox, or for mapping pages.
fn timed(mut query: impl FnMut() -> Result<u64>) -> Result<Timed> {
    let mut once = || {
        let (started, answer) = (Instant::now(), query()?);
        anyhow::Ok(Timed {
            answer,
            time: started.elapsed(),
        })
    };
    let mut runs = [once()?, once()?, once()?];
    runs.sort_by_key(|run| run.time);
    Ok(runs[1])
}
