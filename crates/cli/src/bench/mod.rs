//! `hither bench`: load on any Redis-protocol server. A run with a bad reply prints no figures.

mod summary;
mod workload;

use std::time::Duration;

use anyhow::{Context, Result};
use hither_load::{Generator, Plan, Tenants, Until};

use crate::{
    exit::Exit,
    output::{print, tell},
    target::Target,
};

const EXAMPLES: &str = "\
It writes keys that start with \"bench\" (for khop, keys of 4 bytes), replaces the library that it
calls, and leaves both behind. Give it a server or a database that holds nothing else.

Examples:
  hither bench --workload get --pipeline 32
  hither bench --workload ycsb-b --functions --rate 50000 --json
  hither bench --workload ycsb-b --tenants 100 --tenant-skew 0.99
  hither bench --library limiter.wasm -- FCALL hit 1 bench:user:__number__ 100 60000";

/// The longest that a run is preceded by load that is not measured.
const LONGEST_WARM_UP: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    workload: workload::Args,
    /// How long to measure
    #[arg(long, default_value = "5", value_parser = seconds, value_name = "N")]
    seconds: Duration,
    /// Connections in all; each tenant gets at least one
    #[arg(long, default_value_t = 50, value_name = "N")]
    connections: usize,
    /// Requests that are sent together
    #[arg(long, default_value_t = 1, value_name = "N")]
    pipeline: usize,
    /// Starts this many operations a second, whether or not replies have come, and times each from when
    /// it was due [default: sends as replies come]
    #[arg(long, value_name = "N")]
    rate: Option<f64>,
    /// Threads that make the load
    #[arg(long, default_value_t = 1, value_name = "N")]
    threads: usize,
    /// Never sleeps: takes a core for each thread, and gives steadier latencies
    #[arg(long)]
    spin: bool,
    /// Creates this many tenants, splits the keys among them and drops them afterwards (Hither only,
    /// as the operator). An interrupted run leaves them, under names that start with "bench-"
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    tenants: Option<u32>,
    /// The memory quota of each of those tenants [default: the server's]
    #[arg(long, value_name = "SIZE", requires = "tenants")]
    tenant_memory: Option<String>,
    /// The Zipfian skew among tenants, from 0 (even) to below 1
    #[arg(long, default_value_t = 0.1, value_name = "SKEW")]
    tenant_skew: f64,
    /// How requests travel
    #[arg(long, value_enum, default_value_t = Transport::Tcp)]
    transport: Transport,
    /// The network interface that leads to the server, for --transport xdp
    #[arg(long, value_name = "INTERFACE", required_if_eq("transport", "xdp"))]
    interface: Option<String>,
    /// Prints the result as one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Transport {
    /// A stream to the address in the URL
    Tcp,
    /// Datagrams through the kernel, to a Hither that has --udp-port or --xdp
    Udp,
    /// The same past the kernel, with AF_XDP on --interface. It needs root
    Xdp,
}

pub fn run(args: Args) -> Result<()> {
    let Args {
        connections,
        pipeline,
        rate,
        threads,
        spin,
        tenant_skew,
        ..
    } = args;
    let plan = Plan {
        connections,
        pipeline,
        rate,
        threads,
        spin,
        tenant_skew,
        transport: match args.transport {
            Transport::Tcp => hither_client::Transport::Tcp,
            Transport::Udp => hither_client::Transport::Udp,
            Transport::Xdp => hither_client::Transport::Xdp,
        },
        interface: args.interface.clone(),
        ..Plan::default()
    };
    plan.check().map_err(|error| Exit::Usage.because(error))?;
    let workload = args.workload.build(args.tenants.unwrap_or(1))?;
    let (mut client, options) = (args.target.connect()?, args.target.options()?);
    let quota = args.tenant_memory.as_ref().map(|size| ("MEMORY", size));
    let tenants = args
        .tenants
        .map(|count| Tenants::create(&options, count, quota));
    let tenants = tenants.transpose().context("cannot create tenants")?;
    let logins = tenants
        .as_ref()
        .map_or(std::slice::from_ref(&options), Tenants::logins);
    let mut generator = Generator::connect(logins, &plan)?;

    let progress = |what: &str| (!args.json).then(|| tell!("{what}"));
    progress("Loading the data...");
    match &tenants {
        Some(tenants) => tenants.prepare(&*workload),
        None => workload.prepare(&mut client),
    }
    .context("cannot load the data")?;
    progress(&format!("Measuring for {:?}...", args.seconds));
    generator.run(
        &*workload,
        Until::Elapsed(LONGEST_WARM_UP.min(args.seconds / 10)),
    )?;
    let report = generator.run(&*workload, Until::Elapsed(args.seconds))?;
    if let Some(warning) = summary::overload(&args, &report) {
        tell!("{warning}");
    }
    let summary = if args.json {
        summary::json
    } else {
        summary::text
    };
    Ok(print(summary(&args, &report))?)
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text
        .parse()
        .ok()
        .and_then(|it| Duration::try_from_secs_f64(it).ok());
    duration
        .filter(|it| !it.is_zero())
        .ok_or("expected a number of seconds above 0")
}
