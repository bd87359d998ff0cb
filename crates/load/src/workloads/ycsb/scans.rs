//! Workload E: inserts, and scans of up to a hundred records in the order of their keys. A sorted set
//! holds that order, as in YCSB's own binding for Redis.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use fastrand::Rng;
use hither_client::Client;
use hither_resp::encode_request;

use super::{INSERT_PERCENT, Ticket, start_afresh};
use crate::{
    Error, Reply, Workload,
    workloads::{Access, Dataset, template::Template},
};

const INDEX: &str = "bench-index";
const LONGEST_SCAN: u32 = 100;

const FIND_KEYS: u8 = 0;
const READ_VALUES: u8 = 1;
const STORE_VALUE: u8 = 2;
const ENTER_KEY: u8 = 3;

/// A client takes two round trips for either operation, and a function one. A scan ends at the last of
/// the loaded records, so that its reply is known while inserts are under way.
pub struct Scans {
    dataset: Dataset,
    access: Access,
    insert: Template,
    enter: Template,
    next: AtomicU32,
}

impl Scans {
    /// The dataset's skew is over the scans' first records.
    pub fn new(dataset: Dataset, access: Access) -> Self {
        let insert: &[&str] = match access {
            Access::Functions => &["FCALL", "ycsb_insert", "2", INDEX],
            _ => &["SET"],
        };
        Self {
            access,
            insert: dataset.writing(insert),
            enter: Template::new(&["ZADD", INDEX, "0"], dataset.key(0), None),
            next: dataset.numbers.count().into(),
            dataset,
        }
    }

    fn scan(&self, random: &mut Rng, output: &mut Vec<u8>) -> Ticket {
        let number = self.dataset.numbers.sample(random);
        let count = (random.u32(1..=LONGEST_SCAN)).min(self.dataset.numbers.count() - number) as u8;
        let (first, mut digits) = (self.dataset.key(number), itoa::Buffer::new());
        let (index, limit) = (INDEX.as_bytes(), digits.format(count).as_bytes());
        let step = if self.access == Access::Functions {
            let words: [&[u8]; 6] = [b"FCALL", b"ycsb_scan", b"2", index, &first, limit];
            encode_request(output, &words);
            READ_VALUES
        } else {
            let from = [b"[", &*first].concat();
            let words: [&[u8]; 8] = [
                b"ZRANGE", index, &from, b"+", b"BYLEX", b"LIMIT", b"0", limit,
            ];
            encode_request(output, &words);
            FIND_KEYS
        };
        Ticket {
            step,
            count,
            number,
        }
    }
}

impl Workload for Scans {
    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        const BATCH_KEYS: usize = 1000;
        start_afresh(&self.dataset, self.access, client)?;
        client.command(("DEL", INDEX))?;
        let count = self.dataset.numbers.count();
        for first in (0..count).step_by(BATCH_KEYS) {
            let members = (first..count)
                .take(BATCH_KEYS)
                .map(|it| (0, self.dataset.key(it)));
            client.command(("ZADD", INDEX, Vec::from_iter(members)))?;
        }
        Ok(())
    }

    fn request(&self, random: &mut Rng, output: &mut Vec<u8>) -> u64 {
        if random.u8(..100) >= INSERT_PERCENT {
            return self.scan(random, output).pack();
        }
        let number = self.next.fetch_add(1, Relaxed);
        self.insert.write(number, output);
        match self.access {
            Access::Functions => Ticket::new(ENTER_KEY, number).pack(),
            _ => Ticket::new(STORE_VALUE, number).pack(),
        }
    }

    fn accepts(&self, ticket: u64, reply: &Reply) -> bool {
        let ticket = Ticket::unpack(ticket);
        let strings = |each_bytes: usize| {
            let count = usize::from(ticket.count);
            Reply::Strings {
                count,
                bytes: count * each_bytes,
            }
        };
        *reply
            == match ticket.step {
                FIND_KEYS => strings(self.dataset.key_bytes),
                READ_VALUES => strings(self.dataset.value_bytes),
                STORE_VALUE => Reply::Ok,
                _ => Reply::Integer(1),
            }
    }

    fn follow_up(&self, ticket: u64, output: &mut Vec<u8>) -> Option<u64> {
        let ticket @ Ticket { count, number, .. } = Ticket::unpack(ticket);
        let step = match ticket.step {
            FIND_KEYS => {
                let keys = (number..number + u32::from(count)).map(|it| self.dataset.key(it));
                let words: Vec<_> = std::iter::once(b"MGET".to_vec()).chain(keys).collect();
                encode_request(output, &words);
                READ_VALUES
            }
            STORE_VALUE => {
                self.enter.write(number, output);
                ENTER_KEY
            }
            _ => return None,
        };
        Some(Ticket { step, ..ticket }.pack())
    }
}
