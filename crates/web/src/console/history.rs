//! The last two minutes of each scope that somebody is looking at. Only a poll takes a sample, so a
//! server that nobody watches does nothing.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use foldhash::HashMap;
use hither_limits::monitoring::CHARTED_TENANTS;
use parking_lot::Mutex;

use crate::{Pulse, Source, source::Scope};

pub(super) const WINDOW: Duration = Duration::from_secs(120);
/// Further viewers share the samples of the first.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(700);
/// After a longer pause, an average over it would mislead.
const LONGEST_INTERVAL: Duration = Duration::from_secs(15);
/// The tenants that a sample keeps for each of the measures by which they can stand out.
const LEADERS: usize = 12;

/// What a tenant did in one interval.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rates {
    pub commands_per_second: f64,
    pub cores: f64,
    pub memory_bytes: f64,
    /// The median and the 99th percentile, if it had commands.
    pub latency_us: Option<(f64, f64)>,
}

pub(super) const MEASURES: [fn(&Rates) -> f64; 4] = [
    |it| it.commands_per_second,
    |it| it.cores,
    |it| it.memory_bytes,
    |it| it.latency_us.map_or(0.0, |it| it.1),
];

pub(super) struct Sample {
    pub time: Instant,
    /// Whether there was an earlier one to compare with. If not, only the memory is known.
    pub has_rates: bool,
    pub tenants: usize,
    /// All tenants together, without a latency.
    pub total: Rates,
    pub leaders: Vec<(Arc<str>, Rates)>,
}

struct Known {
    name: Arc<str>,
    pulse: Pulse,
    time: Instant,
}

#[derive(Default)]
pub(super) struct History {
    pub samples: VecDeque<Sample>,
    /// The tenants that have a line. Each keeps its place, and so its colour, for as long as it has one.
    pub shown: Vec<Option<Arc<str>>>,
    /// By serial number.
    known: HashMap<u64, Known>,
}

impl History {
    pub async fn sample(&mut self, source: &dyn Source, scope: &Scope) {
        let (time, mut all) = (Instant::now(), Vec::with_capacity(self.known.len()));
        let interval = self.samples.back().map(|last| time - last.time);
        if interval.is_some_and(|it| it < SHORTEST_INTERVAL) {
            return;
        }
        let has_rates = interval.is_some_and(|it| it <= LONGEST_INTERVAL);
        let visit = |tenant: &dyn crate::Watched| {
            let pulse = tenant.pulse();
            let known = self.known.entry(tenant.serial()).or_insert_with(|| Known {
                name: tenant.name().into(),
                pulse,
                time,
            });
            let earlier = if has_rates { &known.pulse } else { &pulse };
            all.push((
                known.name.clone(),
                rates(earlier, &pulse, time - known.time),
            ));
            (known.pulse, known.time) = (pulse, time);
        };
        scope.walk(source, visit).await;
        if self.known.len() > all.len() {
            self.known.retain(|_, known| known.time == time);
        }
        self.samples.retain(|sample| time - sample.time <= WINDOW);
        self.samples.push_back(Sample {
            time,
            has_rates,
            tenants: all.len(),
            total: total(&all),
            leaders: self.leaders(all),
        });
    }

    fn leaders(&self, mut all: Vec<(Arc<str>, Rates)>) -> Vec<(Arc<str>, Rates)> {
        let is_shown =
            |name: &Arc<str>| self.shown.iter().flatten().any(|it| Arc::ptr_eq(it, name));
        let mut leaders = Vec::from_iter(all.extract_if(.., |it| is_shown(&it.0)));
        for measure in MEASURES {
            let first = all.len().saturating_sub(LEADERS);
            if first > 0 {
                all.select_nth_unstable_by(first, |a, b| measure(&a.1).total_cmp(&measure(&b.1)));
            }
            leaders.extend(all.drain(first..));
        }
        leaders
    }
}

fn rates(earlier: &Pulse, now: &Pulse, interval: Duration) -> Rates {
    let per_second = |now: u64, earlier: u64| match now.saturating_sub(earlier) {
        0 => 0.0,
        more => more as f64 / interval.as_secs_f64(),
    };
    let latency = (now.latency != earlier.latency).then(|| now.latency.since(&earlier.latency));
    Rates {
        commands_per_second: per_second(now.commands, earlier.commands),
        cores: per_second(now.cpu_ns, earlier.cpu_ns) / 1e9,
        memory_bytes: now.memory_bytes as f64,
        latency_us: latency.and_then(|it| it.quantile_us(0.5).zip(it.quantile_us(0.99))),
    }
}

fn total(all: &[(Arc<str>, Rates)]) -> Rates {
    all.iter().fold(Rates::default(), |sum, (_, it)| Rates {
        commands_per_second: sum.commands_per_second + it.commands_per_second,
        cores: sum.cores + it.cores,
        memory_bytes: sum.memory_bytes + it.memory_bytes,
        latency_us: None,
    })
}

type Shared = Arc<tokio::sync::Mutex<History>>;

/// The whole server's history, and those of tenants by serial number, with when each was last wanted.
#[derive(Default)]
pub(super) struct Histories {
    server: Shared,
    tenants: Mutex<HashMap<u64, (Instant, Shared)>>,
}

impl Histories {
    pub fn of(&self, scope: &Scope) -> Shared {
        let Scope::Tenant(tenant) = scope else {
            return self.server.clone();
        };
        let (mut tenants, now) = (self.tenants.lock(), Instant::now());
        let history = tenants.remove(&tenant.serial()).map(|it| it.1);
        tenants.retain(|_, (wanted, _)| now - *wanted < WINDOW);
        if tenants.len() >= CHARTED_TENANTS {
            let oldest = tenants.iter().min_by_key(|it| it.1.0).map(|it| *it.0);
            oldest.and_then(|serial| tenants.remove(&serial));
        }
        let history = history.unwrap_or_default();
        tenants.insert(tenant.serial(), (now, history.clone()));
        history
    }
}
