//! What it costs the server to be watched: by Prometheus, and by an open console.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use hither_launch::{Http, Server};
use hither_load::{Tenants, workloads::Library};

use super::density;
use crate::{
    Check, Table,
    figures::{count, median, time},
    rig::Rig,
};

const SCRAPE_EVERY: Duration = Duration::from_secs(15);
const MOST_PERCENT: f64 = 2.0;

pub fn measure(rig: &Rig) -> Result<Table> {
    let launch = rig.launch_hither().args(["--metrics-port", "0"]);
    let (server, number) = (rig.on_one_core(launch).start()?, rig.settings.idle_tenants);
    rig.progress("creating tenants");
    let tenants = Tenants::create(&server.options(), number, ())?;
    for (login, name) in tenants.logins().iter().zip(tenants.names()) {
        let mut client = login.connect()?;
        Library::BASICS.load(&mut client)?;
        client.set("name", name)?;
        density::call(&mut client, name)?;
    }
    let http = server.http().context("the server has no metrics port")?;
    let caption = format!(
        "{} tenants, each with `basics`, one key and one function that has been called. The time is that of all the server's threads.",
        count(number)
    );
    let headings = [
        "",
        "Answer",
        "Server's CPU time for each",
        "Every",
        "Share of one core",
    ];
    let mut table = Table::new(caption, &headings);
    let mut add = |what: &str, cost: Cost| {
        let percent = 100.0 * cost.cpu_ns / cost.interval.as_nanos() as f64;
        let cells = [
            format!("{} kB", count((cost.bytes / 1000) as f64)),
            time(cost.cpu_ns),
            format!("{:.1} s", cost.interval.as_secs_f64()),
            format!("{percent:.2}%"),
        ];
        table.add(
            what,
            cells,
            Some(Check::at_most(MOST_PERCENT, "%", percent)),
        );
    };
    rig.progress("scraping");
    add("The operator's `/metrics`", scrape(rig, &server, &http)?);
    for view in ["overview", "functions"] {
        rig.progress(view);
        let cost = keep_open(rig, &server, &http, view)?;
        add(&format!("The operator's console: {view}"), cost);
    }
    Ok(table)
}

struct Cost {
    bytes: usize,
    cpu_ns: f64,
    interval: Duration,
}

fn scrape(rig: &Rig, server: &Server, http: &Http) -> Result<Cost> {
    let mut bytes = 0;
    let once = |_| {
        let before = server.cpu_time()?;
        let text = http.get("/metrics")?.body;
        let spent = server.cpu_time()? - before;
        let functions = text.matches("\nhither_function_errors_total{").count();
        ensure!(
            functions == rig.settings.idle_tenants as usize,
            "only {functions} functions have metrics"
        );
        bytes = text.len();
        Ok(spent.as_nanos() as f64)
    };
    let cpu_ns = median(
        (0..rig.settings.rounds)
            .map(once)
            .collect::<Result<Vec<_>>>()?,
    );
    let interval = SCRAPE_EVERY;
    Ok(Cost {
        bytes,
        cpu_ns,
        interval,
    })
}

/// Polls as the page does, which rests for as long as each answer says.
fn keep_open(rig: &Rig, server: &Server, http: &Http, view: &str) -> Result<Cost> {
    let (page, path) = (http.with("x-hither-console", "1"), format!("/api/{view}"));
    let (started, before, mut bytes) = (Instant::now(), server.cpu_time()?, 0);
    for _ in 0..rig.settings.rounds {
        let text = page.get(&path)?.body;
        let answer: serde_json::Value = serde_json::from_str(&text).context(text.clone())?;
        ensure!(
            answer["view"]["rows"][0].is_object(),
            "the {view} has no rows"
        );
        bytes = text.len();
        thread::sleep(Duration::from_millis(
            answer["rest_ms"].as_u64().context("no rest_ms")?,
        ));
    }
    Ok(Cost {
        bytes,
        cpu_ns: ((server.cpu_time()? - before) / rig.settings.rounds).as_nanos() as f64,
        interval: started.elapsed() / rig.settings.rounds,
    })
}
