//! From links to the keys and values that they lead to.

use hither::{Head, Key, Result, Value, db};

/// A link, as it is stored.
pub type Link = [u8; 4];

/// The links that are looked up together. The host overlaps their cache misses.
const BATCH: usize = 32;
/// How much of a long run of links is in the sandbox at a time.
const CHUNK_BYTES: usize = 2048;

/// The nodes whose keys have one prefix.
pub struct Nodes {
    /// The key of the node that was last asked for.
    key: Vec<u8>,
    /// A batch of keys end to end, whose prefixes are written only once.
    batch: Vec<u8>,
}

impl Nodes {
    /// Those with the prefix of this node, and its own id.
    pub fn around(node: &Key) -> Result<(Self, Link)> {
        let (key, batch) = (node.to_vec(), Vec::new());
        let id = *(key.last_chunk()).ok_or("a node's key must end with an id of 4 bytes")?;
        Ok((Self { key, batch }, id))
    }

    /// The key that a link leads to.
    #[inline]
    pub fn key(&mut self, link: Link) -> &[u8] {
        if let Some(id) = self.key.last_chunk_mut() {
            *id = link;
        }
        &self.key
    }

    /// Visits the length and the first `N` bytes of the value that each link leads to.
    #[inline]
    pub fn peek_each<const N: usize>(
        &mut self,
        links: &[Link],
        mut visit: impl FnMut(Option<Head<N>>),
    ) {
        let key_bytes = self.key.len();
        if key_bytes == size_of::<Link>() {
            return db::peek_each(links, visit);
        }
        if self.batch.len() < key_bytes * links.len().min(BATCH) {
            self.batch = self.key.repeat(links.len().min(BATCH));
        }
        for links in links.chunks(BATCH) {
            let keys = &mut self.batch[..key_bytes * links.len()];
            for (key, link) in keys.chunks_exact_mut(key_bytes).zip(links) {
                key[key_bytes - link.len()..].copy_from_slice(link);
            }
            db::peek_each(keys.chunks_exact(key_bytes), &mut visit);
        }
    }
}

/// How many links a value of this length holds.
#[inline]
pub fn count_links(value_bytes: usize) -> Result<u64> {
    match value_bytes % size_of::<Link>() {
        0 => Ok((value_bytes / size_of::<Link>()) as u64),
        _ => Err("a value is not a run of 4-byte ids".into()),
    }
}

/// Visits a run of links, many at a time.
#[inline]
pub fn for_each_run(links: &Value, mut visit: impl FnMut(&[Link])) {
    links.for_each_chunk::<CHUNK_BYTES>(|chunk| visit(chunk.as_chunks().0));
}
