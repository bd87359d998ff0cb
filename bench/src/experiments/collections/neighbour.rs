//! The latency of a tenant's `GET`s while another tenant works on huge sets on the same core.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, ensure};
use hither_client::{Client, Options};
use hither_launch::Server;
use hither_load::{
    Generator, Plan, Tenants, Until, Workload,
    workloads::{Access, Dataset, Kind, Records, Shape},
};

use crate::{
    Check, Table,
    awake::while_awake,
    figures::{count, rate, time},
    rig::Rig,
};

const GETS_PER_SECOND: f64 = 10_000.0;
/// The same bound as for the slowest insert while the index grows.
const LONGEST_WAIT_MS: f64 = 20.0;

/// The highest p99 of any stretch, and the slowest request.
#[derive(Clone, Copy, Default)]
struct Waits {
    p99: Duration,
    longest: Duration,
}

pub fn measure(rig: &Rig) -> Result<Table> {
    let hither = {
        let server = rig.hither()?;
        let tenants = Tenants::create(&server.options(), 2, ("MEMORY", "2gb"))?;
        waits(rig, &server, &tenants.logins()[0], &tenants.logins()[1])?
    };
    let valkey = {
        let server = rig.valkey()?;
        waits(rig, &server, &server.options(), &server.options())?
    };
    let caption = format!(
        "The p99 and the slowest of `GET`s in an open loop at {}. The result is Hither's slowest.",
        rate(GETS_PER_SECOND)
    );
    let mut table = Table::new(caption, &["", "Hither", "Valkey"]);
    let cases = [
        "Quiet".to_owned(),
        format!(
            "Beside `SINTERSTORE` of two sets of {}",
            count(rig.settings.keys)
        ),
        format!("Beside `DEL` of a set of {}", count(10 * rig.settings.keys)),
    ];
    let show = |waits: Waits| {
        [waits.p99, waits.longest]
            .map(|it| time(it.as_nanos() as f64))
            .join(", ")
    };
    for (index, what) in cases.iter().enumerate() {
        let longest_ms = hither[index].longest.as_secs_f64() * 1e3;
        let check = (index > 0).then(|| Check::at_most(LONGEST_WAIT_MS, " ms", longest_ms));
        table.add(what, [hither[index], valkey[index]].map(show), check);
    }
    Ok(table)
}

fn waits(
    rig: &Rig,
    server: &Server,
    neighbour: &Options,
    offender: &Options,
) -> Result<[Waits; 3]> {
    let members = rig.settings.keys;
    let gets = Records::new(Dataset::new(members.min(10_000), 0.0)?, 0, Access::Plain);
    gets.prepare(&mut neighbour.connect()?)?;
    let plan = Plan {
        connections: 4,
        rate: Some(GETS_PER_SECOND),
        ..rig.plan(1)
    };
    let mut generator = Generator::connect(std::slice::from_ref(neighbour), &plan)?;
    let mut client = offender.connect()?;
    let quiet = during(rig, &mut generator, &gets, || Ok(()))?;

    rig.progress(&format!("intersecting on {}", server.address()));
    let keys = [0, 1, 2].map(|number| Kind::Set.key(number));
    Shape {
        collections: 2,
        members,
    }
    .fill(Kind::Set, &mut client)?;
    let intersecting = during(rig, &mut generator, &gets, || {
        let size = client.command(("SINTERSTORE", keys[2], keys[0], keys[1]))?;
        ensure!(
            size.as_integer() == Some(members.into()),
            "the intersection has {size:?} members"
        );
        Ok(())
    })?;
    client.command(("DEL", keys))?;

    rig.progress("loading the set that is to be deleted");
    Shape {
        collections: 1,
        members: 10 * members,
    }
    .fill(Kind::Set, &mut client)?;
    let deleting = during(rig, &mut generator, &gets, || {
        delete_and_await_memory(&mut client, 10 * members)
    })?;
    Ok([quiet, intersecting, deleting])
}

/// Sends `GET`s from just before `work` starts until it has ended.
fn during(
    rig: &Rig,
    generator: &mut Generator,
    gets: &Records,
    work: impl FnOnce() -> Result<()> + Send,
) -> Result<Waits> {
    let stretch = rig.settings.seconds;
    while_awake(rig.cores[0], || {
        thread::scope(|scope| {
            let worker = scope.spawn(move || {
                thread::sleep(stretch / 10);
                work()
            });
            let mut waits = Waits::default();
            loop {
                let report = generator.run(gets, Until::Elapsed(stretch))?;
                waits.p99 = waits.p99.max(report.latency(99.0));
                waits.longest = waits.longest.max(report.latency(100.0));
                if worker.is_finished() {
                    worker.join().map_err(|_| anyhow!("the work panicked"))??;
                    return Ok(waits);
                }
            }
        })
    })
}

/// Both servers reply at once and free the members afterwards, which is the work that could stall.
fn delete_and_await_memory(client: &mut Client, members: u32) -> Result<()> {
    let goal_bytes = used_bytes(client)?.saturating_sub(16 * u64::from(members));
    client.command(("DEL", Kind::Set.key(0)))?;
    let (started, mut before_bytes) = (Instant::now(), u64::MAX);
    loop {
        thread::sleep(Duration::from_millis(50));
        let bytes = used_bytes(client)?;
        if bytes <= goal_bytes && bytes >= before_bytes {
            return Ok(());
        }
        ensure!(
            started.elapsed() < Duration::from_secs(60),
            "the set's memory was never freed"
        );
        before_bytes = bytes;
    }
}

fn used_bytes(client: &mut Client) -> Result<u64> {
    let info = client.command(("INFO", "memory"))?;
    let mut lines = info.as_str().unwrap_or_default().lines();
    let figure = lines.find_map(|line| line.strip_prefix("used_memory:"));
    Ok(figure.context("INFO has no used_memory")?.parse()?)
}
