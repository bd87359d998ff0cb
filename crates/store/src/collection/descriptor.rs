//! The value of a record whose collection is a tree.

use hither_arena::Offset;

use super::{Collection, Stock, node::Node, trunk::Trunk};

const WORDS: usize = 6;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Descriptor {
    pub trunk: Trunk,
    /// Counts the records that the tree has had, this one included.
    pub generation: u32,
    pub count: u32,
    pub item_bytes: u64,
    /// The root and the height of the main tree, and of a sorted set's second one.
    pub roots: [(Node, u8); 2],
}

impl Descriptor {
    #[inline]
    pub fn read(bytes: &[u8]) -> Self {
        let words = bytes.as_chunks().0;
        let [trunk, counts, item_bytes, heights, main, second]: [u64; WORDS] =
            std::array::from_fn(|index| words.get(index).map_or(0, |it| u64::from_le_bytes(*it)));
        Self {
            trunk: Trunk(Offset(trunk)),
            generation: (counts >> 32) as u32,
            count: counts as u32,
            item_bytes,
            roots: [
                (Node::unpack(main), heights as u8),
                (Node::unpack(second), (heights >> 8) as u8),
            ],
        }
    }

    #[inline]
    pub fn bytes(self) -> [[u8; 8]; WORDS] {
        let [(main, height), (second, second_height)] = self.roots;
        [
            self.trunk.0.0,
            u64::from(self.generation) << 32 | u64::from(self.count),
            self.item_bytes,
            u64::from(second_height) << 8 | u64::from(height),
            main.pack(),
            second.pack(),
        ]
        .map(u64::to_le_bytes)
    }

    /// Makes an empty collection of the right kind this one.
    #[inline]
    pub(super) fn open(self, collection: &mut Collection) {
        let trees = [&mut collection.main, &mut collection.by_member];
        for (tree, (root, height)) in trees.into_iter().zip(self.roots) {
            (tree.root, tree.height, tree.count) = (root, height, self.count);
        }
        collection.item_bytes = self.item_bytes;
        collection.stock = Some(Stock {
            trunk: self.trunk.0,
            generation: self.generation,
            changes: None,
        });
    }
}
