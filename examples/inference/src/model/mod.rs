//! The format of models, and the arithmetic of their predictions, which follows scikit-learn's.
//!
//! This module knows neither the sandbox nor the store, so a client can run the same code on bytes
//! that it has fetched. Nothing in a model is trusted.

mod forest;
mod network;

use network::Activation;

const MAGIC: &[u8; 4] = b"HIM1";
const HEADER_BYTES: usize = 24;
/// The most features, classes, or units of a layer. It bounds the memory of a prediction.
const WIDEST: usize = 1 << 18;
const DAMAGED: &str = "the model is damaged";

/// Why there is no prediction.
pub type Result<T> = std::result::Result<T, String>;

/// Where a model's bytes are.
pub trait Source {
    /// These bytes, unless the model ends sooner.
    fn bytes(&mut self, offset: usize, length: usize) -> Option<&[u8]>;
}

enum Kind {
    /// Logistic regression is a network of one layer.
    Network(Activation),
    /// A decision tree is a forest of one tree.
    Forest,
}

/// A classifier.
pub struct Model<Bytes> {
    source: Bytes,
    kind: Kind,
    is_scaled: bool,
    features: usize,
    classes: usize,
    /// Layers or trees.
    parts: usize,
    labels_offset: usize,
    /// The input of a step, and its output. They serve one sample after another.
    input: Vec<f64>,
    output: Vec<f64>,
}

impl<Bytes: Source> Model<Bytes> {
    /// Reads the header.
    pub fn open(mut source: Bytes) -> Result<Self> {
        let header = source.bytes(0, HEADER_BYTES);
        let header = header.filter(|header| header.starts_with(MAGIC));
        let header = header.ok_or("the value is not a model from this library's exporter")?;
        let [features, classes, parts, labels_offset] = [8, 12, 16, 20].map(|at| word(header, at));
        let (kind, is_scaled) = match header[4..8] {
            [1, activation, scaled @ (0 | 1), 0] => {
                let activation = Activation::from_code(activation).ok_or(DAMAGED)?;
                (Kind::Network(activation), scaled == 1)
            }
            [2, 0, scaled @ (0 | 1), 0] => (Kind::Forest, scaled == 1),
            _ => return Err("the model is of a kind that this library does not know".into()),
        };
        if !(1..=WIDEST).contains(&features) || !(1..=WIDEST).contains(&classes) || parts == 0 {
            return Err(DAMAGED.into());
        }
        Ok(Self {
            source,
            kind,
            is_scaled,
            features,
            classes,
            parts,
            labels_offset,
            input: Vec::new(),
            output: Vec::new(),
        })
    }

    /// How many numbers a sample has.
    pub fn features(&self) -> usize {
        self.features
    }

    /// How many classes there are.
    pub fn classes(&self) -> usize {
        self.classes
    }

    /// The label of a class.
    pub fn label(&mut self, class: usize) -> Result<&[u8]> {
        let offset = self.labels_offset.saturating_add(class * 4);
        let bounds = self.source.bytes(offset, 8).ok_or(DAMAGED)?;
        let (start, end) = (word(bounds, 0), word(bounds, 4));
        let length = end.checked_sub(start).ok_or(DAMAGED)?;
        Ok(self.source.bytes(start, length).ok_or(DAMAGED)?)
    }

    /// The label of the likeliest class, or of the first among equals.
    pub fn predict(&mut self, sample: &[f64]) -> Result<&[u8]> {
        self.score(sample)?;
        let scores = &self.output;
        let better = |best: usize, class: usize| match scores[class] > scores[best] {
            true => class,
            false => best,
        };
        self.label((1..scores.len()).fold(0, better))
    }

    /// The probability of each class.
    pub fn probabilities(&mut self, sample: &[f64]) -> Result<Vec<f64>> {
        self.score(sample)?;
        Ok(match self.kind {
            Kind::Network(_) => network::softmax(&self.output),
            Kind::Forest => self.output.clone(),
        })
    }

    /// Leaves a score for each class in `output`.
    fn score(&mut self, sample: &[f64]) -> Result<()> {
        if sample.len() != self.features {
            let (given, wanted) = (sample.len(), self.features);
            return Err(format!("the sample has {given} features, not {wanted}"));
        }
        self.input.clear();
        self.input.extend_from_slice(sample);
        let mut body = HEADER_BYTES;
        if self.is_scaled {
            let length = self.features * 2 * size_of::<f64>();
            let scaler = self.source.bytes(body, length).ok_or(DAMAGED)?;
            let (means, scales) = scaler.split_at(length / 2);
            let steps = doubles(means).zip(doubles(scales));
            for (feature, (mean, scale)) in self.input.iter_mut().zip(steps) {
                *feature = (*feature - mean) / scale;
            }
            body += length;
        }
        match self.kind {
            Kind::Network(activation) => self.run_layers(body, activation),
            Kind::Forest => self.run_trees(body),
        }
    }
}

/// Reads a run of little-endian doubles.
#[inline]
pub fn doubles(bytes: &[u8]) -> impl Iterator<Item = f64> {
    let words = bytes.as_chunks().0.iter();
    words.map(|&word| f64::from_le_bytes(word))
}

/// The little-endian `u32` at this offset.
#[inline]
fn word(bytes: &[u8], offset: usize) -> usize {
    u32::from_le_bytes(bytes[offset..][..4].as_chunks().0[0]) as usize
}

/// Fails, naming the first feature that is not acceptable.
fn check_features(sample: &[f64], is_fine: impl Fn(f64) -> bool, problem: &str) -> Result<()> {
    match sample.iter().position(|&feature| !is_fine(feature)) {
        Some(index) => Err(format!("feature {} is {problem}", index + 1)),
        None => Ok(()),
    }
}
