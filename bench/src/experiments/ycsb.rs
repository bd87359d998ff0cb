//! YCSB-B as in section 5.1 of the Splinter paper, with the same data split among few tenants or many.

use anyhow::Result;
use hither_client::Options;
use hither_launch::Server;
use hither_load::{
    Plan, Tenants, Workload,
    workloads::{Access, Dataset, Records},
};

use crate::{
    Check, Table,
    contest::{Contender, Sample, interleave},
    figures::{count, rate, time},
    rig::Rig,
};

const FEW_TENANTS: u32 = 8;
const WRITE_PERCENT: u8 = 5;
const KEY_SKEW: f64 = 0.99;
const TENANT_SKEW: f64 = 0.1;

/// A server that holds the records, and the logins among which they are split.
pub struct Population {
    // Declared before the server, so that the tenants are dropped while it still runs.
    tenants: Option<Tenants>,
    server: Server,
    plain: Records,
    functions: Records,
}

impl Population {
    /// Without `tenants`, the operator holds all of the records.
    pub fn new(rig: &Rig, server: Server, tenants: Option<u32>) -> Result<Self> {
        rig.progress("loading data");
        let keys_each = (rig.settings.keys / tenants.unwrap_or(1)).max(1);
        let dataset = Dataset::new(keys_each, KEY_SKEW)?;
        let [plain, functions] = [Access::Plain, Access::Functions]
            .map(|access| Records::new(dataset.clone(), WRITE_PERCENT, access));
        let quota = ("MEMORY", (64 << 20) + u64::from(keys_each) * 1024);
        let tenants = tenants
            .map(|count| Tenants::create(&server.options(), count, quota))
            .transpose()?;
        let population = Self {
            tenants,
            server,
            plain,
            functions,
        };
        for login in population.logins() {
            population.functions.prepare(&mut login.connect()?)?;
        }
        Ok(population)
    }

    fn logins(&self) -> Vec<Options> {
        match &self.tenants {
            Some(tenants) => tenants.logins().to_vec(),
            None => vec![self.server.options()],
        }
    }

    pub fn contender(&self, access: Access, plan: &Plan) -> Result<Contender<'_>> {
        let records = if access == Access::Plain {
            &self.plain
        } else {
            &self.functions
        };
        Contender::with_logins(&self.server, &self.logins(), records, plan)
    }
}

pub fn measure(rig: &Rig) -> Result<Table> {
    let few = Population::new(rig, rig.hither()?, Some(FEW_TENANTS))?;
    let many = Population::new(rig, rig.hither()?, Some(rig.settings.tenants))?;
    let valkey = Population::new(rig, rig.valkey()?, None)?;
    // Each tenant needs a socket of its own, and many sockets cost the kernel more than few. The second
    // side is the control that tells that cost from the cost of the tenants themselves.
    let sides = [
        (&few, 0),
        (&few, rig.settings.tenants as usize),
        (&many, 0),
        (&valkey, 0),
    ];
    let caption = format!(
        "YCSB-B on {} records in all: server CPU time per operation, and throughput. The result is the \
         throughput of many tenants over that of few, by the clock or by CPU time, whichever is lower. \
         \"Equal sockets\" is the same against few tenants with as many sockets as the many have.",
        count(rig.settings.keys)
    );
    let number = count(rig.settings.tenants);
    let header = [
        String::new(),
        format!("{FEW_TENANTS} tenants"),
        format!("The same on {number} sockets"),
        format!("{number} tenants"),
        "Valkey, no tenants".into(),
        "Equal sockets".into(),
    ];
    let mut table = Table::new(caption, &header.each_ref().map(String::as_str));
    for (name, access) in [("Plain", Access::Plain), ("Functions", Access::Functions)] {
        let compare = |what: &str, plan: Plan| {
            rig.progress(what);
            let plan = |least_sockets| Plan {
                tenant_skew: TENANT_SKEW,
                least_sockets,
                ..plan.clone()
            };
            interleave(
                rig,
                sides.map(|(it, sockets)| it.contender(access, &plan(sockets))),
            )
        };
        let mut slowest = f64::INFINITY;
        for pipeline in [32, 1] {
            let what = format!("{name}, pipeline {pipeline}");
            let samples @ [few, control, many, _] = compare(&what, rig.plan(pipeline))?;
            let against =
                |it: Sample| (many.ops_per_second / it.ops_per_second).min(it.cpu_ns / many.cpu_ns);
            let cells = samples
                .map(Sample::cost)
                .into_iter()
                .chain([format!("{:.2}x", against(control))]);
            table.add(&what, cells, Some(Check::at_least(0.75, "x", against(few))));
            slowest = samples
                .iter()
                .map(|it| it.ops_per_second)
                .fold(slowest, f64::min);
        }
        let offered = (slowest / 2.0).max(1.0);
        let what = format!("{name}, open loop at {}: p50, p99", rate(offered));
        let samples = compare(
            &what,
            Plan {
                rate: Some(offered),
                ..rig.plan(1)
            },
        )?;
        table.add(
            &what,
            samples.map(|it| format!("{}, {}", time(it.p50_ns), time(it.p99_ns))),
            None,
        );
    }
    Ok(table)
}
