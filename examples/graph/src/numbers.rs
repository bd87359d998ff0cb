//! Queries on records that are runs of little-endian `u32`s.

use std::hint::black_box;

use hither::{Key, Result, db};

use crate::nodes::{Nodes, count_links, for_each_run};

/// Returns the number at `index` of a value, by default the first, or nil if there is none.
#[hither::function(read_only)]
fn graph_project(key: Key, index: Option<u32>) -> Option<u32> {
    let mut number = [0; 4];
    let offset = (index.unwrap_or(0) as usize).checked_mul(number.len())?;
    let length = db::get_into(&key, offset, &mut number)?;
    (length.saturating_sub(offset) >= number.len()).then(|| u32::from_le_bytes(number))
}

/// The node's value is a run of links to records. Returns the sum of their first numbers, to the
/// given power, modulo 2^64 and as a signed number. A record that does not exist adds nothing.
#[hither::function(read_only)]
fn graph_aggregate(node: Key, power: Option<u32>) -> Result<i64> {
    let (mut nodes, _) = Nodes::around(&node)?;
    let (mut sum, mut is_short) = (0, false);
    if let Some(list) = db::get(&node) {
        count_links(list.len())?;
        for_each_run(&list, |links| {
            nodes.peek_each(links, |record| match record.map(|head| head.bytes()) {
                Some(Some(number)) => sum += u64::from(u32::from_le_bytes(number)),
                Some(None) => is_short = true,
                None => {}
            });
        });
    }
    if is_short {
        return Err("a record is shorter than 4 bytes".into());
    }
    // As in Splinter, the power is the amount of computing: one multiplication after another, which
    // the compiler must not merge.
    let multiply = |product: u64, _| product.wrapping_mul(black_box(sum));
    Ok((0..power.unwrap_or(1)).fold(1, multiply) as i64)
}
