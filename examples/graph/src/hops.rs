//! The k-hop query. A node's value is the links to its neighbours, end to end.

use hither::{Head, Key, Result, db};

use crate::nodes::{Link, Nodes, count_links, for_each_run};

/// Returns the node's degree plus, while `hops > 0`, the answer of each neighbour for one hop less.
/// That is the number of walks from the node of 1 to `hops + 1` links.
#[hither::function(read_only)]
fn graph_khop(node: Key, hops: u32) -> Result<u64> {
    let (mut nodes, first) = Nodes::around(&node)?;
    let (mut total_bytes, mut all_lengths) = (0, 0);
    let mut count = |list_bytes: usize| {
        total_bytes += list_bytes as u64;
        all_lengths |= list_bytes;
    };
    // A stack of nodes to visit, unlike recursion, does not limit `hops` to the depth of the stack.
    let mut pending: Vec<(Link, u32)> = Vec::new();
    let mut first = Some((first, hops));
    while let Some((link, hops)) = first.take().or_else(|| pending.pop()) {
        let Some(list) = db::get(nodes.key(link)) else {
            continue;
        };
        count(list.len());
        match hops {
            0 => {}
            // The last hop, which is most of the work, needs only the length of each list.
            1 => for_each_run(&list, |links| {
                nodes.peek_each(links, |list: Option<Head<0>>| {
                    count(list.map_or(0, |list| list.length));
                });
            }),
            _ => for_each_run(&list, |links| {
                pending.extend(links.iter().map(|&link| (link, hops - 1)));
            }),
        }
    }
    // If any length is not a multiple of four, neither is the union of their bits.
    count_links(all_lengths)?;
    Ok(total_bytes / size_of::<Link>() as u64)
}
