//! The flags that choose what is asked of the server.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use hither_load::{
    Workload,
    graph::Graph,
    workloads::{Access, Aggregate, Call, Dataset, Khop, Records},
};

#[derive(clap::Args)]
#[group(id = "what")]
pub struct Args {
    /// What to ask for. On Valkey and Redis, functions run as Lua
    #[arg(long, value_enum, default_value_t = Kind::YcsbB, ignore_case = true)]
    workload: Kind,
    /// Does each read and write of get, set and the YCSB mixes through a function
    #[arg(long)]
    pub functions: bool,
    /// Records in all
    #[arg(long, default_value_t = 100_000, value_name = "N")]
    keys: u32,
    /// The length of a key, at least 16
    #[arg(long, default_value_t = 30, value_name = "N")]
    key_bytes: usize,
    /// The length of a value, at least 4
    #[arg(long, default_value_t = 100, value_name = "N")]
    value_bytes: usize,
    /// The Zipfian skew among keys, from 0 (even) to below 1 [default: 0.99 for YCSB, otherwise 0]
    #[arg(long, value_name = "SKEW")]
    key_skew: Option<f64>,
    /// An edge list for khop [default: a generated graph]
    #[arg(long, value_name = "PATH")]
    graph: Option<PathBuf>,
    /// The k of khop
    #[arg(long, default_value_t = 1, value_name = "K", value_parser = clap::value_parser!(u32).range(..=64))]
    hops: u32,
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
        value.map(|it| it.get_name().to_owned()).unwrap_or_default()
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
        let dataset = |usual_skew| {
            let dataset = Dataset::new(self.keys / tenants, self.key_skew.unwrap_or(usual_skew))?;
            dataset.sized(self.key_bytes, self.value_bytes)
        };
        let access = if self.functions {
            Access::Functions
        } else {
            Access::Plain
        };
        Ok(match self.workload {
            Kind::Get => Box::new(Records::new(dataset(0.0)?, 0, access)),
            Kind::Set => Box::new(Records::new(dataset(0.0)?, 100, access)),
            Kind::YcsbA => Box::new(Records::new(dataset(0.99)?, 50, access)),
            Kind::YcsbB => Box::new(Records::new(dataset(0.99)?, 5, access)),
            Kind::YcsbC => Box::new(Records::new(dataset(0.99)?, 0, access)),
            Kind::Noop => Box::new(Call::noop()),
            Kind::Get1 => Box::new(Records::new(dataset(0.0)?, 0, Access::Get1)),
            Kind::Aggregate => Box::new(Aggregate::new(dataset(0.0)?, 4)?),
            Kind::Khop => Box::new(Khop::new(
                Graph::read_or_generate(self.graph.as_deref())?,
                self.hops,
            )),
        })
    }
}
