//! Short calls among long ones (Splinter's figure 10). Splinter varied how often a long call yields.
//! Here the server decides that, so the length of the long calls is varied.

use std::time::Duration;

use anyhow::Result;
use hither_client::Options;
use hither_launch::Server;
use hither_load::{
    Tenants, Workload,
    workloads::{Aggregate, Dataset},
};

use super::{Burner, SHORT_CALLS_PER_SECOND, beside, open_loop, short_calls};
use crate::{
    Axis, Plot, Table,
    contest::{Contender, Sample, take_few_turns},
    figures::{rate, ratio, time},
    rig::Rig,
};

const READS: u32 = 128;
/// The part of all calls that do that many reads.
const READERS_SHARE: f64 = 0.15;
/// The part of the worker's time that the calls which compute take.
const COMPUTE_SHARE: f64 = 0.3;
const NAMES: [&str; 3] = [
    "Hither, another tenant's",
    "Hither, the same tenant's",
    "Valkey",
];

#[derive(Clone, Copy)]
enum Long {
    None,
    Reads,
    Compute(Duration),
}

const CASES: [(&str, Long); 5] = [
    ("None", Long::None),
    ("128 reads", Long::Reads),
    ("100 µs", Long::Compute(Duration::from_micros(100))),
    ("1 ms", Long::Compute(Duration::from_millis(1))),
    ("10 ms", Long::Compute(Duration::from_millis(10))),
];

pub fn measure(rig: &Rig) -> Result<Table> {
    let [hither, valkey] = rig.both()?;
    let tenant = Tenants::create(&hither.options(), 1, ())?;
    // Each server, and who makes the long calls on it.
    let sides = [
        (&hither, tenant.logins()[0].clone()),
        (&hither, hither.options()),
        (&valkey, valkey.options()),
    ];
    let short = short_calls(rig)?;
    let reads = Aggregate::new(Dataset::new(READS * 64, 0.0)?, READS)?;
    let mut burners = Vec::new();
    for (_, login) in &sides {
        let mut client = login.connect()?;
        short.prepare(&mut client)?;
        reads.prepare(&mut client)?;
        burners.push(Burner::time(&mut client)?);
    }

    let caption = format!(
        "Median and p99 of `get1` in an open loop at {}, by the long calls beside it and whose they are. Those that \
         read are {:.0}% of all calls, and those that compute take {:.0}% of the core.",
        rate(SHORT_CALLS_PER_SECOND),
        READERS_SHARE * 100.0,
        COMPUTE_SHARE * 100.0
    );
    let mut table = Table::new(caption, &[&["Long calls"], &NAMES[..]].concat());
    let mut plots = ["Median", "p99"].map(|name| {
        let x = Axis::steps("The long calls", CASES.map(|it| it.0));
        Plot::lines(
            format!("{name} of short calls among long ones"),
            x,
            Axis::time_ns(name).log(),
        )
    });
    let mut medians_ns = Vec::new();
    for (what, long) in CASES {
        rig.progress(&format!("long calls: {what}"));
        let rounds = take_few_turns(rig, sides.len(), |side, length| {
            let run =
                |long: Option<(&dyn Workload, f64)>| turn(rig, &sides[side], &short, long, length);
            match long {
                Long::None => run(None),
                Long::Reads => {
                    let each_short = READERS_SHARE / (1.0 - READERS_SHARE);
                    run(Some((&reads, SHORT_CALLS_PER_SECOND * each_short)))
                }
                Long::Compute(time) => run(Some((
                    &burners[side].call(time),
                    COMPUTE_SHARE / time.as_secs_f64(),
                ))),
            }
        })?;
        let samples: Vec<_> = rounds.iter().map(|it| Sample::median(it)).collect();
        for (name, it) in NAMES.into_iter().zip(&samples) {
            plots[0].step(name, it.p50_ns);
            plots[1].step(name, it.p99_ns);
        }
        medians_ns.push(samples[0].p50_ns);
        table.add(what, samples.into_iter().map(Sample::latencies), None);
    }
    plots.into_iter().for_each(|plot| table.plot(plot));
    table.paper(
        "Splinter, figure 10",
        "beside 15% of calls with 128 reads, on a server near its limit, the median is 38 µs, or 22 µs if their \
         author makes them yield",
        format!(
            "{} with no yield in the function, {} that without them, at a far lighter load",
            time(medians_ns[1]),
            ratio(medians_ns[1] / medians_ns[0])
        ),
    );
    Ok(table)
}

/// `long` is the long calls, and how many are made in a second.
fn turn(
    rig: &Rig,
    (server, login): &(&Server, Options),
    short: &dyn Workload,
    long: Option<(&dyn Workload, f64)>,
    length: Duration,
) -> Result<Sample> {
    let mut short = Contender::new(server, short, &open_loop(SHORT_CALLS_PER_SECOND))?;
    let logins = std::slice::from_ref(login);
    let long =
        long.map(|(calls, rate)| Contender::with_logins(server, logins, calls, &open_loop(rate)));
    beside(rig, &mut short, long.transpose()?.as_mut(), length)
}
