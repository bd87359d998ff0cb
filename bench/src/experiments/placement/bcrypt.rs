//! ASFP's Figure 11: logins that are checked with bcrypt, and how long each waits, by placement.

use std::sync::Arc;

use anyhow::Result;
use hither_applications::{Application, Auth, Placed, Way};
use hither_load::{
    Plan,
    placed::{Callers, Phase},
};

use super::{NAMES, PLACEMENTS, take_few_turns};
use crate::{
    Axis, Plot, Table,
    experiments::libraries::compare,
    figures::{count, rate, ratio, time},
    rig::Rig,
};

/// As in the paper.
const ACCOUNTS: u32 = 128_000;
/// Logins under way: one on an idle server, and then enough to overload it.
const LOADS: [usize; 3] = [1, 8, 32];

pub fn measure(rig: &Rig) -> Result<Table> {
    let accounts = ACCOUNTS.min(rig.settings.keys);
    let (server, auth) = (rig.hither()?, Arc::new(Auth::new(accounts)?));
    auth.prepare(&mut server.connect()?)?;
    let login = Placed::Auth(auth.clone());
    let callers = Callers::connect(&server.options(), &login)?;

    let caption = format!(
        "Logins to {} accounts, at bcrypt's least cost, {}. The native client fetches the hash with \
         `GET` and has no sandbox.",
        count(accounts),
        Auth::COST
    );
    let header = ["", "Under way", "Logins", "Median", "p99", "On the client"];
    let mut table = Table::new(caption, &header);
    let x = || Axis::steps("Logins under way", LOADS);
    let mut rates = Plot::bars("Throughput by placement", x(), Axis::rate("Logins"));
    let mut waits = Plot::lines("Latency by placement", x(), Axis::time_ns("Median").log());
    for load in LOADS {
        rig.progress(&format!("{load} under way"));
        let all = take_few_turns(rig, PLACEMENTS, |placement, length| {
            Ok(callers.run(placement, load, &[Phase::of(&login, length)])?)
        })?;
        for (name, rounds) in NAMES.into_iter().zip(&all) {
            let [p50, p99] =
                [50.0, 99.0].map(|it| rounds.median(|run| run.latency(it).as_nanos() as f64));
            rates.step(name, rounds.per_second());
            waits.step(name, p50);
            let cells = [
                load.to_string(),
                rounds.rate(),
                time(p50),
                time(p99),
                rounds.on_client(),
            ];
            table.add(name, cells, None);
        }
        if load == LOADS[LOADS.len() - 1] {
            let [server, client, adaptive] = all.map(|it| it.per_second());
            let ours = [server, client].map(|fixed| ratio(adaptive / fixed));
            let ours = format!("{} the server, and {} the client", ours[0], ours[1]);
            table.paper(
                "ASFP, figure 11",
                "adaptive placement is nearly 2x either alone",
                ours,
            );
        }
    }
    let plan = Plan {
        connections: 1,
        ..rig.plan(1)
    };
    let [native] = compare(rig, &server, false, [(&*auth, Way::Client, plan)])?;
    let cells = [
        "1".into(),
        rate(native.ops_per_second),
        time(native.p50_ns),
        time(native.p99_ns),
        "100.0%".into(),
    ];
    table.add("Native client", cells, None);
    table.plot(rates);
    table.plot(waits);
    Ok(table)
}
