//! Shredder's k-hop query, alone or among lookups of one list. As there, a key is a bare id.

use fastrand::Rng;
use hither_client::Client;
use hither_load::{Error, graph::Graph};

use super::{call, numbers, prepare};
use crate::{
    Application, Reply, Step, Way,
    application::{get, get_many},
};

/// The most keys in one `MGET`. More make no difference.
const BATCH: usize = 256;

/// Queries from nodes that are chosen evenly.
pub struct Hops<'a> {
    graph: &'a Graph,
    hops: u32,
    answers: Vec<u64>,
    /// For each node, the records that its query reads after its own.
    further_reads: Vec<u64>,
    /// The share of operations that only look a list up. With none, the work is counted in records.
    lookup_share: Option<f64>,
}

/// What is being asked about one node.
pub enum Operation {
    Lookup(u32),
    Query(u32, Walk),
}

/// How far a client has come.
#[derive(Default)]
pub struct Walk {
    /// The nodes to read, with the hops that are left after each. The last `asked` have been requested.
    pending: Vec<(u32, u32)>,
    asked: usize,
    total: u64,
}

impl<'a> Hops<'a> {
    /// Queries with k = `hops`. A unit of work is a record that has been read.
    pub fn new(graph: &'a Graph, hops: u32) -> Self {
        let none = || vec![0; graph.nodes().len()];
        Self {
            graph,
            hops,
            answers: graph.khop(hops),
            further_reads: hops.checked_sub(1).map_or_else(none, |it| graph.khop(it)),
            lookup_share: None,
        }
    }

    /// The same among this share of lookups. A unit of work is an operation.
    pub fn among_lookups(self, share: f64) -> Self {
        let lookup_share = Some(share);
        Self {
            lookup_share,
            ..self
        }
    }

    /// The mean number of records that a query reads.
    pub fn mean_reads(&self) -> f64 {
        let further: f64 = self.further_reads.iter().map(|&it| it as f64).sum();
        1.0 + further / self.further_reads.len() as f64
    }

    /// Reads a list, which must be this node's.
    fn list<'r>(&self, node: u32, reply: &mut Reply<'r>) -> Option<&'r [u8]> {
        let (list, known) = (reply.bulk()?, self.graph.neighbours(node));
        let is_right =
            list.len() == size_of_val(known) && numbers(list).next() == known.first().copied();
        is_right.then_some(list)
    }

    fn ask(way: Way, walk: &mut Walk, output: &mut Vec<u8>) {
        let most = if way == Way::SingleGets { 1 } else { BATCH };
        walk.asked = walk.pending.len().min(most);
        let nodes = &walk.pending[walk.pending.len() - walk.asked..];
        match nodes {
            [(node, _)] => get(output, &node.to_le_bytes()),
            _ => get_many(
                output,
                &Vec::from_iter(nodes.iter().map(|it| it.0.to_le_bytes())),
            ),
        }
    }

    /// Takes in the lists that were asked for, and returns how many they were.
    fn hear(&self, walk: &mut Walk, mut reply: Reply) -> Option<u64> {
        if walk.asked > 1 && reply.array()? != walk.asked {
            return None;
        }
        let asked = walk.pending.len() - walk.asked..walk.pending.len();
        for index in asked.clone() {
            let (node, hops) = walk.pending[index];
            let list = self.list(node, &mut reply)?;
            walk.total += list.len() as u64 / 4;
            if hops > 0 {
                walk.pending.extend(numbers(list).map(|it| (it, hops - 1)));
            }
        }
        Some(walk.pending.drain(asked).len() as u64)
    }
}

impl Application for Hops<'_> {
    type Operation = Operation;

    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        let list = |node: u32| {
            let links = self.graph.neighbours(node).iter();
            (
                node.to_le_bytes(),
                links.flat_map(|it| it.to_le_bytes()).collect(),
            )
        };
        prepare(client, self.graph.nodes().map(list))
    }

    fn begin(&self, way: Way, random: &mut Rng, output: &mut Vec<u8>) -> Operation {
        let (node, mut walk) = (random.u32(self.graph.nodes()), Walk::default());
        if self.lookup_share.is_some_and(|share| random.f64() < share) {
            match way {
                Way::Function => call(output, "graph_list_get", &node.to_le_bytes(), 0),
                _ => get(output, &node.to_le_bytes()),
            }
            return Operation::Lookup(node);
        }
        if way.calls_functions() {
            call(output, "graph_khop", &node.to_le_bytes(), self.hops);
        } else {
            walk.pending.push((node, self.hops));
            Self::ask(way, &mut walk, output);
        }
        Operation::Query(node, walk)
    }

    fn resume(
        &self,
        way: Way,
        operation: &mut Operation,
        mut reply: Reply,
        output: &mut Vec<u8>,
    ) -> Option<Step> {
        let (node, walk) = match operation {
            Operation::Lookup(node) => return Step::finish(self.list(*node, &mut reply).is_some()),
            Operation::Query(node, walk) => (*node as usize, walk),
        };
        let records = if way.calls_functions() {
            walk.total = reply.integer()? as u64;
            1 + self.further_reads[node]
        } else {
            self.hear(walk, reply)?
        };
        let is_last = walk.pending.is_empty();
        if !is_last {
            Self::ask(way, walk, output);
        }
        let units = self.lookup_share.map_or(records, |_| is_last.into());
        (!is_last || walk.total == self.answers[node]).then_some(Step { is_last, units })
    }
}
