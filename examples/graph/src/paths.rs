//! Lists and search trees, in which each read says what to read next.

use std::cmp::Ordering;

use hither::{Key, Reply, Result, Value, db};

use crate::nodes::{Link, Nodes};

/// The link that leads nowhere.
const NONE: Link = [0xFF; 4];
/// A tree's node starts with its sort key, an `i64`, and the links to its left and right.
const TREE_HEAD_BYTES: usize = 16;

/// A list's node starts with the link to the next. Follows `position` links, and returns the whole
/// value of the node there, or nil if the list ends sooner.
#[hither::function(read_only)]
fn graph_list_get(first: Key, position: u32) -> Result<Option<Value>> {
    let (mut nodes, mut link) = Nodes::around(&first)?;
    for _ in 0..position {
        match db::get_into(nodes.key(link), 0, &mut link) {
            Some(..4) => return Err("a node of the list is shorter than its link".into()),
            Some(_) if link != NONE => {}
            _ => return Ok(None),
        }
    }
    Ok(db::get(nodes.key(link)))
}

/// Finds the node of a binary search tree that has this sort key, and returns what follows its
/// head, or nil.
#[hither::function(read_only)]
fn graph_tree_get(root: Key, wanted: i64) -> Result<Option<impl Reply>> {
    let (mut nodes, mut link) = Nodes::around(&root)?;
    // Each step narrows these, so links that form a cycle end the search at once.
    let (mut least, mut most) = (i64::MIN, i64::MAX);
    while let Some(node) = db::get(nodes.key(link)) {
        let mut head = [0; TREE_HEAD_BYTES];
        if node.read(0, &mut head).len() < TREE_HEAD_BYTES {
            return Err("a node of the tree is shorter than 16 bytes".into());
        }
        let (sort_key, links) = (
            i64::from_le_bytes(head.as_chunks().0[0]),
            head.as_chunks().0,
        );
        if !(least..=most).contains(&sort_key) {
            return Err(format!("the sort key {sort_key} is out of order in the tree").into());
        }
        match wanted.cmp(&sort_key) {
            Ordering::Less => (link, most) = (links[2], sort_key - 1),
            Ordering::Greater => (link, least) = (links[3], sort_key + 1),
            Ordering::Equal => {
                let payload = TREE_HEAD_BYTES..node.len();
                return Ok(Some(node.slice(payload)));
            }
        }
        if link == NONE {
            break;
        }
    }
    Ok(None)
}
