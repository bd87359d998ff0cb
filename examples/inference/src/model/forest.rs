//! Decision trees, end to end. A tree is the offset of its end, and then its nodes, each before its
//! left subtree and that before its right.
//!
//! A branch is a feature's index, the offset of its right child and a threshold. A leaf is [`LEAF`],
//! and then the probability of each class.

use super::{DAMAGED, Model, Result, Source, check_features, doubles, word};

const LEAF: usize = u32::MAX as usize;
/// The bit of a feature's index which says that a missing value goes to the left.
const MISSING_GOES_LEFT: usize = 1 << 31;
const BRANCH_BYTES: usize = 16;

impl<Bytes: Source> Model<Bytes> {
    /// Leaves the mean of the trees' probabilities in `output`.
    pub(super) fn run_trees(&mut self, mut offset: usize) -> Result<()> {
        // scikit-learn's trees see their input as `f32`, which decides on which side of a threshold
        // a near number falls.
        for feature in &mut self.input {
            *feature = f64::from(*feature as f32);
        }
        let problem = "too large for a tree, which takes 32-bit floats";
        check_features(&self.input, |feature| !feature.is_infinite(), problem)?;
        self.output.clear();
        self.output.resize(self.classes, 0.0);
        for _ in 0..self.parts {
            offset = self.run_tree(offset).ok_or(DAMAGED)?;
        }
        let trees = self.parts as f64;
        self.output.iter_mut().for_each(|sum| *sum /= trees);
        Ok(())
    }

    /// Adds one leaf to `output`, and returns where the next tree starts. Every step leads forward,
    /// so no model can make this loop.
    #[inline]
    fn run_tree(&mut self, start: usize) -> Option<usize> {
        let end = word(self.source.bytes(start, 4)?, 0);
        let mut offset = start + 4;
        loop {
            // A leaf may be shorter than this, but the labels follow the last one.
            let node = self.source.bytes(offset, BRANCH_BYTES)?;
            let (index, right) = (word(node, 0), word(node, 4));
            if index == LEAF {
                break;
            }
            let feature = *self.input.get(index & !MISSING_GOES_LEFT)?;
            let goes_left = match feature.is_nan() {
                true => index & MISSING_GOES_LEFT != 0,
                false => feature <= f64::from_le_bytes(node.as_chunks().0[1]),
            };
            offset = match goes_left {
                true => offset + BRANCH_BYTES,
                false => (right > offset).then_some(right)?,
            };
        }
        let leaf = (self.source).bytes(offset + 4, self.classes * size_of::<f64>())?;
        for (sum, probability) in self.output.iter_mut().zip(doubles(leaf)) {
            *sum += probability;
        }
        (end > offset).then_some(end)
    }
}
