//! The demo's second part: one function whose calls move as the load changes.

use std::time::Duration;

use anyhow::Result;
use hither_client::Placement;
use hither_launch::Launch;
use hither_load::placed::{Callers, Chains, Phase};

use serde_json::{Value, json};

use crate::output::Output;

const RECORDS: u32 = 10_000;
const READS: u32 = 2;
const HEAVY: Duration = Duration::from_micros(200);
const STEP: Duration = Duration::from_millis(400);
const BAR_WIDTH: usize = 20;

/// What each step is called, its calls at a time, and how long each of them computes.
const LOADS: [(&str, usize, Duration); 4] = [
    ("Heavy calls, 1 at a time", 1, HEAVY),
    ("Heavy calls, 64 at a time", 64, HEAVY),
    ("Cheap calls, 64 at a time", 64, Duration::ZERO),
    ("Heavy calls, 64 at a time", 64, HEAVY),
];

/// Returns the figures of each load.
pub fn show(hither: Launch, output: Output) -> Result<Vec<Value>> {
    let server = hither.args(["--workers", "1"]).start()?;
    let chains = Chains::prepare(&mut server.connect()?, RECORDS)?;
    let callers = Callers::connect(&server.options(), &chains.walk(1))?;
    output.text(format!(
        "\nA busy server hands calls back to clients that can finish them. Here a server with one worker\n\
         gets calls that read {READS} keys and, if they are heavy, then compute for {} µs:\n\n \
         {:26} {:33} {:>9} {:>12}",
        HEAVY.as_micros(),
        "",
        "ran on the server (.) or here (#)",
        "calls/s",
        "server alone"
    ))?;
    let mut figures = Vec::new();
    for (what, in_flight, compute) in LOADS {
        let call = chains.chase(READS, compute);
        let run =
            |placement, length| callers.run(placement, in_flight, &[Phase::of(&call, length)]);
        let (adaptive, alone) = (
            run(Placement::Adaptive, STEP)?,
            run(Placement::Server, STEP / 2)?,
        );
        let share = adaptive.counts.client_share();
        figures.push(json!({
        "load": what, "client_share": share, "calls_per_second": adaptive.per_second(),
        "server_alone_calls_per_second": alone.per_second(),
        }));
        let bar = "#".repeat((share * BAR_WIDTH as f64).round() as usize);
        output.text(format!(
            " {what:26} {bar:.>BAR_WIDTH$} {:>6.0}% here {:>9.0} {:>12.0}",
            share * 100.0,
            adaptive.per_second(),
            alone.per_second(),
        ))?;
    }
    output.text("\nIt was the same `fcall` each time, and every answer was checked.")?;
    Ok(figures)
}
