//! ASFP's figure 7: one function whose computing differs from call to call.

use std::time::Duration;

use anyhow::Result;
use hither_client::Placement;
use hither_load::placed::{Phase, Tallied};

use super::{IN_FLIGHT, NAMES, PLACEMENTS, Rounds, Stage, take_turns};
use crate::{
    Axis, Plot, Table,
    figures::{percent, ratio},
    rig::Rig,
};

/// The paper's deviation is a third of its mean too.
const MEAN_US: u64 = 30;
const DEVIATION_US: u64 = 10;
const STEP_US: usize = 5;
const LOADS: [usize; 3] = [IN_FLIGHT, 24, 4];

pub fn measure(rig: &Rig) -> Result<Table> {
    let stage = Stage::new(rig, rig.settings.keys)?;
    let caption = format!(
        "Calls finished: 2 reads, then computing that is normally distributed, with a mean of {MEAN_US} µs and a \
         deviation of {DEVIATION_US}."
    );
    let header = [
        &["Calls under way"],
        &NAMES[..],
        &["Of those, on the client", "Over the better"],
    ];
    let mut table = Table::new(caption, &header.concat());
    let (x, y) = (
        Axis::number("Computing in µs"),
        Axis::share("Share of all calls"),
    );
    let mut plot = Plot::lines("Calls made, and those handed back", x, y);
    let bell = bell();
    (bell.iter()).for_each(|&(time_us, share)| plot.point("Made", time_us as f64, share));
    let mut shares = Vec::new();
    for in_flight in LOADS {
        rig.progress(&format!("{in_flight} calls under way"));
        let call = |time_us| stage.chains.chase(2, Duration::from_micros(time_us));
        let mix = || {
            Vec::from_iter(
                bell.iter()
                    .map(|&(time_us, share)| (share, Tallied::new(call(time_us)))),
            )
        };
        let (adaptive, fixed) = (mix(), mix());
        let all = take_turns(rig, PLACEMENTS, |placement, length| {
            let mix = if placement == Placement::Adaptive {
                &adaptive
            } else {
                &fixed
            }
            .clone();
            Ok(stage
                .callers
                .run(placement, in_flight, &[Phase { mix, length }])?)
        })?;
        let finished: u64 = adaptive.iter().map(|(_, it)| it.finished()).sum();
        for (&(time_us, _), (_, calls)) in bell.iter().zip(&adaptive) {
            let share = calls.on_client() as f64 / finished as f64;
            plot.point(
                &format!("Handed back, {in_flight} under way"),
                time_us as f64,
                share,
            );
        }
        let [server, client, both] = all.each_ref().map(Rounds::per_second);
        let figures = all.iter().map(Rounds::rate);
        let more = [all[2].on_client(), ratio(both / server.max(client))];
        table.add(&in_flight.to_string(), figures.chain(more), None);
        shares.push((all[2].on_client(), adaptive));
    }
    table.plot(plot);
    let cheapest = || shares[0].1[..2].iter().map(|it| &it.1);
    let [moved, made] =
        [Tallied::on_client, Tallied::finished].map(|count| cheapest().map(count).sum::<u64>());
    table.paper(
        "ASFP, figure 7",
        "at high load 87% of the calls that belong on a client are handed back, and none of the cheapest; fewer \
         as the load falls",
        format!(
            "{} of all, to a client that is no faster than the server, and {} of those of up to {STEP_US} µs; {} at the \
             lowest load",
            shares[0].0,
            percent(moved as f64 / made.max(1) as f64),
            shares[2].0
        ),
    );
    Ok(table)
}

/// Amounts of computing up to three deviations from the mean, each with its share of the calls.
fn bell() -> Vec<(u64, f64)> {
    let density = |time_us: u64| {
        (-0.5 * (time_us.abs_diff(MEAN_US) as f64 / DEVIATION_US as f64).powi(2)).exp()
    };
    let times_us = (MEAN_US - 3 * DEVIATION_US..=MEAN_US + 3 * DEVIATION_US).step_by(STEP_US);
    let total: f64 = times_us.clone().map(density).sum();
    times_us.map(|it| (it, density(it) / total)).collect()
}
