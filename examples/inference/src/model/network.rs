//! Fully connected layers. A layer is its number of units, and then for each unit its bias and its
//! weights.

use super::{DAMAGED, Model, Result, Source, WIDEST, check_features, doubles, word};

/// What the hidden layers do to their sums.
#[derive(Clone, Copy)]
pub enum Activation {
    Identity,
    Logistic,
    Tanh,
    Relu,
}

impl Activation {
    pub fn from_code(code: u8) -> Option<Self> {
        let all = [Self::Identity, Self::Logistic, Self::Tanh, Self::Relu];
        all.get(usize::from(code)).copied()
    }

    fn apply(self, sum: f64) -> f64 {
        match self {
            Self::Identity => sum,
            Self::Logistic => 1.0 / (1.0 + (-sum).exp()),
            Self::Tanh => sum.tanh(),
            Self::Relu if sum < 0.0 => 0.0,
            Self::Relu => sum,
        }
    }
}

impl<Bytes: Source> Model<Bytes> {
    /// Leaves the last layer's sums in `output`.
    pub(super) fn run_layers(&mut self, mut offset: usize, activation: Activation) -> Result<()> {
        check_features(&self.input, f64::is_finite, "not a finite number")?;
        for layer in 0..self.parts {
            if layer > 0 {
                let activated = self.output.iter().map(|&sum| activation.apply(sum));
                self.input.clear();
                self.input.extend(activated);
            }
            offset = self.run_layer(offset).ok_or(DAMAGED)?;
        }
        // Of two classes only the second has a unit. Against a zero, softmax is the logistic function.
        if self.classes == 2 && self.output.len() == 1 {
            self.output.insert(0, 0.0);
        }
        if self.output.len() != self.classes {
            return Err(DAMAGED.into());
        }
        match self.output.iter().all(|sum| sum.is_finite()) {
            true => Ok(()),
            false => Err("the features are so large that the model's sums overflow".into()),
        }
    }

    /// Returns where the next layer starts.
    fn run_layer(&mut self, mut offset: usize) -> Option<usize> {
        let units = word(self.source.bytes(offset, 4)?, 0);
        if !(1..=WIDEST).contains(&units) {
            return None;
        }
        offset += 4;
        let unit_bytes = (1 + self.input.len()) * size_of::<f64>();
        self.output.clear();
        for _ in 0..units {
            let (bias, weights) = self.source.bytes(offset, unit_bytes)?.split_first_chunk()?;
            let sum = dot(weights, &self.input) + f64::from_le_bytes(*bias);
            self.output.push(sum);
            offset += unit_bytes;
        }
        Some(offset)
    }
}

/// Four sums side by side, which the compiler keeps in vectors.
#[inline]
fn dot(weights: &[u8], inputs: &[f64]) -> f64 {
    const LANES: usize = 4;
    let (weight_groups, last_weights) = weights.as_chunks::<{ LANES * size_of::<f64>() }>();
    let (input_groups, last_inputs) = inputs.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (weights, inputs) in weight_groups.iter().zip(input_groups) {
        for ((sum, weight), input) in sums.iter_mut().zip(doubles(weights)).zip(inputs) {
            *sum += weight * input;
        }
    }
    let products = doubles(last_weights).zip(last_inputs);
    products.fold(sums.iter().sum(), |sum, (weight, input)| {
        sum + weight * input
    })
}

/// Probabilities from sums.
pub fn softmax(sums: &[f64]) -> Vec<f64> {
    let greatest = sums.iter().copied().fold(f64::MIN, f64::max);
    let mut weights: Vec<_> = sums.iter().map(|sum| (sum - greatest).exp()).collect();
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
    weights
}
