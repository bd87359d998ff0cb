//! Undirected graphs for the k-hop query: read from an edge list, or generated.

mod edge_list;

use std::{fmt, ops::Range, path::Path};

use fastrand::Rng;

use crate::Error;
use edge_list::EdgeListError;

/// A graph of at least one edge. Its nodes are numbered from 0, in the order of their ids.
#[derive(Debug, PartialEq, Eq)]
pub struct Graph {
    ids: Vec<u128>,
    neighbours: Vec<Vec<u32>>,
}

impl Graph {
    /// Reads an edge list, or without one generates a graph about the size of SNAP's ego-Facebook.
    ///
    /// An edge counts once however often and whichever way round it is listed, and an edge from a node
    /// to itself does not count.
    pub fn read_or_generate(edge_list: Option<&Path>) -> Result<Self, Error> {
        let Some(path) = edge_list else {
            return Ok(Self::generate(4000, 22));
        };
        let bytes = std::fs::read(path).map_err(EdgeListError::from);
        match bytes.and_then(|bytes| edge_list::parse(&bytes)) {
            Ok(edges) => Ok(Self::from_edges(&edges)),
            Err(cause) => Err(Error::Invalid(format!("{}: {cause}", path.display()))),
        }
    }

    /// A graph with a few very popular nodes, the same each time: each new node befriends up to
    /// `edges_per_node` earlier ones, chosen in proportion to the friends that they have.
    fn generate(nodes: u32, edges_per_node: usize) -> Self {
        let (mut random, mut edges) = (Rng::with_seed(1), vec![[0, 1]]);
        for node in 2..nodes {
            let earlier = edges.len();
            for _ in 0..edges_per_node.min(node as usize) {
                edges.push([
                    node.into(),
                    edges[random.usize(..earlier)][random.usize(..2)],
                ]);
            }
        }
        Self::from_edges(&edges)
    }

    fn from_edges(edges: &[[u128; 2]]) -> Self {
        let mut ids = edges.as_flattened().to_vec();
        ids.sort_unstable();
        ids.dedup();
        ids.shrink_to_fit();
        let mut neighbours = vec![Vec::new(); ids.len()];
        for edge in edges.iter().filter(|[from, to]| from != to) {
            let [from, to] = edge.map(|id| ids.partition_point(|&other| other < id));
            neighbours[from].push(to as u32);
            neighbours[to].push(from as u32);
        }
        for list in &mut neighbours {
            list.sort_unstable();
            list.dedup();
        }
        Self { ids, neighbours }
    }

    /// The numbers of its nodes.
    pub fn nodes(&self) -> Range<u32> {
        0..self.ids.len() as u32
    }

    /// The id that the edge list gave this node.
    pub fn id(&self, node: u32) -> u128 {
        self.ids[node as usize]
    }

    /// The nodes that share an edge with this one.
    pub fn neighbours(&self, node: u32) -> &[u32] {
        &self.neighbours[node as usize]
    }

    /// For each node, what the function `khop` returns: its degree, plus each neighbour's answer for
    /// one hop less. It is also one less than the number of reads that one more hop takes.
    pub fn khop(&self, hops: u32) -> Vec<u64> {
        (0..=hops).fold(vec![0; self.ids.len()], |nearer: Vec<u64>, _| {
            let answer = |list: &Vec<u32>| {
                let beyond = list.iter().map(|&neighbour| nearer[neighbour as usize]);
                beyond.fold(list.len() as u64, u64::saturating_add)
            };
            self.neighbours.iter().map(answer).collect()
        })
    }
}

impl fmt::Display for Graph {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let edges = self.neighbours.iter().map(Vec::len).sum::<usize>() / 2;
        write!(formatter, "{} nodes and {edges} edges", self.ids.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_repeats_and_loops_leave_the_same_answers() {
        let graph = Graph::from_edges(&[[70, 5], [5, 70], [5, 9], [9, 9], [9, 70], [1 << 70, 70]]);
        assert_eq!(graph.to_string(), "4 nodes and 4 edges");
        assert_eq!((graph.id(2), graph.neighbours(2)), (70, &[0, 1, 3][..]));
        assert_eq!(graph.khop(0), [2, 2, 3, 1]);
        assert_eq!(graph.khop(1), [7, 7, 8, 4]);
        assert_eq!(graph.khop(2), [17, 17, 21, 9]);
    }
}
