//! The flags that choose what is asked of the server.

use std::{ffi::OsString, fs, os::unix::ffi::OsStrExt, path::PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use hither_load::{
    Workload,
    graph::Graph,
    workloads::{
        Access, Aggregate, Call, Custom, Dataset, EachOwn, Khop, Latest, Modify, Records, Scans,
    },
};

const YCSB_SKEW: f64 = 0.99;

#[derive(clap::Args)]
#[group(id = "what")]
pub struct Args {
    /// What to ask for. On Valkey and Redis, functions run as Lua
    #[arg(long, value_enum, default_value_t = Kind::YcsbB, ignore_case = true)]
    workload: Kind,
    /// Does each operation of get, set and the YCSB mixes through a function
    #[arg(long)]
    pub functions: bool,
    /// Records in all
    #[arg(long, default_value_t = 100_000, value_name = "N")]
    pub keys: u32,
    /// The length of a key, at least 16
    #[arg(long, default_value_t = 30, value_name = "N")]
    pub key_bytes: usize,
    /// The length of a value, at least 4
    #[arg(long, default_value_t = 100, value_name = "N")]
    pub value_bytes: usize,
    /// The Zipfian skew among keys, from 0 (even) to below 1 [default: 0.99 for YCSB, otherwise 0]
    #[arg(long, value_name = "SKEW")]
    key_skew: Option<f64>,
    /// An edge list for khop [default: a generated graph]
    #[arg(long, value_name = "PATH")]
    graph: Option<PathBuf>,
    /// The k of khop
    #[arg(long, default_value_t = 1, value_name = "K", value_parser = clap::value_parser!(u32).range(..=64))]
    hops: u32,
    /// Loads this library, as FUNCTION LOAD takes it, before COMMAND is sent
    #[arg(long, value_name = "PATH", requires = "command")]
    library: Option<PathBuf>,
    /// A command to send in place of a workload. In each request __key__, __value__ and __number__
    /// become those of one record
    #[arg(last = true, conflicts_with_all = ["workload", "functions", "graph", "hops"])]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    /// Only reads
    Get,
    /// Only overwrites
    Set,
    /// 50% reads, 50% overwrites
    YcsbA,
    /// 95% reads, 5% overwrites
    YcsbB,
    /// Only reads, of popular keys mostly
    YcsbC,
    /// 95% reads, of new keys mostly, 5% inserts
    YcsbD,
    /// 95% scans of 1 to 100 records, 5% inserts
    YcsbE,
    /// 50% reads, 50% a read and then an overwrite
    YcsbF,
    /// A function that does nothing
    Noop,
    /// A function that returns one value
    Get1,
    /// A function that sums over a list of 4 records
    Aggregate,
    /// A function that walks a graph
    Khop,
}

impl Args {
    pub fn name(&self) -> String {
        let value = self.workload.to_possible_value();
        let name = value.filter(|_| self.command.is_empty());
        name.map_or("command".to_owned(), |it| it.get_name().to_owned())
    }

    /// Whether the right replies are known, so that more than errors is looked for.
    pub fn knows_replies(&self) -> bool {
        self.command.is_empty()
    }

    pub fn key_skew(&self) -> f64 {
        use Kind::*;
        let is_ycsb = matches!(self.workload, YcsbA | YcsbB | YcsbC | YcsbD | YcsbE | YcsbF);
        let is_skewed = is_ycsb && self.command.is_empty();
        (self.key_skew).unwrap_or(if is_skewed { YCSB_SKEW } else { 0.0 })
    }

    /// The workload of each of so many tenants.
    pub fn build(&self, tenants: u32) -> Result<Box<dyn Workload>> {
        ensure!(
            self.graph.is_none() || self.workload == Kind::Khop,
            "--graph is for --workload khop"
        );
        ensure!(
            self.keys >= tenants,
            "--keys must be at least 1 for each tenant"
        );
        let dataset = Dataset::new(self.keys / tenants, self.key_skew())?;
        let dataset = dataset.sized(self.key_bytes, self.value_bytes)?;
        if !self.command.is_empty() {
            return self.custom(dataset);
        }
        let access = match self.functions {
            true => Access::Functions,
            false => Access::Plain,
        };
        let each = (0..tenants).map(|_| dataset.clone());
        Ok(match self.workload {
            Kind::Get | Kind::YcsbC => Box::new(Records::new(dataset, 0, access)),
            Kind::Set => Box::new(Records::new(dataset, 100, access)),
            Kind::YcsbA => Box::new(Records::new(dataset, 50, access)),
            Kind::YcsbB => Box::new(Records::new(dataset, 5, access)),
            Kind::YcsbD => Box::new(EachOwn(each.map(|it| Latest::new(it, access)).collect())),
            Kind::YcsbE => Box::new(Scans::new(dataset, access)),
            Kind::YcsbF => Box::new(Modify::new(dataset, access)),
            Kind::Noop => Box::new(Call::noop()),
            Kind::Get1 => Box::new(Records::new(dataset, 0, Access::Get1)),
            Kind::Aggregate => Box::new(Aggregate::new(dataset, 4)?),
            Kind::Khop => Box::new(Khop::new(
                Graph::read_or_generate(self.graph.as_deref())?,
                self.hops,
            )),
        })
    }

    fn custom(&self, dataset: Dataset) -> Result<Box<dyn Workload>> {
        let read = |path: &PathBuf| fs::read(path).with_context(|| path.display().to_string());
        let library = self.library.as_ref().map(read).transpose()?;
        let words: Vec<_> = self.command.iter().map(|it| it.as_bytes()).collect();
        Ok(Box::new(Custom::new(dataset, &words, library)))
    }
}
