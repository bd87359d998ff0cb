//! Workload F: half reads, and half a read and then a write of the same record.

use fastrand::Rng;
use hither_client::Client;

use super::{Ticket, start_afresh};
use crate::{
    Error, Reply, Workload,
    workloads::{Access, Dataset, template::Template},
};

const LAST_READ: u8 = 0;
const READ_BEFORE_WRITE: u8 = 1;
const WRITE: u8 = 2;

/// A client waits for the read before it writes. A function does both in one request.
pub struct Modify {
    dataset: Dataset,
    access: Access,
    read: Template,
    write: Template,
    call: Template,
}

impl Modify {
    /// On these records.
    pub fn new(dataset: Dataset, access: Access) -> Self {
        let (read, write) = dataset.templates(access);
        let call = dataset.writing(&["FCALL", "ycsb_modify", "1"]);
        Self {
            dataset,
            access,
            read,
            write,
            call,
        }
    }
}

impl Workload for Modify {
    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        start_afresh(&self.dataset, self.access, client)
    }

    fn request(&self, random: &mut Rng, output: &mut Vec<u8>) -> u64 {
        let number = self.dataset.numbers.sample(random);
        let (request, step) = match (random.bool(), self.access) {
            (false, _) => (&self.read, LAST_READ),
            (true, Access::Functions) => (&self.call, LAST_READ),
            (true, _) => (&self.read, READ_BEFORE_WRITE),
        };
        request.write(number, output);
        Ticket::new(step, number).pack()
    }

    fn accepts(&self, ticket: u64, reply: &Reply) -> bool {
        match Ticket::unpack(ticket) {
            Ticket { step: WRITE, .. } => self.access.is_written(reply),
            Ticket { number, .. } => self.dataset.is_record(number, reply),
        }
    }

    fn follow_up(&self, ticket: u64, output: &mut Vec<u8>) -> Option<u64> {
        let Ticket { step, number, .. } = Ticket::unpack(ticket);
        (step == READ_BEFORE_WRITE).then(|| {
            self.write.write(number, output);
            Ticket::new(WRITE, number).pack()
        })
    }
}
