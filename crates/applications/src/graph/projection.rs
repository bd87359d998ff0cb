//! Shredder's projection: the first number of a value.

use fastrand::Rng;
use hither_client::Client;
use hither_load::Error;

use super::{call, key, numbers, padded, prepare};
use crate::{Application, Reply, Step, Way, application::get};

const PREFIX: &[u8; 8] = b"project:";

/// Values that are chosen evenly.
#[derive(Clone, Debug)]
pub struct Projection {
    /// How many there are.
    pub values: u32,
    /// The size of each, at least 4.
    pub value_bytes: usize,
}

impl Application for Projection {
    type Operation = u32;

    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        let record = |id: u32| (key(PREFIX, id), padded(&id.to_le_bytes(), self.value_bytes));
        prepare(client, (0..self.values).map(record))
    }

    fn begin(&self, way: Way, random: &mut Rng, output: &mut Vec<u8>) -> u32 {
        let id = random.u32(..self.values);
        match way.calls_functions() {
            true => call(output, "graph_project", &key(PREFIX, id), 0),
            false => get(output, &key(PREFIX, id)),
        }
        id
    }

    fn resume(&self, way: Way, id: &mut u32, mut reply: Reply, _: &mut Vec<u8>) -> Option<Step> {
        let first = match way.calls_functions() {
            true => reply.integer()?,
            false => numbers(reply.bulk()?).next()?.into(),
        };
        Step::finish(first == i64::from(*id))
    }
}
