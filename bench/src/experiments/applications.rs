//! Lightning's two applications, as the Python examples have them.

use anyhow::Result;

use crate::{
    Axis, Check, Plot, Table,
    figures::{count, ratio},
    rig::Rig,
    script::{self, flag},
};

const SEARCHERS: [u32; 3] = [1, 2, 4];
/// With the trainer, the four processes of Lightning's smallest setting.
const PLAYERS: u32 = 3;
const BATCHES: [u32; 5] = [5, 10, 20, 40, 80];

pub fn tree_search(rig: &Rig) -> Result<Table> {
    let figures = script::run_beside_valkey(rig, "searching.py", &flag("--workers", &SEARCHERS))?;
    let mut table = Table::new(
        "Simulations a second, on a shared tree for tic-tac-toe.",
        &["Workers", "Hither, attached", "Valkey, Unix socket"],
    );
    let x = Axis::steps("Workers", SEARCHERS);
    let plot = Plot::bars("Tree search", x, Axis::rate("Simulations"));
    let range = compare(&mut table, plot, &figures, &SEARCHERS, "Valkey", 2.0)?;
    let theirs = "up to 4.5x the throughput on Redis, with 16 cores";
    table.paper("Lightning, figure 10", theirs, range);
    Ok(table)
}

pub fn trainer(rig: &Rig) -> Result<Table> {
    let flags = [flag("--workers", &[PLAYERS]), flag("--batches", &BATCHES)];
    let figures = script::run(rig, "training.py", &flags.concat())?;
    let mut table = Table::new(
        format!("Samples a second that a trainer takes in from {PLAYERS} workers."),
        &["Batch", "Hither, attached", "Plasma"],
    );
    let plot = Plot::bars(
        "Training",
        Axis::steps("Batch", BATCHES),
        Axis::rate("Samples"),
    );
    let range = compare(&mut table, plot, &figures, &BATCHES, "Plasma", 1.0)?;
    let theirs = "1.11x to 1.40x the throughput on Plasma, each with its best number of processes";
    table.paper("Lightning, figure 11", theirs, range);
    Ok(table)
}

/// Adds a row for each setting and the plot, and returns the range of Hither's figures over the peer's.
fn compare(
    table: &mut Table,
    mut plot: Plot,
    figures: &script::Figures,
    settings: &[u32],
    peer: &str,
    target: f64,
) -> Result<String> {
    let (mut least, mut most) = (f64::INFINITY, 0.0_f64);
    for setting in settings {
        let ours = figures.median(&format!("{setting} hither"))?;
        let theirs = figures.median(&format!("{setting} {}", peer.to_lowercase()))?;
        let check = Check::at_least(target, "x", ours / theirs);
        table.add(&setting.to_string(), [ours, theirs].map(count), Some(check));
        plot.step("Hither", ours);
        plot.step(peer, theirs);
        (least, most) = (least.min(check.measured), most.max(check.measured));
    }
    table.plot(plot);
    Ok(format!("{} to {}", ratio(least), ratio(most)))
}
