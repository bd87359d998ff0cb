//! Shredder's Figure 10: a prediction from a stored model and a stored sample.

use anyhow::Result;
use hither_applications::{Application, Models, Way};

use super::{COSTS, PIPELINES, compare, gain, per_core};
use crate::{
    Axis, Check, Plot, Table,
    figures::{count, ratio},
    rig::Rig,
};

const SIDES: [(&str, Way); 3] = [
    ("Two GETs", Way::SingleGets),
    ("One MGET", Way::Client),
    ("Function", Way::Function),
];
/// Each model's name in the table and in `train.py`, and what Shredder found.
const MODELS: [(&str, &str, Option<&str>); 3] = [
    (
        "Iris",
        "iris",
        Some("on Iris the function is behind remote gets"),
    ),
    ("Wine", "wine", Some("on Wine it is ahead")),
    ("Forest", "forest", None),
];

pub fn measure(rig: &Rig) -> Result<Table> {
    rig.progress("training");
    let (models, server) = (Models::train()?, rig.hither()?);
    let caption = format!(
        "{COSTS}. A client fetches the model and the sample, and predicts in native code. The gain \
         is the time of two `GET`s over the function's."
    );
    let header = ["", "Pipeline", SIDES[0].0, SIDES[1].0, SIDES[2].0, "Gain"];
    let mut table = Table::new(caption, &header);
    let mut plots = PIPELINES.map(|pipeline| {
        let x = Axis::steps("Model", MODELS.map(|it| it.0));
        let title = format!("For each server core, pipeline {pipeline}");
        Plot::bars(title, x, Axis::rate("Predictions"))
    });
    for (name, file, theirs) in MODELS {
        rig.progress(name);
        let inference = models.inference(file, 1)?;
        inference.prepare(&mut server.connect()?)?;
        let what = format!("{name}, {} B", count(inference.model_bytes() as f64));
        for (pipeline, plot) in PIPELINES.into_iter().zip(&mut plots) {
            let theirs = theirs.filter(|_| pipeline == 1);
            let sides = SIDES.map(|(_, way)| (&inference, way, rig.plan(pipeline)));
            let samples @ [single, batched, function] =
                compare(rig, &server, theirs.is_some(), sides)?;
            for ((side, _), sample) in SIDES.into_iter().zip(samples) {
                plot.step(side, per_core(sample));
            }
            let [over_gets, over_mget] = [single, batched].map(|it| ratio(gain(it, function)));
            if let Some(theirs) = theirs {
                let ours = format!("{over_gets} two `GET`s, and {over_mget} one `MGET`");
                table.paper("Shredder, figure 10", theirs, ours);
            }
            let cells = [pipeline.to_string()]
                .into_iter()
                .chain(samples.map(|it| it.cost()));
            let check = theirs.map(|_| Check::at_least(1.0, "x", gain(single, function)));
            table.add(&what, cells.chain([over_gets]), check);
        }
    }
    plots.into_iter().for_each(|plot| table.plot(plot));
    Ok(table)
}
