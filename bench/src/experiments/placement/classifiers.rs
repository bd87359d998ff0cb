//! ASFP's Figure 10: three classifiers, by placement.

use std::sync::Arc;

use anyhow::Result;
use hither_applications::{Application, Models, Placed};
use hither_launch::Server;
use hither_load::placed::{Callers, Phase};

use super::{IN_FLIGHT, NAMES, PLACEMENTS, take_few_turns};
use crate::{Axis, Plot, Table, figures::ratio, rig::Rig};

/// The samples that one call classifies, as in the paper.
pub(super) const SAMPLES: usize = 2;
/// So many make the forest's computing outweigh the sending of its model.
const MANY_SAMPLES: usize = 64;

/// Stores a model and its samples, and returns the call that classifies some of them.
pub(super) fn deploy(
    server: &Server,
    models: &Models,
    model: &str,
    samples: usize,
) -> Result<Placed> {
    let inference = models.inference(model, samples)?;
    inference.prepare(&mut server.connect()?)?;
    Ok(Placed::Inference(Arc::new(inference)))
}

pub fn measure(rig: &Rig) -> Result<Table> {
    rig.progress("training");
    let (models, server) = (Models::train()?, rig.hither()?);
    let near = "adaptive placement is within 2% of client-side, which is ahead of the server";
    let ahead = "adaptive placement is 2.3x the server, and 1.22x client-side";
    let cases = [
        ("Logistic", "logistic", SAMPLES, Some(near)),
        ("Tree", "tree", SAMPLES, Some(near)),
        ("Forest", "forest", SAMPLES, Some(ahead)),
        ("Forest, 64", "forest", MANY_SAMPLES, None),
    ];
    let mut calls = Vec::new();
    for (_, model, samples, _) in cases {
        calls.push(deploy(&server, &models, model, samples)?);
    }
    let callers = Callers::connect(&server.options(), &calls[0])?;

    let caption = format!(
        "Calls finished, each of which classifies {SAMPLES} stored samples of 30 features, or in the \
         last row {MANY_SAMPLES}. The forest has 100 trees."
    );
    let mut table = Table::new(
        caption,
        &[
            "",
            "Server",
            "Client",
            "Adaptive",
            "Of those, on the client",
        ],
    );
    let x = Axis::steps("Classifier", cases.map(|it| it.0));
    let mut plot = Plot::bars("Classifiers by placement", x, Axis::rate("Calls").log());
    for ((name, _, _, theirs), call) in cases.into_iter().zip(calls) {
        rig.progress(name);
        let all = take_few_turns(rig, PLACEMENTS, |placement, length| {
            Ok(callers.run(placement, IN_FLIGHT, &[Phase::of(&call, length)])?)
        })?;
        for (placement, rounds) in NAMES.into_iter().zip(&all) {
            plot.step(placement, rounds.per_second());
        }
        let [server, client, adaptive] = all;
        if let Some(theirs) = theirs {
            let ours = [&server, &client].map(|it| ratio(adaptive.per_second() / it.per_second()));
            let ours = format!("{} the server, and {} the client", ours[0], ours[1]);
            table.paper(
                "ASFP, figure 10",
                &format!("{}: {theirs}", name.to_lowercase()),
                ours,
            );
        }
        table.add(
            name,
            [
                server.rate(),
                client.rate(),
                adaptive.rate(),
                adaptive.on_client(),
            ],
            None,
        );
    }
    table.plot(plot);
    Ok(table)
}
