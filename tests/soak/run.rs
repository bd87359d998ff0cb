//! One soak: each part on a thread of its own, then a crash, then what each part left behind.

use std::{
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    path::Path,
    sync::atomic::Ordering::Relaxed,
    thread,
    time::{Duration, Instant},
};

use hither_client::{Placement, Transport};

use super::{
    bank, data, functions,
    gauges::{self, Sample},
    operator,
    stage::*,
};

const SAMPLES: u32 = 240;
const SAMPLES_FOR_EACH_LINE: usize = 6;
/// The first step begins before the clock starts, so with these a whole one lies within the run.
const LEAST_STEPS: u64 = 3;
/// A part's first step may wait for a compiler, and for the engine of JavaScript.
const STALL: Duration = Duration::from_secs(600);

type Part = (&'static str, fn(&Role<'_>) -> Legacy);

const PARTS: &[Part] = &[
    ("server-calls", |it| bank::call(it, Placement::Server)),
    ("adaptive-calls", |it| bank::call(it, Placement::Adaptive)),
    ("client-calls", |it| bank::call(it, Placement::Client)),
    ("attached-calls", bank::call_attached),
    ("watches", bank::watch),
    ("attached", bank::transact_attached),
    ("kills", bank::kill_writers),
    ("bank-redeploys", bank::redeploy),
    ("rust", functions::call_and_redeploy),
    ("c", functions::call_and_redeploy),
    ("assemblyscript", functions::call_and_redeploy),
    ("js", functions::call_and_redeploy),
    ("ts", functions::call_and_redeploy),
    ("pipelines", |it| data::count(it, Transport::Tcp)),
    ("datagrams", |it| data::count(it, Transport::Udp)),
    ("drift", data::drift),
    ("collections", data::collect),
    ("queue", data::queue),
    ("expiry", data::expire),
    ("eviction", data::evict),
    ("visitors", operator::host_visitors),
    ("snapshots", operator::snapshot),
    ("scrapes", operator::scrape),
];

/// Panics if an invariant breaks. Returns what the server held meanwhile.
pub fn soak(plan: Plan) -> Vec<Sample> {
    let (seed, length, fsync) = (plan.seed, plan.length, plan.fsync());
    println!("Soaking for {length:?} with SEED={seed}, under --fsync {fsync}");
    fastrand::seed(seed);
    let directory = tempfile::tempdir().unwrap();
    let data = directory.path().join("data");
    let site = plan.start_server(&data);
    bank::open(&site);

    let (samples, mut legacies) = play(&plan, &site, &data);
    site.await_clients(0);
    let mut operator = site.server.client();
    // Beside this connection, the file of the bank's arena counts as one.
    for (left, count) in [("datagram_tokens", 0), ("server_connections", 2)] {
        eventually(left, || info(&mut operator, left) == count);
    }
    legacies.iter().for_each(|check| check(&site));

    println!("Killing the server in mid-write, and starting it again");
    legacies.push(bank::crash(&plan, &site));
    assert_no_error_logged(&site);
    drop(site);
    let site = plan.start_server(&data);
    legacies.iter().for_each(|check| check(&site));
    assert_no_error_logged(&site);
    samples
}

fn play(plan: &Plan, site: &Site, data: &Path) -> (Vec<Sample>, Vec<Legacy>) {
    let stage = &Stage {
        plan,
        site,
        started: Default::default(),
        is_over: false.into(),
    };
    let roles = Vec::from_iter(PARTS.iter().map(|&(name, _)| Role {
        stage,
        name,
        steps: 0.into(),
    }));
    thread::scope(|scope| {
        let threads = Vec::from_iter(PARTS.iter().zip(&roles).map(|((name, part), role)| {
            let seed = fastrand::u64(..);
            let thread = thread::Builder::new().name((*name).to_owned());
            let act = move || {
                fastrand::seed(seed);
                part(role)
            };
            thread.spawn_scoped(scope, act).unwrap()
        }));
        let has_failed = || threads.iter().any(|it| it.is_finished());
        let samples = catch_unwind(AssertUnwindSafe(|| {
            observe(stage, &roles, data, has_failed)
        }));
        stage.is_over.store(true, Relaxed);
        let samples = samples.unwrap_or_else(|panic| {
            // Nothing else would end a part that hangs.
            kill_server(site);
            resume_unwind(panic)
        });
        let legacies = threads.into_iter().zip(&roles).map(|(thread, role)| {
            (thread.join()).unwrap_or_else(|_| panic!("{} failed, SEED={}", role.name, plan.seed))
        });
        let legacies = legacies.collect();
        let steps = |role: &Role<'_>| format!("{} {}", role.name, role.steps.load(Relaxed));
        let steps = Vec::from_iter(roles.iter().map(steps));
        println!("Steps: {}", steps.join(", "));
        (samples, legacies)
    })
}

/// Takes samples until the time is up and each part has had its turns, or until one has failed.
fn observe(
    stage: &Stage<'_>,
    roles: &[Role<'_>],
    data: &Path,
    has_failed: impl Fn() -> bool,
) -> Vec<Sample> {
    let (mut samples, mut seen) = (Vec::new(), vec![(0, Instant::now()); roles.len()]);
    while !has_failed() {
        thread::sleep((stage.plan.length / SAMPLES).max(Duration::from_millis(100)));
        for (role, (steps, since)) in roles.iter().zip(&mut seen) {
            if role.steps.load(Relaxed) > *steps {
                (*steps, *since) = (role.steps.load(Relaxed), Instant::now());
            }
            assert!(since.elapsed() < STALL, "{} has stalled", role.name);
        }
        let fewest_steps = seen.iter().map(|it| it.0).min().unwrap();
        if fewest_steps == 0 {
            continue;
        }
        let seconds = stage.started.get_or_init(Instant::now).elapsed().as_secs();
        if stage.progress() >= 1.0 && fewest_steps >= LEAST_STEPS {
            break;
        }
        let sample = gauges::sample(stage.site, data);
        if samples.len() % SAMPLES_FOR_EACH_LINE == 0 {
            let steps: u64 = seen.iter().map(|it| it.0).sum();
            let (time, held) = (seconds / 60, gauges::line(&sample));
            println!("{time:3}:{:02} {steps:9} steps, {held}", seconds % 60);
        }
        samples.push(sample);
    }
    samples
}

fn assert_no_error_logged(site: &Site) {
    let log = site.server.log();
    assert_eq!(log.lines().find(|line| line.contains(" ERROR ")), None);
}
