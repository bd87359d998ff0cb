//! Four ways to the same answer. A node's key is its number in 4 bytes, and its value is its
//! neighbours' keys end to end.

use anyhow::{Context, Result};
use hither_client::{Client, Pipeline};
use hither_local::Store;

/// One round trip for each node that is visited.
pub fn one_at_a_time(client: &mut Client, node: u32, hops: u32) -> Result<u64> {
    let list = client.get(node.to_le_bytes())?.unwrap_or_default();
    let mut total = list.len() as u64 / 4;
    if hops > 0 {
        for &neighbour in list.as_chunks().0 {
            total += one_at_a_time(client, u32::from_le_bytes(neighbour), hops - 1)?;
        }
    }
    Ok(total)
}

/// One round trip for each hop. Every list still crosses the network.
pub fn pipelined(client: &mut Client, node: u32, hops: u32) -> Result<u64> {
    let (mut keys, mut total) = (node.to_le_bytes().to_vec(), 0);
    for _ in 0..=hops {
        let reads: Pipeline = keys.chunks(4).map(|key| ("GET", key)).collect();
        keys.clear();
        for list in client.pipeline(&reads)? {
            keys.extend_from_slice(list?.as_bytes().unwrap_or_default());
        }
        total += keys.len() as u64 / 4;
    }
    Ok(total)
}

/// One round trip in all, and only the answer comes back.
pub fn as_function(client: &mut Client, node: u32, hops: u32) -> Result<u64> {
    let answer = client.fcall("khop", (), (node, hops))?.as_integer();
    Ok(answer.context("khop did not return a number")?.try_into()?)
}

/// No round trip and no copy: each list is read where it lies.
pub fn attached(store: &Store, node: u32, hops: u32) -> Result<u64> {
    let Some(list) = store.view(node.to_le_bytes())? else {
        return Ok(0);
    };
    let mut total = list.len() as u64 / 4;
    if hops > 0 {
        for &neighbour in list.as_chunks().0 {
            total += attached(store, u32::from_le_bytes(neighbour), hops - 1)?;
        }
    }
    Ok(total)
}
