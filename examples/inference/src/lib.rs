//! Predictions from classifiers that scikit-learn has trained and `export.py` has made into values.
//! `docs/inference.md` describes the functions and the format.

mod model;
mod window;

use hither::{Decode, Key, Keys, Rest, Result, db};

use model::Model;
use window::Window;

/// Returns the label of each sample. Samples are either the further keys, whose values are runs of
/// little-endian doubles, or one sample whose features are the arguments.
#[hither::function(read_only)]
fn inference_predict(model: Key, samples: Keys, features: Rest<Feature>) -> Result<Vec<Vec<u8>>> {
    for_each_sample(&model, samples, features, |model, sample| {
        model.predict(sample).map(Vec::from)
    })
}

/// Returns for each sample the probability of each class, in the order of `inference_classes`.
#[hither::function(read_only)]
fn inference_probabilities(
    model: Key,
    samples: Keys,
    features: Rest<Feature>,
) -> Result<Vec<Vec<f64>>> {
    for_each_sample(&model, samples, features, Model::probabilities)
}

/// Returns the labels of a model's classes.
#[hither::function(read_only)]
fn inference_classes(model: Key) -> Result<Vec<Vec<u8>>> {
    let mut model = open(&model)?;
    let labels = (0..model.classes()).map(|class| Ok(model.label(class)?.to_vec()));
    labels.collect()
}

/// A number in decimal. Unlike the SDK's `f64` it may be `nan`, which to a tree is a missing value.
struct Feature(f64);

impl Decode for Feature {
    fn decode(bytes: &[u8]) -> Result<Self> {
        let number = str::from_utf8(bytes).ok().and_then(|it| it.parse().ok());
        Ok(Self(number.ok_or("a feature is a decimal number")?))
    }
}

fn for_each_sample<Answer>(
    model: &Key,
    stored: Keys,
    Rest(given): Rest<Feature>,
    answer: impl Fn(&mut Model<Window>, &[f64]) -> model::Result<Answer>,
) -> Result<Vec<Answer>> {
    if (stored.len() == 0) == given.is_empty() {
        return Err("give either the keys of samples, or one sample's features".into());
    }
    let mut model = open(model)?;
    let mut sample: Vec<_> = given.into_iter().map(|Feature(number)| number).collect();
    if !sample.is_empty() {
        return Ok(vec![answer(&mut model, &sample)?]);
    }
    let mut bytes = vec![0; model.features() * size_of::<f64>()];
    let mut answers = Vec::with_capacity(stored.len());
    for key in stored {
        read_sample(&key, &mut bytes)?;
        sample.clear();
        sample.extend(model::doubles(&bytes));
        answers.push(answer(&mut model, &sample)?);
    }
    Ok(answers)
}

/// Fills `bytes` exactly.
fn read_sample(key: &Key, bytes: &mut [u8]) -> Result<()> {
    let problem = match db::get_into(key, 0, bytes) {
        Some(length) if length == bytes.len() => return Ok(()),
        Some(length) => format!("has {length} bytes, not {}", bytes.len()),
        None => "does not exist".to_owned(),
    };
    Err(format!("the sample `{}` {problem}", key.escape_ascii()).into())
}

fn open(key: &Key) -> Result<Model<Window>> {
    let absent = || format!("the model `{}` does not exist", key.escape_ascii());
    Ok(Model::open(Window::new(db::get(key).ok_or_else(absent)?))?)
}
