//! ASFP's Figure 12: TAO, a decision tree and a random forest at once, and the same among logins.

use std::sync::Arc;

use anyhow::{Context, Result};
use hither_applications::{Application, Auth, Models, Placed, Tao};
use hither_client::{Client, Placement};
use hither_load::placed::{Callers, Phase};

use super::{
    IN_FLIGHT, NAMES, PLACEMENTS, Rounds,
    classifiers::{SAMPLES, deploy},
    take_turns,
};
use crate::{
    Axis, Check, Plot, Table,
    experiments::libraries::tao,
    figures::{percent, ratio},
    rig::Rig,
};

/// Each library's name in the table, and the functions that are called.
const LIBRARIES: [(&str, &[&str]); 3] = [
    ("TAO", &["tao_obj_get", "tao_assoc_range"]),
    ("Tree and forest", &["inference_predict"]),
    ("Logins", &["auth_verify"]),
];
/// The mixes, and the share of logins in each. The other calls come in equal thirds.
const MIXES: [(&str, f64); 2] = [("TAO, tree and forest", 0.0), ("With 2% logins", 0.02)];
const ACCOUNTS: u32 = 1000;

pub fn measure(rig: &Rig) -> Result<Table> {
    rig.progress("training, and loading data");
    let (models, server) = (Models::train()?, rig.hither()?);
    let (tao, auth) = (Tao::new(tao::objects(rig))?, Auth::new(ACCOUNTS)?);
    let mut operator = server.connect()?;
    tao.prepare(&mut operator)?;
    auth.prepare(&mut operator)?;
    let login = Placed::Auth(Arc::new(auth));
    let [tree, forest] = ["tree", "forest"].map(|it| deploy(&server, &models, it, SAMPLES));
    let calls = [Placed::Tao(tao), tree?, forest?];
    let callers = Callers::connect(&server.options(), &login)?;
    calls.iter().try_for_each(|call| callers.compile(call))?;

    let caption = "Calls finished: a third each of the TAO mix, the decision tree and the forest. A \
                   placement's result is adaptive placement over that one.";
    let mut table = Table::new(caption, &["", "", "Measured"]);
    let x = Axis::steps("Mix", MIXES.map(|it| it.0));
    let mut plot = Plot::bars(
        "A mix of applications, by placement",
        x,
        Axis::rate("Calls"),
    );
    for (name, logins) in MIXES {
        rig.progress(name);
        let mut mix = Vec::from(calls.clone().map(|call| ((1.0 - logins) / 3.0, call)));
        mix.push((logins, login.clone()));
        let (all, stayed) = run(rig, &callers, &mut operator, &mix)?;
        let adaptive = all[2].per_second();
        if logins == 0.0 {
            let ours = ratio(adaptive / all[1].per_second());
            table.paper(
                "ASFP, figure 12",
                "adaptive placement is 1.1x client-side",
                ours,
            );
            let theirs = "TAO stays on the server, and nearly all of the classifiers' calls move";
            let ours = format!(
                "{} of TAO's stay, and {} of theirs",
                percent(stayed[0]),
                percent(stayed[1])
            );
            table.paper("ASFP, figure 12", theirs, ours);
        }
        // Only where some calls are worth moving can adaptive placement be ahead of the server.
        let has_target = [logins > 0.0, true, false];
        for ((placement, rounds), has_target) in NAMES.into_iter().zip(&all).zip(has_target) {
            plot.step(placement, rounds.per_second());
            let check =
                has_target.then(|| Check::at_least(1.0, "x", adaptive / rounds.per_second()));
            table.add(name, [placement.to_owned(), rounds.rate()], check);
        }
        let called = LIBRARIES.len() - usize::from(logins == 0.0);
        for (index, (library, _)) in LIBRARIES.into_iter().enumerate().take(called) {
            let check = (index == 0).then(|| Check::at_least(99.0, "%", stayed[index] * 100.0));
            let what = format!("{library}: adaptive calls that stay");
            table.add(name, [what, percent(stayed[index])], check);
        }
    }
    table.plot(plot);
    Ok(table)
}

/// Each placement's rounds, and for each library the share of its adaptive calls that stayed on the server.
fn run(
    rig: &Rig,
    callers: &Callers,
    operator: &mut Client,
    mix: &[(f64, Placed)],
) -> Result<([Rounds; 3], [f64; 3])> {
    let mut totals = [[0; 2]; LIBRARIES.len()];
    let mut count = |sign: i64| {
        for ((_, functions), [on_server, on_client]) in LIBRARIES.into_iter().zip(&mut totals) {
            for function in functions {
                let [server, client] = places(operator, function)?;
                *on_server += sign * server;
                *on_client += sign * client;
            }
        }
        anyhow::Ok(())
    };
    let all = take_turns(rig, PLACEMENTS, |placement, length| {
        let (mix, weight) = (mix.to_vec(), i64::from(placement == Placement::Adaptive));
        count(-weight)?;
        let run = callers.run(placement, IN_FLIGHT, &[Phase { mix, length }])?;
        count(weight).map(|()| run)
    })?;
    let stayed = totals.map(|[server, client]| server as f64 / (server + client).max(1) as f64);
    Ok((all, stayed))
}

/// How many calls of a function have finished on the server, and how many on clients.
fn places(operator: &mut Client, function: &str) -> Result<[i64; 2]> {
    let stats = operator.command(["PLACEMENT", "STATS"])?;
    let functions = stats.field("functions").context("no counts of functions")?;
    let Some(counts) = functions.field(function) else {
        return Ok([0; 2]);
    };
    let count = |name| {
        counts
            .field(name)
            .and_then(|it| it.as_integer())
            .context(name)
    };
    Ok([count("on_server")?, count("on_client")?])
}
