//! Predictions from stored models on stored samples, each checked against scikit-learn's own. A
//! client runs the library's code, compiled natively, on a model that it fetches each time.

use std::{fs, path::Path, process::Command};

use fastrand::Rng;
use hither_client::{AsyncClient, Client, Convert};
use hither_load::{Error, workloads::store};
use hither_resp::encode_request;
use tempfile::TempDir;

use crate::{
    Application, Reply, Step, Way,
    application::{get, get_many},
    model::{Model, Source, doubles},
};

/// The papers' five models: `iris`, `wine`, `logistic`, `tree` and `forest`.
pub struct Models(TempDir);

impl Models {
    /// Has scikit-learn train them, which takes a few seconds.
    pub fn train() -> Result<Self, Error> {
        let failed = |cause: &dyn std::fmt::Display| {
            Error::Invalid(format!("cannot train the models: {cause}"))
        };
        let python = hither_launch::learning_python().map_err(|error| failed(&error))?;
        let script =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/inference/train.py");
        let directory = tempfile::tempdir().map_err(|error| failed(&error))?;
        let mut command = Command::new(python);
        command.arg("-B").args([&script, directory.path()]);
        let output = command.env("OPENBLAS_NUM_THREADS", "1").output();
        match output.map_err(|error| failed(&error))? {
            output if output.status.success() => Ok(Self(directory)),
            output => Err(failed(&String::from_utf8_lossy(&output.stderr))),
        }
    }

    /// Operations that each classify this many samples, chosen evenly, with one model.
    pub fn inference(&self, name: &str, samples_at_once: usize) -> Result<Inference, Error> {
        let read = |ending: &str| {
            let file = fs::read(self.0.path().join(name).with_extension(ending));
            file.map_err(|error| Error::Invalid(format!("no model `{name}`: {error}")))
        };
        let (labels, rows) = (read("labels")?, read("samples")?);
        let labels: Vec<_> = labels.trim_ascii_end().split(|&it| it == b'\n').collect();
        let rows = rows.chunks(rows.len() / labels.len()).zip(labels);
        let samples = rows.enumerate().map(|(index, (features, label))| Sample {
            key: format!("sample:{name}:{index}"),
            features: features.to_vec(),
            label: label.to_vec(),
        });
        Ok(Inference {
            model_key: format!("model:{name}"),
            model: read("model")?,
            samples: samples.collect(),
            samples_at_once,
        })
    }
}

/// One model and its data set.
pub struct Inference {
    model_key: String,
    model: Vec<u8>,
    samples: Vec<Sample>,
    samples_at_once: usize,
}

struct Sample {
    key: String,
    features: Vec<u8>,
    label: Vec<u8>,
}

/// The first of some neighbouring samples, and what single `GET`s have brought so far.
pub struct Operation(usize, Vec<Vec<u8>>);

impl Inference {
    /// The size of the stored model.
    pub fn model_bytes(&self) -> usize {
        self.model.len()
    }

    fn choose(&self, random: &mut Rng) -> usize {
        random.usize(..=self.samples.len() - self.samples_at_once)
    }

    fn chosen(&self, first: usize) -> &[Sample] {
        &self.samples[first..][..self.samples_at_once]
    }

    /// The model's key, and then the samples'.
    fn keys(&self, first: usize) -> impl Iterator<Item = &str> {
        let samples = self.chosen(first).iter().map(|it| it.key.as_str());
        [self.model_key.as_str()].into_iter().chain(samples)
    }

    /// Predicts here, from the values of those keys.
    fn predict<'a>(
        &self,
        first: usize,
        mut value: impl FnMut() -> Option<&'a [u8]>,
    ) -> Option<Step> {
        let mut model = Model::open(value()?).ok()?;
        Step::finish(self.chosen(first).iter().all(|sample| {
            let features: Vec<_> = doubles(value().unwrap_or_default()).collect();
            model.predict(&features) == Ok(&sample.label)
        }))
    }

    /// One call, and whether its answer is right.
    pub(crate) async fn call(&self, client: &AsyncClient, random: &mut Rng) -> Result<bool, Error> {
        let first = self.choose(random);
        let reply = client.fcall_ro("inference_predict", Vec::from_iter(self.keys(first)), ());
        let labels: Vec<Vec<u8>> = reply.await?.convert()?;
        Ok(labels
            .iter()
            .eq(self.chosen(first).iter().map(|it| &it.label)))
    }
}

impl Application for Inference {
    type Operation = Operation;

    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        client.function_replace(hither_libraries::INFERENCE)?;
        let samples = self.samples.iter().map(|it| (&it.key, it.features.clone()));
        store(
            client,
            samples.chain([(&self.model_key, self.model.clone())]),
        )
    }

    fn begin(&self, way: Way, random: &mut Rng, output: &mut Vec<u8>) -> Operation {
        let first = self.choose(random);
        match way {
            Way::Client => get_many(output, &Vec::from_iter(self.keys(first))),
            Way::SingleGets => get(output, self.model_key.as_bytes()),
            Way::Function | Way::Combined => {
                let mut digits = itoa::Buffer::new();
                let head = [
                    "FCALL_RO",
                    "inference_predict",
                    digits.format(1 + self.samples_at_once),
                ];
                let keys = self.keys(first);
                encode_request(output, &Vec::from_iter(head.into_iter().chain(keys)));
            }
        }
        Operation(first, Vec::new())
    }

    fn resume(
        &self,
        way: Way,
        Operation(first, values): &mut Operation,
        mut reply: Reply,
        output: &mut Vec<u8>,
    ) -> Option<Step> {
        match way {
            Way::Client => reply
                .array()
                .and_then(|_| self.predict(*first, || reply.bulk())),
            Way::SingleGets => {
                values.push(reply.bulk()?.to_vec());
                if let Some(key) = self.keys(*first).nth(values.len()) {
                    get(output, key.as_bytes());
                    return Step::ASKED;
                }
                let mut values = values.iter().map(Vec::as_slice);
                self.predict(*first, || values.next())
            }
            Way::Function | Way::Combined => {
                let labels = (0..reply.array()?).map(|_| reply.bulk());
                Step::finish(labels.eq(self.chosen(*first).iter().map(|it| Some(&it.label[..]))))
            }
        }
    }
}

impl Source for &[u8] {
    #[inline]
    fn bytes(&mut self, offset: usize, length: usize) -> Option<&[u8]> {
        self.get(offset..)?.get(..length)
    }
}
