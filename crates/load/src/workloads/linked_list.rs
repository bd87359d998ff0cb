//! Shredder's list traversal: each value starts with the next node's key, so no read can be asked for
//! before the last has come back.

use fastrand::Rng;
use hither_client::Client;
use hither_resp::encode_request;

use super::{Workload, store};
use crate::{Error, Reply};

const VALUE_BYTES: usize = 32;

/// Walks from nodes that are chosen evenly, on one ring that visits all nodes in a random order.
#[derive(Clone)]
pub struct LinkedList {
    /// The nodes' ids, in the order of the ring.
    ring: std::sync::Arc<[u32]>,
    reads: u32,
    /// The function's argument, if the server does the walking.
    links: Option<String>,
}

impl LinkedList {
    /// With at least one node. Each walk is one `GET`.
    pub fn new(nodes: u32) -> Self {
        let mut ring = Vec::from_iter(0..nodes.max(1));
        Rng::with_seed(0).shuffle(&mut ring);
        Self {
            ring: ring.into(),
            reads: 1,
            links: None,
        }
    }

    /// Walks of so many nodes, each with a `GET` of its own.
    pub fn by_gets(&self, reads: u32) -> Self {
        Self {
            reads: reads.max(1),
            links: None,
            ..self.clone()
        }
    }

    /// The same walks, each as one call.
    pub fn by_function(&self, reads: u32) -> Self {
        Self {
            links: Some(reads.saturating_sub(1).to_string()),
            ..self.by_gets(reads)
        }
    }

    fn key(&self, position: u64) -> [u8; 4] {
        self.ring[position as usize % self.ring.len()].to_le_bytes()
    }
}

/// A ticket is the position of the node that is due, and above it the reads that are left after that.
const ONE_READ: u64 = 1 << 40;

impl Workload for LinkedList {
    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        client.function_replace(hither_libraries::GRAPH)?;
        let nodes = (0..self.ring.len() as u64).map(|position| {
            let mut value = self.key(position + 1).to_vec();
            value.resize(VALUE_BYTES, b'.');
            (self.key(position), value)
        });
        store(client, nodes)
    }

    fn request(&self, random: &mut Rng, output: &mut Vec<u8>) -> u64 {
        let (start, further) = (
            random.u64(..self.ring.len() as u64),
            u64::from(self.reads - 1),
        );
        let key = &self.key(start)[..];
        match &self.links {
            Some(links) => {
                encode_request(
                    output,
                    &[
                        b"FCALL",
                        &b"graph_list_get"[..],
                        b"1",
                        key,
                        links.as_bytes(),
                    ],
                );
                start + further
            }
            None => {
                encode_request(output, &[b"GET", key]);
                start + further * ONE_READ
            }
        }
    }

    fn accepts(&self, ticket: u64, reply: &Reply) -> bool {
        let next = self.key(ticket % ONE_READ + 1);
        matches!(reply, Reply::Bulk(value) if value.len() == VALUE_BYTES && value.starts_with(&next))
    }

    fn follow_up(&self, ticket: u64, output: &mut Vec<u8>) -> Option<u64> {
        let next = ticket.checked_sub(ONE_READ)? + 1;
        encode_request(output, &[&b"GET"[..], &self.key(next % ONE_READ)]);
        Some(next)
    }
}
