//! Splinter's tree traversal: from the root of a binary search tree to a leaf.

use std::cmp::Ordering;

use fastrand::Rng;
use hither_client::Client;
use hither_load::Error;

use super::{NodeKey, RECORD_BYTES, call, key, numbers, padded, prepare};
use crate::{Application, Reply, Step, Way, application::get};

const PREFIX: &[u8; 8] = b"sorting:";
const HEAD_BYTES: usize = 16;
const NONE: u32 = u32::MAX;

/// A complete tree, whose ids and sort keys count its nodes from the left. A search starts at the
/// root of any subtree of the wanted depth, so the data is the same for every depth.
#[derive(Clone, Debug)]
pub struct Tree {
    levels: u32,
    depth: u32,
}

impl Tree {
    /// Searches that each read `depth` nodes, from 1 to all of the tree's `levels`.
    pub fn new(levels: u32, depth: u32) -> Self {
        assert!((1..=levels).contains(&depth) && levels < u32::BITS);
        Self { levels, depth }
    }

    /// The node that is `depth - 1` levels above a leaf.
    fn root_over(&self, leaf: u32) -> NodeKey {
        key(
            PREFIX,
            (leaf >> self.depth << self.depth) | 1 << (self.depth - 1),
        )
    }
}

impl Application for Tree {
    /// The leaf that is wanted.
    type Operation = u32;

    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        let node = |id: u32| {
            let [left, right] = match (1 << id.trailing_zeros()) / 2 {
                0 => [NONE; 2],
                reach => [id - reach, id + reach],
            };
            // The sort key has 8 bytes, and the payload starts with the id.
            let words = [id, 0, left, right, id].map(u32::to_le_bytes);
            (key(PREFIX, id), padded(words.as_flattened(), RECORD_BYTES))
        };
        prepare(client, (1..1 << self.levels).map(node))
    }

    fn begin(&self, way: Way, random: &mut Rng, output: &mut Vec<u8>) -> u32 {
        let leaf = random.u32(..1 << self.levels) | 1;
        match way.calls_functions() {
            true => call(output, "graph_tree_get", &self.root_over(leaf), leaf),
            false => get(output, &self.root_over(leaf)),
        }
        leaf
    }

    fn resume(
        &self,
        way: Way,
        leaf: &mut u32,
        mut reply: Reply,
        output: &mut Vec<u8>,
    ) -> Option<Step> {
        let is_leaf = |payload| numbers(payload).next() == Some(*leaf);
        if way.calls_functions() {
            return Step::finish(is_leaf(reply.bulk()?));
        }
        let (head, payload) = reply.bulk()?.split_at_checked(HEAD_BYTES)?;
        let (sort_key, links) = head.split_first_chunk()?;
        let side = match i64::from(*leaf).cmp(&i64::from_le_bytes(*sort_key)) {
            Ordering::Equal => return Step::finish(is_leaf(payload)),
            Ordering::Less => 0,
            Ordering::Greater => 1,
        };
        get(output, &key(PREFIX, numbers(links).nth(side)?));
        Step::ASKED
    }
}
