//! `khop` of `basics`, from nodes that are chosen evenly.

use fastrand::Rng;
use hither_client::Client;
use hither_resp::encode_request;

use super::{Library, Workload, store};
use crate::{Error, Reply, graph::Graph};

/// Calls on a graph, checked against answers that are worked out here.
pub struct Khop {
    graph: Graph,
    hops: String,
    answers: Vec<u64>,
}

impl Khop {
    /// Calls with `k` = `hops`.
    pub fn new(graph: Graph, hops: u32) -> Self {
        Self {
            hops: hops.to_string(),
            answers: graph.khop(hops),
            graph,
        }
    }

    /// The graph.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }
}

impl Workload for Khop {
    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        Library::BASICS.load(client)?;
        let records = self.graph.nodes().map(|node| {
            let neighbours = self.graph.neighbours(node).iter();
            (
                node.to_le_bytes(),
                neighbours.flat_map(|it| it.to_le_bytes()).collect(),
            )
        });
        store(client, records)
    }

    fn request(&self, random: &mut Rng, output: &mut Vec<u8>) -> u64 {
        let (node, mut digits) = (random.u32(self.graph.nodes()), itoa::Buffer::new());
        encode_request(
            output,
            &["FCALL", "khop", "0", digits.format(node), &self.hops],
        );
        self.answers[node as usize]
    }

    fn accepts(&self, answer: u64, reply: &Reply) -> bool {
        *reply == Reply::Integer(answer as i64)
    }
}
