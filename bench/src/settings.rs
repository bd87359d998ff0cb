//! The size and length of the experiments.

use std::{path::PathBuf, time::Duration};

use clap::value_parser;

/// What every experiment is told.
#[derive(Clone, Debug, clap::Args)]
pub struct Settings {
    /// The `hither` binary to measure
    #[arg(long, default_value = "target/release/hither")]
    pub hither: PathBuf,
    /// The directory into which the Python package has been unpacked
    #[arg(long, default_value = "target/release/python")]
    pub python_package: PathBuf,
    /// The length of one measurement
    #[arg(long, default_value = "0.5", value_parser = seconds)]
    pub seconds: Duration,
    /// How often each measurement is made; the median counts
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u32).range(1..))]
    pub rounds: u32,
    /// Records in the store; `scale` and `restart` also use ten times as many
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u32).range(8..=100_000_000))]
    pub keys: u32,
    /// Tenants in `ycsb` and `skew`, and up to 1,000 in `scripts`
    #[arg(long, default_value_t = 1024, value_parser = value_parser!(u32).range(1..))]
    pub tenants: u32,
    /// Tenants in `density`
    #[arg(long, default_value_t = 10_000, value_parser = value_parser!(u32).range(1..))]
    pub idle_tenants: u32,
    /// The size of the large object in `local` and `python`
    #[arg(long, default_value_t = 1_000_000_000)]
    pub object_bytes: usize,
    /// An edge list for `khop` [default: a generated graph]
    #[arg(long)]
    pub graph: Option<PathBuf>,
}

impl Settings {
    /// The command that repeats one experiment. Its table gives the sizes.
    pub fn command(&self, experiment: &str) -> String {
        let (seconds, rounds) = (self.seconds.as_secs_f64(), self.rounds);
        format!("make bench ONLY={experiment} SECONDS={seconds} ROUNDS={rounds}")
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|it| (0.001..=3600.0).contains(it));
    (seconds.map(Duration::from_secs_f64)).ok_or("expected a number from 0.001 to 3600")
}
