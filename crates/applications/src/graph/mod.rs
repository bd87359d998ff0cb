//! The queries of the `graph` library.

mod aggregation;
mod hops;
mod list;
mod projection;
mod tree;

pub use aggregation::Aggregation;
use hither_client::Client;
use hither_load::{Error, workloads::store};
use hither_resp::encode_request;
pub use hops::Hops;
pub use list::List;
pub use projection::Projection;
pub use tree::Tree;

/// The size of a record, as in Splinter's and ASFP's experiments.
const RECORD_BYTES: usize = 100;

/// A node's key: a prefix and its id.
type NodeKey = [u8; 12];

#[inline]
fn key(prefix: &[u8; 8], id: u32) -> NodeKey {
    let mut key = [0; 12];
    key[..8].copy_from_slice(prefix);
    key[8..].copy_from_slice(&id.to_le_bytes());
    key
}

/// A value of `length` bytes that starts with `head`.
fn padded(head: &[u8], length: usize) -> Vec<u8> {
    let mut value = head.to_vec();
    value.resize(length, b'.');
    value
}

/// Loads the library, and stores records.
fn prepare<const KEY_BYTES: usize>(
    client: &mut Client,
    records: impl Iterator<Item = ([u8; KEY_BYTES], Vec<u8>)>,
) -> Result<(), Error> {
    client.function_replace(hither_libraries::GRAPH)?;
    store(client, records)
}

/// Appends a call with one key and one number, which every function of the library takes.
#[inline]
fn call(output: &mut Vec<u8>, function: &str, key: &[u8], number: impl itoa::Integer) {
    let mut digits = itoa::Buffer::new();
    let (function, number) = (function.as_bytes(), digits.format(number).as_bytes());
    encode_request(output, &[b"FCALL_RO", function, b"1", key, number]);
}

/// The little-endian `u32`s of a value.
#[inline]
fn numbers(value: &[u8]) -> impl Iterator<Item = u32> {
    let words = value.as_chunks().0.iter();
    words.map(|&word| u32::from_le_bytes(word))
}
