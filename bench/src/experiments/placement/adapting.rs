//! How soon calls move after the load changes under a client that never pauses.

use std::time::Duration;

use anyhow::Result;
use hither_client::Placement;
use hither_load::placed::{Counts, Phase, Run};

use super::{HEAVY, IN_FLIGHT, Stage, percent};
use crate::{
    Check, Table,
    figures::{median, time},
    rig::Rig,
};

/// The stretch of time over which a share of calls is taken.
const WINDOW: Duration = Duration::from_millis(10);
/// Windows in a row that must show the new placement.
const STEADY_WINDOWS: u32 = 3;
/// Well above the target, so that calls which never move cannot meet it.
const SHORTEST_PHASE: Duration = Duration::from_millis(250);

pub fn measure(rig: &Rig) -> Result<Table> {
    let stage = Stage::new(rig, rig.settings.keys)?;
    let (chains, length) = (&stage.chains, rig.settings.seconds.max(SHORTEST_PHASE));
    let heavy = Phase::of(&chains.chase(2, HEAVY), length);
    let caption = format!(
        "The time until calls have moved, after they change between no computing and {} µs.",
        HEAVY.as_micros()
    );
    let mut table = Table::new(caption, &["", "On the client before", "After", "Time"]);
    for (what, cheap) in [
        ("Another function", chains.walk(2)),
        ("Other arguments", chains.chase(2, Duration::ZERO)),
    ] {
        rig.progress(what);
        let cheap = Phase::of(&cheap, length);
        let phases = [cheap.clone(), heavy.clone(), cheap];
        let runs = (0..rig.settings.rounds)
            .map(|_| stage.callers.run(Placement::Adaptive, IN_FLIGHT, &phases))
            .collect::<Result<Vec<_>, _>>()?;
        let settled = |end: Duration| {
            let shares = runs
                .iter()
                .map(|run| run.between(end - length / 2, end).client_share());
            percent(median(shares))
        };
        type HasMoved = fn(&Counts) -> bool;
        let changes: [(_, _, HasMoved); 2] = [
            ("to heavy", length, |it| it.client_share() >= 0.25),
            ("to cheap", length * 2, |it| {
                it.finished > 0 && it.client_share() <= 0.05
            }),
        ];
        for (change, moment, has_moved) in changes {
            let delays = runs.iter().map(|run| delay(run, moment, length, has_moved));
            let delay_ns = median(delays.map(|it| it.as_nanos() as f64));
            table.add(
                &format!("{what}, {change}"),
                [settled(moment), settled(moment + length), time(delay_ns)],
                Some(Check::at_most(100.0, " ms", delay_ns / 1e6)),
            );
        }
    }
    Ok(table)
}

/// From `moment` to the end of the first of the steady windows, or the whole phase if there are none.
fn delay(
    run: &Run,
    moment: Duration,
    length: Duration,
    has_moved: fn(&Counts) -> bool,
) -> Duration {
    let is_steady = |delay: &Duration| {
        let mut starts = (0..STEADY_WINDOWS).map(|window| moment + *delay + WINDOW * window);
        starts.all(|start| has_moved(&run.between(start, start + WINDOW)))
    };
    let delays = (0..).map(Duration::from_millis);
    let mut delays = delays.take_while(|delay| *delay + WINDOW * STEADY_WINDOWS <= length);
    delays
        .find(is_steady)
        .map_or(length, |delay| delay + WINDOW)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blip_is_not_a_move_and_no_move_takes_the_whole_phase() {
        let ms = Duration::from_millis;
        let mut run = Run::default();
        for time_ms in 1..=400 {
            run.counts.finished += 10;
            run.counts.on_client += 5 * u64::from(matches!(time_ms, 111..=120 | 171..));
            run.timeline.push((ms(time_ms), run.counts));
        }
        assert_eq!(
            delay(&run, ms(100), ms(300), |it| it.client_share() >= 0.25),
            ms(75)
        );
        assert_eq!(
            delay(&run, ms(100), ms(300), |it| it.client_share() >= 0.75),
            ms(300)
        );
    }
}
