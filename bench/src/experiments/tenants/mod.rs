//! YCSB-B as in section 5.1 of the Splinter paper, with the same data split among few tenants or many.

pub mod few_and_many;
pub mod latency;
pub mod skew;
pub mod sweep;
pub mod workers;

use anyhow::Result;
use hither_client::Options;
use hither_launch::Server;
use hither_load::{
    Plan, Tenants, Workload,
    workloads::{Access, Dataset, Records},
};

use crate::{contest::Contender, rig::Rig};

const FEW_TENANTS: u32 = 8;
const WRITE_PERCENT: u8 = 5;
const KEY_SKEW: f64 = 0.99;
const TENANT_SKEW: f64 = 0.1;
const ACCESSES: [(&str, Access); 2] = [("Plain", Access::Plain), ("Functions", Access::Functions)];

/// A server that holds the records, and the logins among which they are split.
struct Population {
    // Declared before the server, so that the tenants are dropped while it still runs.
    tenants: Option<Tenants>,
    server: Server,
    plain: Records,
    functions: Records,
}

impl Population {
    /// Without `tenants`, the operator holds all of the records.
    fn new(rig: &Rig, server: Server, tenants: Option<u32>) -> Result<Self> {
        rig.progress("loading data");
        let keys_each = (rig.settings.keys / tenants.unwrap_or(1)).max(1);
        let dataset = Dataset::new(keys_each, KEY_SKEW)?;
        let [plain, functions] =
            ACCESSES.map(|(_, access)| Records::new(dataset.clone(), WRITE_PERCENT, access));
        let memory_bytes = (64 << 20) + u64::from(keys_each) * 1024;
        // One tenant may have the sockets of all, for each kind of access.
        let sockets = 1000 + 2 * rig.settings.tenants;
        let quota = ("MEMORY", memory_bytes, "CONNECTIONS", sockets);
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
            let mut client = login.connect()?;
            population.functions.prepare(&mut client)?;
            // A tenant's first call makes its instance, and a short warm-up would not reach every tenant.
            client.fcall("ycsb_read", "absent", ())?;
        }
        Ok(population)
    }

    fn logins(&self) -> Vec<Options> {
        match &self.tenants {
            Some(tenants) => tenants.logins().to_vec(),
            None => vec![self.server.options()],
        }
    }

    fn contender(&self, access: Access, plan: &Plan) -> Result<Contender<'_>> {
        let records = match access {
            Access::Plain => &self.plain,
            _ => &self.functions,
        };
        Contender::with_logins(&self.server, &self.logins(), records, plan)
    }
}

/// A closed loop on as many sockets as the most tenants need, whatever the number of tenants.
fn on_equal_sockets(rig: &Rig, pipeline: usize) -> Plan {
    Plan {
        tenant_skew: TENANT_SKEW,
        least_sockets: rig.settings.tenants as usize,
        ..rig.plan(pipeline)
    }
}
