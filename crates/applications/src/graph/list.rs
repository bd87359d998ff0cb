//! Shredder's list traversal: each value starts with the id of the next.

use fastrand::Rng;
use hither_client::Client;
use hither_load::{Distribution, Error};

use super::{RECORD_BYTES, call, key, numbers, padded, prepare};
use crate::{Application, Reply, Step, Way, application::get};

const PREFIX: &[u8; 8] = b"linking:";

/// One ring of nodes whose neighbours lie far apart, entered anywhere.
#[derive(Clone, Debug)]
pub struct List {
    nodes: Distribution,
    links: u32,
}

/// Where in the ring it started, and the links that are left to follow.
pub struct Operation(u32, u32);

impl List {
    /// Traversals that each read `reads` of the nodes. The data is the same for any number of reads.
    pub fn new(nodes: u32, reads: u32) -> Result<Self, Error> {
        let (nodes, links) = (Distribution::new(nodes, 0.0)?, reads.saturating_sub(1));
        Ok(Self { nodes, links })
    }

    fn id(&self, position: u32) -> u32 {
        self.nodes.scatter(position % self.nodes.count())
    }
}

impl Application for List {
    type Operation = Operation;

    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        let mut positions: Vec<_> = (0..self.nodes.count()).collect();
        // In the order of the list, neighbours would lie side by side in the server's memory.
        positions.sort_by_cached_key(|&position| self.id(position));
        let node = |position: u32| {
            let link = self.id(position + 1).to_le_bytes();
            (key(PREFIX, self.id(position)), padded(&link, RECORD_BYTES))
        };
        prepare(client, positions.into_iter().map(node))
    }

    fn begin(&self, way: Way, random: &mut Rng, output: &mut Vec<u8>) -> Operation {
        let start = random.u32(..self.nodes.count());
        let first = key(PREFIX, self.id(start));
        if way.calls_functions() {
            call(output, "graph_list_get", &first, self.links);
            return Operation(start, 0);
        }
        get(output, &first);
        Operation(start, self.links)
    }

    fn resume(
        &self,
        _: Way,
        Operation(start, left): &mut Operation,
        mut reply: Reply,
        output: &mut Vec<u8>,
    ) -> Option<Step> {
        let link = numbers(reply.bulk()?).next()?;
        if *left == 0 {
            return Step::finish(link == self.id(*start + self.links + 1));
        }
        *left -= 1;
        get(output, &key(PREFIX, link));
        Step::ASKED
    }
}
