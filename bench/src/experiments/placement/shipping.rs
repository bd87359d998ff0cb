//! ASFP's Figure 13: what it saves to send a call's reads along when it is handed back.

use std::time::Duration;

use anyhow::Result;
use hither_client::Placement;
use hither_load::placed::{Callers, Phase};

use super::{IN_FLIGHT, Stage, take_few_turns};
use crate::{Axis, Plot, Table, rig::Rig};

const COMPUTE: Duration = Duration::from_micros(20);

pub fn measure(rig: &Rig) -> Result<Table> {
    let stage = Stage::new(rig, rig.settings.keys)?;
    let options = stage.server.options().ships_reads(false);
    let bare = Callers::connect(&options, &stage.chains.walk(1))?;
    let caption = format!(
        "Calls finished: dependent reads, then {} µs of computing. A client that is not sent the \
         server's reads fetches each of them.",
        COMPUTE.as_micros()
    );
    let mut table = Table::new(caption, &["", "Reads shipped", "Not shipped", "Ratio"]);
    let cases = ["Adaptive, 2", "Adaptive, 4", "Client, 2", "Client, 4"];
    let x = Axis::steps("Placement, and reads", cases);
    let mut plot = Plot::bars("Shipping a call's reads", x, Axis::rate("Calls"));
    for (name, placement) in [
        ("Adaptive", Placement::Adaptive),
        ("Client", Placement::Client),
    ] {
        for reads in [2, 4] {
            let what = format!("{name}, {reads} reads");
            rig.progress(&what);
            let call = stage.chains.chase(reads, COMPUTE);
            let [shipped, fetched] =
                take_few_turns(rig, [&stage.callers, &bare], |callers, length| {
                    Ok(callers.run(placement, IN_FLIGHT, &[Phase::of(&call, length)])?)
                })?;
            let ratio = format!("{:.2}x", shipped.per_second() / fetched.per_second());
            plot.step("Shipped", shipped.per_second());
            plot.step("Not shipped", fetched.per_second());
            if (placement, reads) == (Placement::Adaptive, 2) {
                let theirs = "with 2 reads, shipping them raises throughput 1.33x";
                table.paper("ASFP, figure 13", theirs, &ratio);
            }
            table.add(&what, [shipped.rate(), fetched.rate(), ratio], None);
        }
    }
    table.plot(plot);
    Ok(table)
}
