//! YCSB's workloads D, E and F. A, B and C are mixes of [`Records`](super::Records).

mod latest;
mod modify;
mod scans;

use hither_client::Client;

pub use latest::Latest;
pub use modify::Modify;
pub use scans::Scans;

use super::{Access, Dataset, Library};
use crate::Error;

const INSERT_PERCENT: u8 = 5;

/// What a request is, and the number of its record or of its first one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Ticket {
    step: u8,
    count: u8,
    number: u32,
}

impl Ticket {
    fn new(step: u8, number: u32) -> Self {
        Self {
            step,
            count: 1,
            number,
        }
    }

    fn pack(self) -> u64 {
        u64::from_be_bytes([0, 0, self.step, self.count, 0, 0, 0, 0]) | u64::from(self.number)
    }

    fn unpack(ticket: u64) -> Self {
        let [_, _, step, count, ..] = ticket.to_be_bytes();
        Self {
            step,
            count,
            number: ticket as u32,
        }
    }
}

/// Stores the records, and removes those that an earlier run inserted, so that an insert is one.
fn start_afresh(dataset: &Dataset, access: Access, client: &mut Client) -> Result<(), Error> {
    const BATCH_KEYS: u32 = 1000;
    if access == Access::Functions {
        Library::YCSB.load(client)?;
    }
    for first in (dataset.numbers.count()..u32::MAX - BATCH_KEYS).step_by(BATCH_KEYS as usize) {
        let keys: Vec<_> = (first..first + BATCH_KEYS)
            .map(|it| dataset.key(it))
            .collect();
        if client.query::<u32>(("DEL", keys))? == 0 {
            break;
        }
    }
    dataset.store(client)
}
