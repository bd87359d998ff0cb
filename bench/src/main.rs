//! The program behind `make bench`: tables on standard output, progress on standard error.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, bail};
use clap::{Parser, builder::PossibleValuesParser};
use hither_bench::{EXPERIMENTS, Settings, describe_machine, page};

/// Measures Hither beside Valkey, and prints each figure beside its target.
#[derive(Parser)]
struct Cli {
    /// The experiments to run [default: all]
    #[arg(value_delimiter = ',', value_parser = PossibleValuesParser::new(EXPERIMENTS.iter().map(|it| it.name)))]
    only: Vec<String>,
    #[command(flatten)]
    settings: Settings,
    /// Puts the tables into this Markdown page, in place of those of the same experiments
    #[arg(long, value_name = "PAGE")]
    write: Option<PathBuf>,
    /// Acts as one of the further processes of an experiment
    #[arg(long, hide = true)]
    child: bool,
}

fn main() -> Result<()> {
    let Cli {
        only,
        settings,
        write,
        child,
    } = Cli::parse();
    if child {
        return hither_bench::serve_parent();
    }
    let machine = describe_machine()?;
    println!("{machine}\n");
    let (mut verdicts, mut failed) = (Vec::new(), Vec::new());
    let is_wanted = |name| only.is_empty() || only.iter().any(|it| it == name);
    for experiment in EXPERIMENTS.iter().filter(|it| is_wanted(it.name)) {
        let name = experiment.name;
        let table = match experiment.run(&settings) {
            Ok(table) => table,
            Err(error) => {
                eprintln!("error: {name} gave no result: {error:#}\n");
                failed.push(name);
                continue;
            }
        };
        println!("{table}\n");
        verdicts.extend(table.checks().map(|check| check.is_met()));
        if let Some(path) = &write {
            let section = format!("{table}\n\n`{}` on {machine}", settings.command(name));
            let old = fs::read_to_string(path).with_context(|| path.display().to_string())?;
            fs::write(path, page::with_section(&old, name, &section)?)?;
        }
    }
    let met = verdicts.iter().filter(|&&is_met| is_met).count();
    println!("{met} of {} targets met.", verdicts.len());
    if !failed.is_empty() {
        bail!("no result from: {}", failed.join(", "));
    }
    Ok(())
}
