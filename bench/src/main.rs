//! The program behind `make bench`: tables on standard output, progress on standard error.

use std::{
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use clap::{Parser, builder::PossibleValuesParser};
use hither_bench::{
    EXPERIMENTS, Experiment, Flags, Page, Settings, describe_machine, measure_for_parent,
    run_apart, seconds, verdicts,
};

/// Measures Hither beside its peers, and prints each figure beside its target and its paper's.
#[derive(Parser)]
struct Cli {
    /// The experiments to run [default: all]
    #[arg(value_delimiter = ',', value_parser = PossibleValuesParser::new(EXPERIMENTS.iter().map(|it| it.name)))]
    only: Vec<String>,
    #[command(flatten)]
    flags: Flags,
    /// Puts the results into this Markdown page, in place of those of the same experiments, and the
    /// plots into `plots` beside it
    #[arg(long, value_name = "PAGE")]
    write: Option<PathBuf>,
    /// Starts that page afresh, as a copy of this one without its results
    #[arg(long, value_name = "PAGE", requires = "write")]
    like: Option<PathBuf>,
    /// Stops an experiment after this long, and goes on to the next [default: 240, or more for longer runs]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// Acts as the process of this experiment
    #[arg(long, hide = true)]
    measure: Option<String>,
    /// Acts as one of the further processes of an experiment
    #[arg(long, hide = true)]
    child: bool,
}

fn main() -> ExitCode {
    let outcome = run(Cli::parse()).inspect_err(|error| eprintln!("error: {error:#}"));
    outcome.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(cli: Cli) -> Result<()> {
    if cli.child {
        return hither_bench::serve_parent();
    }
    let is_own = |it: &&Experiment| Some(it.name) == cli.measure.as_deref();
    if let Some(experiment) = EXPERIMENTS.iter().find(is_own) {
        return measure_for_parent(experiment, &cli.flags.settings());
    }
    let is_wanted = |name| cli.only.is_empty() || cli.only.iter().any(|it| it == name);
    let wanted: Vec<_> = EXPERIMENTS.iter().filter(|it| is_wanted(it.name)).collect();
    run_all(&cli, &wanted)
}

fn run_all(cli: &Cli, experiments: &[&Experiment]) -> Result<()> {
    let (settings, machine) = (cli.flags.settings(), describe_machine()?);
    let limit = cli.time_limit.unwrap_or_else(|| usual_limit(&settings));
    let page = cli.write.as_ref();
    let page = page.map(|path| Page::open(path, cli.like.as_deref(), experiments));
    let page = page.transpose()?;
    println!("{machine}\n");
    if !settings.full {
        println!("This is a sample. The targets are for the sizes of `make bench FULL=1`.\n");
    }
    let (mut all_verdicts, mut failed, started) = (Vec::new(), Vec::new(), Instant::now());
    for (index, experiment) in experiments.iter().enumerate() {
        let (name, began) = (experiment.name, Instant::now());
        eprintln!("[{}/{}] {name}", index + 1, experiments.len());
        match run_apart(experiment, limit) {
            Ok(outcome) => {
                println!("{}\n", outcome.text);
                all_verdicts.extend(verdicts(&outcome.text));
                let origin = format!("`{}` on {machine}", cli.flags.command(name));
                (page.iter()).try_for_each(|page| page.record(name, &outcome, &origin))?;
            }
            Err(error) => {
                eprintln!("error: {name} gave no result: {error:#}");
                failed.push(name);
            }
        }
        let (own, all) = (began.elapsed().as_secs_f64(), started.elapsed().as_secs());
        eprintln!(
            "{name} took {own:.1} s; {}:{:02} in all\n",
            all / 60,
            all % 60
        );
    }
    if let Some(path) = &cli.write {
        eprintln!("The report, with its plots, is {}.", path.display());
    }
    let met = all_verdicts.iter().filter(|it| it.is_met).count();
    println!("{met} of {} targets met.", all_verdicts.len());
    ensure!(failed.is_empty(), "no result from: {}", failed.join(", "));
    Ok(())
}

/// Several times what the longest experiment takes.
fn usual_limit(settings: &Settings) -> Duration {
    let measuring = settings.seconds.as_secs_f64() * f64::from(settings.rounds);
    let loading = f64::from(settings.keys) / 1e6;
    Duration::from_secs_f64(240.0 * measuring.max(loading).max(1.0))
}
