//! A closed loop of tasks that share one client, on the calling thread.

use std::{
    ops::Sub,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use hdrhistogram::Histogram;
use hither_client::{AsyncClient, Options, Placement};
use tokio::{runtime::Runtime, task::JoinSet};

use super::ChainCall;
use crate::Error;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(1);

/// A client, and the runtime on which it finishes the calls that are handed back.
pub struct Callers {
    client: AsyncClient,
    runtime: Runtime,
}

/// A kind of call.
pub trait PlacedCall: Clone + Send + Sync + 'static {
    /// Makes one, and fails unless its answer is right.
    fn make(&self, client: &AsyncClient) -> impl Future<Output = Result<(), Error>> + Send;
}

impl PlacedCall for ChainCall {
    fn make(&self, client: &AsyncClient) -> impl Future<Output = Result<(), Error>> + Send {
        ChainCall::make(self, client)
    }
}

/// What is called for a while.
#[derive(Clone, Debug)]
pub struct Phase<Call = ChainCall> {
    /// Calls, each with its share of all. The shares add up to 1.
    pub mix: Vec<(f64, Call)>,
    /// How long new calls are started.
    pub length: Duration,
}

/// What has become of calls.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    /// Calls that have been answered.
    pub finished: u64,
    /// Those of them that ran in this process.
    pub on_client: u64,
    /// Attempts in this process that failed validation.
    pub aborted: u64,
}

/// The result of a run.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// All its calls.
    pub counts: Counts,
    /// From the first call's start to the last one's end.
    pub elapsed: Duration,
    /// The counts so far, about every millisecond.
    pub timeline: Vec<(Duration, Counts)>,
    latencies_ns: Option<Histogram<u64>>,
}

struct Shared<Call> {
    client: AsyncClient,
    phases: Vec<Phase<Call>>,
    started: Instant,
    before: Counts,
    run: Mutex<Run>,
}

impl Callers {
    /// Connects, and has this process compile the library of `call`, so that no run pays for that.
    pub fn connect(options: &Options, call: &impl PlacedCall) -> Result<Self, Error> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let client = runtime.block_on(options.connect_async())?;
        let callers = Self { client, runtime };
        callers.compile(call).map(|()| callers)
    }

    /// Has this process compile the library of `call`.
    pub fn compile(&self, call: &impl PlacedCall) -> Result<(), Error> {
        let here = self.client.with_placement(Placement::Client);
        let before = counts(&here, 0);
        self.runtime.block_on(call.make(&here))?;
        match (counts(&here, 0) - before).on_client {
            0 => Err(Error::Invalid("the server hands no call back".into())),
            _ => Ok(()),
        }
    }

    /// Keeps `in_flight` calls under way through one phase after another, with no pause between them.
    pub fn run(
        &self,
        placement: Placement,
        in_flight: usize,
        phases: &[Phase<impl PlacedCall>],
    ) -> Result<Run, Error> {
        let shared = Arc::new(Shared {
            client: self.client.with_placement(placement),
            phases: phases.to_vec(),
            before: counts(&self.client, 0),
            run: Mutex::default(),
            started: Instant::now(),
        });
        let outcomes = self.runtime.block_on(async {
            let tasks = (0..in_flight).map(|_| shared.clone().keep_calling());
            tasks.collect::<JoinSet<_>>().join_all().await
        });
        outcomes.into_iter().collect::<Result<(), _>>()?;
        let mut run = std::mem::take(&mut *shared.run());
        run.counts = counts(&self.client, run.counts.finished) - shared.before;
        Ok(run)
    }
}

impl<Call: PlacedCall> Shared<Call> {
    async fn keep_calling(self: Arc<Self>) -> Result<(), Error> {
        let (mut elapsed, mut end) = (Duration::ZERO, Duration::ZERO);
        let mut called = self.started.elapsed();
        for phase in &self.phases {
            end += phase.length;
            while elapsed < end {
                phase.choose().make(&self.client).await?;
                elapsed = self.count_one(called);
                called = elapsed;
            }
        }
        Ok(())
    }

    /// Counts a call that was made at `called`, and returns the time now.
    fn count_one(&self, called: Duration) -> Duration {
        let mut run = self.run();
        let (elapsed, finished) = (self.started.elapsed(), run.counts.finished + 1);
        (run.elapsed, run.counts.finished) = (elapsed, finished);
        let histogram = || Histogram::new(3).expect("three digits are supported");
        *run.latencies_ns.get_or_insert_with(histogram) += (elapsed - called).as_nanos() as u64;
        if (run.timeline.last()).is_none_or(|(sampled, _)| elapsed >= *sampled + SAMPLE_INTERVAL) {
            (run.timeline).push((elapsed, counts(&self.client, finished) - self.before));
        }
        elapsed
    }

    fn run(&self) -> MutexGuard<'_, Run> {
        self.run.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn counts(client: &AsyncClient, finished: u64) -> Counts {
    let counts = client.placement_counts();
    Counts {
        finished,
        on_client: counts.on_client,
        aborted: counts.aborted,
    }
}

impl<Call: PlacedCall> Phase<Call> {
    /// One kind of call only.
    pub fn of(call: &Call, length: Duration) -> Self {
        let mix = vec![(1.0, call.clone())];
        Self { mix, length }
    }

    fn choose(&self) -> &Call {
        let mut left = fastrand::f64();
        let chosen = self.mix.iter().find(|(share, _)| {
            left -= share;
            left < 0.0
        });
        &chosen.unwrap_or(&self.mix[0]).1
    }
}

impl Counts {
    /// The part of the finished calls that ran in this process.
    pub fn client_share(&self) -> f64 {
        self.on_client as f64 / self.finished.max(1) as f64
    }

    /// The part of all attempts that failed validation.
    pub fn abort_share(&self) -> f64 {
        self.aborted as f64 / (self.finished + self.aborted).max(1) as f64
    }
}

impl Sub for Counts {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            finished: self.finished - earlier.finished,
            on_client: self.on_client - earlier.on_client,
            aborted: self.aborted - earlier.aborted,
        }
    }
}

impl Run {
    /// Calls finished in a second.
    pub fn per_second(&self) -> f64 {
        self.counts.finished as f64 / self.elapsed.as_secs_f64()
    }

    /// The latency that this percentage of calls did not exceed, to three digits.
    pub fn latency(&self, percentile: f64) -> Duration {
        let latencies = self.latencies_ns.as_ref();
        Duration::from_nanos(latencies.map_or(0, |it| it.value_at_percentile(percentile)))
    }

    /// The calls that finished between two moments of the run.
    pub fn between(&self, start: Duration, end: Duration) -> Counts {
        let until = |moment| match self.timeline.partition_point(|(time, _)| *time <= moment) {
            0 => Counts::default(),
            samples => self.timeline[samples - 1].1,
        };
        until(end) - until(start)
    }
}
