//! The size and length of the experiments: those of a sample or of a full run, and what flags change.

use std::{path::PathBuf, time::Duration};

use clap::value_parser;

/// The flags that become [`Settings`]. Each default is a sample's, then a full run's.
#[derive(Clone, Debug, clap::Args)]
pub struct Flags {
    /// Measures every point at the size that its target names, in place of a sample
    #[arg(long)]
    full: bool,
    /// The `hither` binary to measure
    #[arg(long, default_value = "target/release/hither")]
    hither: PathBuf,
    /// The directory into which the Python package has been unpacked
    #[arg(long, default_value = "target/release/python")]
    python_package: PathBuf,
    /// The length of one measurement [default: 0.1 or 0.2]
    #[arg(long, value_parser = seconds)]
    seconds: Option<Duration>,
    /// How often each measurement is made; the median counts [default: 3 or 5]
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    rounds: Option<u32>,
    /// Records in the store; a few experiments also use ten times as many [default: 200000 or 1000000]
    #[arg(long, value_parser = value_parser!(u32).range(8..=100_000_000))]
    keys: Option<u32>,
    /// The most tenants that are busy at once [default: 256 or 1024]
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    tenants: Option<u32>,
    /// Tenants in `density` [default: 2000 or 10000]
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    idle_tenants: Option<u32>,
    /// The size of the large object in `local` and `python` [default: 100000000 or 1000000000]
    #[arg(long)]
    object_bytes: Option<usize>,
    /// An edge list for the k-hop queries [default: a generated graph]
    #[arg(long)]
    graph: Option<PathBuf>,
}

/// What every experiment is told.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Whether this is a full run, and not a sample.
    pub full: bool,
    /// The `hither` binary to measure.
    pub hither: PathBuf,
    /// The directory into which the Python package has been unpacked.
    pub python_package: PathBuf,
    /// The length of one measurement.
    pub seconds: Duration,
    /// How often each measurement is made.
    pub rounds: u32,
    /// Records in the store.
    pub keys: u32,
    /// The most tenants that are busy at once.
    pub tenants: u32,
    /// Tenants in `density`.
    pub idle_tenants: u32,
    /// The size of the large object.
    pub object_bytes: usize,
    /// An edge list, in place of a generated graph.
    pub graph: Option<PathBuf>,
}

impl Settings {
    /// About half the rounds: for a point of a curve, whose neighbours show up a stray one, and for
    /// turns that are long.
    pub fn few_rounds(&self) -> u32 {
        match self.rounds {
            1 | 2 => self.rounds,
            rounds => rounds.div_ceil(2) | 1,
        }
    }
}

impl Flags {
    /// What they amount to.
    pub fn settings(&self) -> Settings {
        let size = usize::from(self.full);
        Settings {
            full: self.full,
            hither: self.hither.clone(),
            python_package: self.python_package.clone(),
            seconds: (self.seconds).unwrap_or(Duration::from_millis([100, 200][size])),
            rounds: self.rounds.unwrap_or([3, 5][size]),
            keys: self.keys.unwrap_or([200_000, 1_000_000][size]),
            tenants: self.tenants.unwrap_or([256, 1024][size]),
            idle_tenants: self.idle_tenants.unwrap_or([2000, 10_000][size]),
            object_bytes: (self.object_bytes).unwrap_or([100_000_000, 1_000_000_000][size]),
            graph: self.graph.clone(),
        }
    }

    /// The command that repeats one experiment.
    pub fn command(&self, experiment: &str) -> String {
        fn variable(name: &str, value: Option<impl ToString>) -> Option<String> {
            value.map(|it| format!(" {name}={}", it.to_string()))
        }
        let graph = self.graph.as_ref().and_then(|it| it.file_name());
        let variables = [
            variable("FULL", self.full.then_some(1)),
            variable("ONLY", Some(experiment)),
            variable("SECONDS", self.seconds.map(|it| it.as_secs_f64())),
            variable("ROUNDS", self.rounds),
            variable("KEYS", self.keys),
            variable("TENANTS", self.tenants),
            variable("IDLE_TENANTS", self.idle_tenants),
            variable("OBJECT_BYTES", self.object_bytes),
            variable("GRAPH", graph.map(|it| it.display())),
        ];
        let variables: String = variables.into_iter().flatten().collect();
        format!("make bench{variables}")
    }
}

/// A time that is given in seconds.
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .filter(|it| (0.001..=86_400.0).contains(it));
    (seconds.map(Duration::from_secs_f64)).ok_or("expected a number from 0.001 to 86400")
}
