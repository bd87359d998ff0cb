//! The console's first view: four charts, and the tenants that stand out in them.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;

use super::{
    charts::{self, Colour, Line, OTHERS, PALETTE, Size, Unit},
    history::{Histories, History, MEASURES, Rates, Sample},
};
use crate::{Source, source::Scope};

type Read = fn(&Rates) -> Option<f64>;

const THROUGHPUT: Read = |it| Some(it.commands_per_second);
const MEDIAN: Read = |it| Some(it.latency_us?.0);
const TAIL: Read = |it| Some(it.latency_us?.1);
const MEMORY: Read = |it| Some(it.memory_bytes);
const CPU: Read = |it| Some(it.cores);

#[derive(Serialize)]
pub(super) struct Overview {
    tenants: usize,
    total: Figures,
    /// As SVG, which holds no tenant's name.
    charts: HashMap<&'static str, String>,
    rows: Vec<Row>,
}

#[derive(Serialize)]
struct Figures {
    commands_per_second: Option<f64>,
    p50_us: Option<f64>,
    p99_us: Option<f64>,
    memory_bytes: f64,
    cores: Option<f64>,
}

impl Figures {
    fn new(rates: &Rates, sample: &Sample) -> Self {
        let rate = |read: Read| read(rates).filter(|_| sample.has_rates);
        Self {
            commands_per_second: rate(THROUGHPUT),
            p50_us: rate(MEDIAN),
            p99_us: rate(TAIL),
            memory_bytes: rates.memory_bytes,
            cores: rate(CPU),
        }
    }
}

#[derive(Serialize)]
struct Row {
    tenant: String,
    /// That of its line, if it has one.
    colour: Option<String>,
    #[serde(flatten)]
    figures: Figures,
    memory_limit_bytes: u64,
    keys: Option<u64>,
    connections: u64,
    is_corrupt: bool,
}

pub(super) async fn make(
    source: &dyn Source,
    scope: &Scope,
    histories: &Histories,
    size: Size,
) -> Option<Overview> {
    let history = histories.of(scope);
    let mut history = history.lock().await;
    history.sample(source, scope).await;
    choose_lines(&mut history);
    let latest = history.samples.back()?;
    let is_alone = latest.tenants == 1;
    let draw = |unit, reads: &[Read]| {
        let lines = reads.iter().flat_map(|&read| lines(&history, read, unit));
        let mut lines = Vec::from_iter(lines);
        if let [median, _] = &mut lines[..]
            && reads.len() == 2
        {
            median.colour = OTHERS;
        }
        charts::draw(&lines, unit, size).unwrap_or_default()
    };
    let latencies: &[Read] = if is_alone { &[MEDIAN, TAIL] } else { &[TAIL] };
    let charts = [
        ("throughput", draw(Unit::Count, &[THROUGHPUT])),
        ("latency", draw(Unit::Microseconds, latencies)),
        ("memory", draw(Unit::Bytes, &[MEMORY])),
        ("cpu", draw(Unit::Cores, &[CPU])),
    ];
    let total = match &latest.leaders[..] {
        [(_, only)] => only,
        _ => &latest.total,
    };
    Some(Overview {
        tenants: latest.tenants,
        total: Figures::new(total, latest),
        charts: charts.into_iter().collect(),
        rows: rows(source, scope, &history, latest),
    })
}

/// Gives the lines to the tenants that have had the largest share of any measure in the window.
fn choose_lines(history: &mut History) {
    let mut scores = HashMap::<&Arc<str>, f64>::default();
    for sample in &history.samples {
        // A latency is no share of anything: its total is 0, and it does not count.
        let wholes = MEASURES.map(|measure| measure(&sample.total));
        for (name, rates) in &sample.leaders {
            let shares = MEASURES.iter().zip(wholes).filter(|it| it.1 > 0.0);
            *scores.entry(name).or_default() += shares
                .map(|(measure, whole)| measure(rates) / whole)
                .sum::<f64>();
        }
    }
    let mut ranked = Vec::from_iter(scores);
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(b.0)));
    ranked.truncate(PALETTE.len());
    history.shown.resize(PALETTE.len(), None);
    for place in &mut history.shown {
        place.take_if(|name| ranked.iter().all(|it| it.0 != name));
    }
    for (name, _) in ranked {
        if !history.shown.iter().flatten().any(|it| it == name)
            && let Some(free) = history.shown.iter_mut().find(|it| it.is_none())
        {
            *free = Some(name.clone());
        }
    }
}

/// A line for each tenant that is shown, and one for all others together.
fn lines(history: &History, read: Read, unit: Unit) -> Vec<Line> {
    let Some(latest) = history.samples.back() else {
        return Vec::new();
    };
    let line = |colour: Colour, value: &dyn Fn(&Sample) -> Option<f64>| {
        let point = |sample: &Sample| {
            let value = value(sample).filter(|_| sample.has_rates)?;
            Some((-(latest.time - sample.time).as_secs_f64(), value))
        };
        let points = history.samples.iter().map(point).collect();
        Line { colour, points }
    };
    let of = |sample: &Sample, name: &Arc<str>| {
        let found = sample.leaders.iter().find(|it| it.0 == *name);
        read(&found?.1)
    };
    let shown = || {
        history
            .shown
            .iter()
            .zip(PALETTE)
            .filter_map(|(name, colour)| Some((name.as_ref()?, colour)))
    };
    let others = |sample: &Sample| {
        let drawn: f64 = shown().filter_map(|(name, _)| of(sample, name)).sum();
        Some((read(&sample.total)? - drawn).max(0.0))
    };
    let has_others = latest.tenants > PALETTE.len() && unit != Unit::Microseconds;
    let others = has_others.then(|| line(OTHERS, &others));
    let own = shown().map(|(name, colour)| line(colour, &|sample| of(sample, name)));
    others.into_iter().chain(own).collect()
}

/// The tenants with a line come first, and then the busiest.
fn rows(source: &dyn Source, scope: &Scope, history: &History, latest: &Sample) -> Vec<Row> {
    let row = |(name, rates): &(Arc<str>, Rates)| {
        let reading = match scope {
            Scope::Tenant(tenant) => tenant.reading(),
            Scope::Server => source.tenant(name)?.reading(),
        };
        let place = (history.shown.iter()).position(|it| it.as_ref() == Some(name));
        let row = Row {
            tenant: name.to_string(),
            colour: place.map(|place| charts::css(PALETTE[place])),
            figures: Figures::new(rates, latest),
            memory_limit_bytes: reading.memory_limit_bytes,
            keys: reading.keys,
            connections: reading.connections,
            is_corrupt: reading.is_corrupt,
        };
        Some((place.unwrap_or(usize::MAX), rates.cores, row))
    };
    let mut rows = Vec::from_iter(latest.leaders.iter().filter_map(row));
    rows.sort_by(|a, b| {
        let by_load = a.0.cmp(&b.0).then(b.1.total_cmp(&a.1));
        by_load.then_with(|| a.2.tenant.cmp(&b.2.tenant))
    });
    rows.into_iter().map(|it| it.2).collect()
}
