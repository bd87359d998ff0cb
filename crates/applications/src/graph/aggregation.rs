//! Splinter's aggregation: read a list, sum a field of its records, and raise that to a power.

use std::hint::black_box;

use fastrand::Rng;
use hither_client::Client;
use hither_load::{Distribution, Error, workloads::store};

use super::{RECORD_BYTES, call, key, numbers, padded, prepare};
use crate::{
    Application, Reply, Step, Way,
    application::{get, get_many},
};

const PREFIX: &[u8; 8] = b"records:";

/// Lists that are chosen evenly. Each record is in at most one, far from that list's others.
#[derive(Clone, Debug)]
pub struct Aggregation {
    records: Distribution,
    length: u32,
    power: u32,
}

/// The list, and whether a client has read it.
pub struct Operation(u32, bool);

impl Aggregation {
    /// Lists of `length` among this many records, with `power` multiplications for each.
    pub fn new(records: u32, length: u32, power: u32) -> Result<Self, Error> {
        let records = Distribution::new(records.max(length), 0.0)?;
        Ok(Self {
            records,
            length,
            power,
        })
    }

    /// Stores only the lists, where the same records have been prepared for another length.
    pub fn store_lists(&self, client: &mut Client) -> Result<(), Error> {
        let lists = (0..self.lists()).map(|list| {
            let links = self.members(list).flat_map(u32::to_le_bytes);
            (self.list_key(list), links.collect())
        });
        store(client, lists)
    }

    /// As in the paper, there are at most a quarter as many as records.
    fn lists(&self) -> u32 {
        (self.records.count() / self.length.max(4)).max(1)
    }

    fn list_key(&self, list: u32) -> super::NodeKey {
        key(PREFIX, self.records.count() + list)
    }

    fn members(&self, list: u32) -> impl Iterator<Item = u32> {
        let first = list * self.length;
        (first..first + self.length).map(|it| self.records.scatter(it))
    }
}

impl Application for Aggregation {
    type Operation = Operation;

    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        let record = |id: u32| (key(PREFIX, id), padded(&id.to_le_bytes(), RECORD_BYTES));
        prepare(client, (0..self.records.count()).map(record))?;
        self.store_lists(client)
    }

    fn begin(&self, way: Way, random: &mut Rng, output: &mut Vec<u8>) -> Operation {
        let list = random.u32(..self.lists());
        match way.calls_functions() {
            true => call(output, "graph_aggregate", &self.list_key(list), self.power),
            false => get(output, &self.list_key(list)),
        }
        Operation(list, false)
    }

    fn resume(
        &self,
        way: Way,
        Operation(list, is_read): &mut Operation,
        mut reply: Reply,
        output: &mut Vec<u8>,
    ) -> Option<Step> {
        let answer = if way.calls_functions() {
            reply.integer()? as u64
        } else if std::mem::replace(is_read, true) {
            let fields = (0..reply.array()?).map(|_| numbers(reply.bulk()?).next().map(u64::from));
            let sum: u64 = fields.sum::<Option<_>>()?;
            (0..self.power).fold(1_u64, |product, _| product.wrapping_mul(black_box(sum)))
        } else {
            let keys: Vec<_> = numbers(reply.bulk()?).map(|id| key(PREFIX, id)).collect();
            get_many(output, &keys);
            return Step::ASKED;
        };
        let sum: u64 = self.members(*list).map(u64::from).sum();
        Step::finish(answer == sum.wrapping_pow(self.power))
    }
}
