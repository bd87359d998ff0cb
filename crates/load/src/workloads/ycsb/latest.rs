//! Workload D: inserts, and reads that favour the newest records.

use std::{
    collections::BTreeSet,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use fastrand::Rng;
use hither_client::Client;

use super::{INSERT_PERCENT, Ticket, start_afresh};
use crate::{
    Error, Reply, Workload,
    workloads::{Access, Dataset, template::Template},
};

const READ: u8 = 0;
const INSERT: u8 = 1;

/// It remembers what it has inserted, so each tenant needs [its own](crate::workloads::EachOwn).
pub struct Latest {
    dataset: Dataset,
    access: Access,
    read: Template,
    write: Template,
    next: AtomicU32,
    /// Every record below this number is known to be stored. Only those are read.
    stored: AtomicU32,
    /// Inserts that were answered before one with a lower number.
    early: Mutex<BTreeSet<u32>>,
}

impl Latest {
    /// The dataset's skew is over the records' ages.
    pub fn new(dataset: Dataset, access: Access) -> Self {
        let (read, write) = dataset.templates(access);
        Self {
            access,
            read,
            write,
            next: dataset.numbers.count().into(),
            stored: dataset.numbers.count().into(),
            early: Mutex::default(),
            dataset,
        }
    }

    fn note_stored(&self, number: u32) {
        let mut early = self.early.lock().unwrap_or_else(PoisonError::into_inner);
        early.insert(number);
        while early.remove(&self.stored.load(Relaxed)) {
            self.stored.fetch_add(1, Relaxed);
        }
    }
}

impl Workload for Latest {
    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        start_afresh(&self.dataset, self.access, client)
    }

    fn request(&self, random: &mut Rng, output: &mut Vec<u8>) -> u64 {
        if random.u8(..100) < INSERT_PERCENT {
            let number = self.next.fetch_add(1, Relaxed);
            self.write.write(number, output);
            return Ticket::new(INSERT, number).pack();
        }
        let number = self.stored.load(Relaxed) - 1 - self.dataset.numbers.rank(random);
        self.read.write(number, output);
        Ticket::new(READ, number).pack()
    }

    fn accepts(&self, ticket: u64, reply: &Reply) -> bool {
        let Ticket { step, number, .. } = Ticket::unpack(ticket);
        if step == READ {
            return self.dataset.is_record(number, reply);
        }
        let is_written = self.access.is_written(reply);
        if is_written {
            self.note_stored(number);
        }
        is_written
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_read_only_once_it_and_all_before_it_are_stored() {
        let latest = Latest::new(Dataset::new(10, 0.99).unwrap(), Access::Plain);
        let most_read = || {
            let (mut random, mut counts) = (Rng::with_seed(1), [0; 12]);
            let tickets = (0..1000).map(|_| latest.request(&mut random, &mut Vec::new()));
            let reads = tickets.map(Ticket::unpack).filter(|it| it.step == READ);
            reads.for_each(|it| counts[it.number as usize] += 1);
            let most = (0..12).max_by_key(|&it| counts[it]).unwrap();
            assert!(counts[most + 1..].iter().all(|&it| it == 0));
            most
        };
        for (inserted, newest) in [(11, 9), (10, 11)] {
            assert!(latest.accepts(Ticket::new(INSERT, inserted).pack(), &Reply::Ok));
            assert_eq!(most_read(), newest);
        }
    }
}
