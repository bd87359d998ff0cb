//! Lightning's two applications, as the Python examples have them.

use anyhow::Result;

use crate::{
    Check, Table,
    figures::count,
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
    for workers in SEARCHERS {
        compare(&mut table, &figures, workers, "valkey", 2.0)?;
    }
    Ok(table)
}

pub fn trainer(rig: &Rig) -> Result<Table> {
    let flags = [flag("--workers", &[PLAYERS]), flag("--batches", &BATCHES)];
    let figures = script::run(rig, "training.py", &flags.concat())?;
    let mut table = Table::new(
        format!("Samples a second that a trainer takes in from {PLAYERS} workers."),
        &["Batch", "Hither, attached", "Plasma"],
    );
    for batch in BATCHES {
        compare(&mut table, &figures, batch, "plasma", 1.0)?;
    }
    Ok(table)
}

fn compare(
    table: &mut Table,
    figures: &script::Figures,
    setting: u32,
    peer: &str,
    least: f64,
) -> Result<()> {
    let ours = figures.median(&format!("{setting} hither"))?;
    let theirs = figures.median(&format!("{setting} {peer}"))?;
    let check = Check::at_least(least, "x", ours / theirs);
    table.add(&setting.to_string(), [ours, theirs].map(count), Some(check));
    Ok(())
}
