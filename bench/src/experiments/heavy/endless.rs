//! A small share of calls that never end by themselves (Splinter's figure 11).

use anyhow::Result;
use hither_client::{Client, Value};
use hither_load::{Error, Reply, Tenants, Workload, workloads::Call};

use super::{SHORT_CALLS_PER_SECOND, beside, open_loop, short_calls};
use crate::{
    Axis, Plot, Table,
    contest::{Contender, Sample, take_turns},
    figures::{count, rate, time},
    rig::Rig,
};

const CPU_LIMIT_MS: u32 = 10;
/// Short calls for each endless one. At the last, those would need more than the whole core.
const ONE_IN: [u32; 3] = [5000, 500, 80];

/// A call whose only right reply is that it was stopped.
struct Endless(Call);

impl Workload for Endless {
    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        self.0.prepare(client)
    }

    fn request(&self, random: &mut fastrand::Rng, output: &mut Vec<u8>) -> u64 {
        self.0.request(random, output)
    }

    fn accepts(&self, _: u64, reply: &Reply) -> bool {
        matches!(reply, Reply::Other(Value::Error(text)) if text.contains("CPU time limit"))
    }
}

pub fn measure(rig: &Rig) -> Result<Table> {
    let (server, calls, endless) = (rig.hither()?, short_calls(rig)?, Endless(Call::burn(0)));
    calls.prepare(&mut server.connect()?)?;
    let offender = Tenants::create(&server.options(), 1, ("CPU-LIMIT", CPU_LIMIT_MS))?;
    offender.prepare(&endless)?;
    let mut short = Contender::new(&server, &calls, &open_loop(SHORT_CALLS_PER_SECOND))?;
    let (mut names, mut others) = (vec!["None".to_owned()], vec![None]);
    for one_in in ONE_IN {
        let plan = open_loop(SHORT_CALLS_PER_SECOND / f64::from(one_in));
        names.push(format!("1 in {}", count(one_in)));
        others.push(Some(Contender::with_logins(
            &server,
            offender.logins(),
            &endless,
            &plan,
        )?));
    }
    rig.progress("measuring");
    // A turn must be long enough for the rarest to come up.
    let rounds = take_turns(rig, others.len(), |side, length| {
        beside(rig, &mut short, others[side].as_mut(), 2 * length)
    })?;

    let caption = format!(
        "`get1` in an open loop at {}, while another tenant, whose `CPU-LIMIT` is {CPU_LIMIT_MS} ms, makes calls \
         that never end. Valkey would answer nothing after the first.",
        rate(SHORT_CALLS_PER_SECOND)
    );
    let mut table = Table::new(caption, &["Endless calls", "Throughput", "Median", "p99"]);
    let x = Axis::steps("Endless calls", &names);
    let mut plot = Plot::lines(
        "Short calls among endless ones",
        x,
        Axis::time_ns("Latency"),
    );
    let samples: Vec<_> = rounds.iter().map(|it| Sample::median(it)).collect();
    for (name, it) in names.iter().zip(&samples) {
        plot.step("Median", it.p50_ns);
        plot.step("p99", it.p99_ns);
        table.add(
            name,
            [rate(it.ops_per_second), time(it.p50_ns), time(it.p99_ns)],
            None,
        );
    }
    table.plot(plot);
    table.paper(
        "Splinter, figure 11",
        "throughput holds at 3 M/s on 8 cores, with two more set aside, and p99 passes 100 µs above 3 endless calls a second",
        format!(
            "on one core, p99 is {} at {} a second and {} at {}",
            time(samples[1].p99_ns),
            count(SHORT_CALLS_PER_SECOND / f64::from(ONE_IN[0])),
            time(samples[3].p99_ns),
            count(SHORT_CALLS_PER_SECOND / f64::from(ONE_IN[2]))
        ),
    );
    Ok(table)
}
