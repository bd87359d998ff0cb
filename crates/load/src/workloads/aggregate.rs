//! `aggregate` of `basics`: read a list of keys, then sum a field of each of their records.

use fastrand::Rng;
use hither_client::Client;

use super::{
    Dataset, Library, Workload, store,
    template::{self, Template},
};
use crate::{Distribution, Error, Reply};

const LIST_PREFIX: &str = "bench+";

/// Calls on lists that are chosen evenly. Each record is in one list, far from the list's others.
pub struct Aggregate {
    records: Dataset,
    lists: Distribution,
    list_key_bytes: usize,
    list_length: u32,
    call: Template,
}

impl Aggregate {
    /// Lists of `list_length` records. The records get keys of 16 B, which is what the function reads.
    pub fn new(dataset: Dataset, list_length: u32) -> Result<Self, Error> {
        let lists = (dataset.numbers.count().checked_div(list_length)).filter(|&lists| lists > 0);
        let too_few = || Error::Invalid(format!("too few keys for a list of {list_length}"));
        let (list_key_bytes, value_bytes) = (dataset.key_bytes, dataset.value_bytes);
        let first_list = template::key(LIST_PREFIX, 0, list_key_bytes);
        Ok(Self {
            records: dataset.sized(Dataset::SHORTEST_KEY_BYTES, value_bytes)?,
            lists: Distribution::new(lists.ok_or_else(too_few)?, 0.0)?,
            list_key_bytes,
            list_length,
            call: Template::new(&["FCALL", "aggregate", "1"], first_list, None),
        })
    }

    fn members(&self, list: u32) -> impl Iterator<Item = u32> {
        let first = list * self.list_length;
        (first..first + self.list_length).map(|it| self.records.numbers.scatter(it))
    }
}

impl Workload for Aggregate {
    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        Library::BASICS.load(client)?;
        self.records.store(client)?;
        let lists = (0..self.lists.count()).map(|list| {
            let keys = self.members(list).flat_map(|it| self.records.key(it));
            (
                template::key(LIST_PREFIX, list, self.list_key_bytes),
                keys.collect(),
            )
        });
        store(client, lists)
    }

    fn request(&self, random: &mut Rng, output: &mut Vec<u8>) -> u64 {
        let list = self.lists.sample(random);
        self.call.write(list, output);
        self.members(list).map(u64::from).sum()
    }

    fn accepts(&self, sum: u64, reply: &Reply) -> bool {
        *reply == Reply::Integer(sum as i64)
    }
}
