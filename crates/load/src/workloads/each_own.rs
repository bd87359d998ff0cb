//! A workload for each tenant, where a workload remembers what it has done.

use fastrand::Rng;
use hither_client::Client;

use super::Workload;
use crate::{Error, Reply};

/// Workloads that start alike, in the order of the tenants' logins.
pub struct EachOwn<W>(pub Vec<W>);

impl<W: Workload> Workload for EachOwn<W> {
    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        self.0[0].prepare(client)
    }

    fn request(&self, random: &mut Rng, output: &mut Vec<u8>) -> u64 {
        self.0[0].request(random, output)
    }

    fn accepts(&self, ticket: u64, reply: &Reply) -> bool {
        self.0[0].accepts(ticket, reply)
    }

    fn follow_up(&self, ticket: u64, output: &mut Vec<u8>) -> Option<u64> {
        self.0[0].follow_up(ticket, output)
    }

    fn of_tenant(&self, tenant: usize) -> Option<&dyn Workload> {
        Some(&self.0[tenant])
    }
}
