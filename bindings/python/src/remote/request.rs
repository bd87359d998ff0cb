//! One thing to ask of a server, in a form that needs no GIL.

use hither_client::{AsyncClient, Pipeline, Replies, Value, Words};
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::{errors, gil, input};

pub enum Work {
    Connect,
    Command(Words),
    Call {
        name: String,
        keys: Words,
        args: Words,
        is_read_only: bool,
    },
    Batch {
        commands: Pipeline,
        is_atomic: bool,
    },
}

impl Work {
    pub async fn perform(self, client: &AsyncClient) -> hither_client::Result<Value> {
        match self {
            Self::Connect => Ok(Value::Null),
            Self::Command(words) => client.command(words).await,
            Self::Call {
                name,
                keys,
                args,
                is_read_only,
            } => match is_read_only {
                true => client.fcall_ro(&name, keys, args).await,
                false => client.fcall(&name, keys, args).await,
            },
            Self::Batch {
                commands,
                is_atomic,
            } => match is_atomic {
                true => client.transaction(&commands).await.map(as_array),
                false => client.pipeline(&commands).await.map(as_array),
            },
        }
    }
}

fn as_array(replies: Replies) -> Value {
    let replies = replies.into_iter();
    Value::Array(
        (replies.map(|it| it.unwrap_or_else(|error| Value::Error(error.to_string())))).collect(),
    )
}

fn words(iterable: &Bound<'_, PyAny>) -> PyResult<Words> {
    let items = input::items(iterable)?;
    let words = input::each(&items, input::word)?;
    Ok(encode(iterable.py(), &input::slices(&words)))
}

fn encode(py: Python<'_>, words: &[&[u8]]) -> Words {
    gil::copying(py, words.iter().map(|word| word.len()).sum(), || {
        let mut encoded = Words::default();
        words.iter().for_each(|word| encoded.push(word));
        encoded
    })
}

/// A request that can be sent once.
#[pyclass(frozen, module = "hither._native")]
pub struct Request(Mutex<Option<Work>>);

impl Request {
    fn new(work: Work) -> Self {
        Self(Mutex::new(Some(work)))
    }

    pub(super) fn take(&self, py: Python<'_>) -> PyResult<Work> {
        let work = self.0.lock().take();
        work.ok_or_else(|| errors::new(py, "InvalidError", "this request has been sent"))
    }
}

#[pymethods]
impl Request {
    #[staticmethod]
    fn connect() -> Self {
        Self::new(Work::Connect)
    }

    #[staticmethod]
    fn command(words: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self::new(Work::Command(self::words(words)?)))
    }

    /// `name key`, with the key checked as the attached store checks it.
    #[staticmethod]
    fn on_key(name: &str, key: &Bound<'_, PyAny>) -> PyResult<Self> {
        let words = encode(key.py(), &[name.as_bytes(), input::key(key)?]);
        Ok(Self::new(Work::Command(words)))
    }

    #[staticmethod]
    fn put(key: &Bound<'_, PyAny>, data: &Bound<'_, PyAny>, ttl: Option<f64>) -> PyResult<Self> {
        let (py, data) = (key.py(), input::data(data)?);
        let mut words = encode(py, &[b"SET", input::key(key)?, &data]);
        if let Some(ttl) = input::ttl(py, ttl)? {
            words.push(b"PX");
            words.push(ttl.as_millis().to_string().as_bytes());
        }
        Ok(Self::new(Work::Command(words)))
    }

    /// Its reply is 1 once the key exists, or 0 at the timeout.
    #[staticmethod]
    fn wait(key: &Bound<'_, PyAny>, timeout: Option<f64>) -> PyResult<Self> {
        const LONGEST_SECONDS: f64 = 1e9;
        // To the server, 0 means for ever.
        let seconds = match input::timeout(key.py(), timeout)? {
            Some(timeout) if timeout.is_zero() => return Self::on_key("EXISTS", key),
            Some(timeout) => timeout.as_secs_f64().clamp(0.001, LONGEST_SECONDS),
            None => 0.0,
        };
        let seconds = seconds.to_string();
        let words = encode(
            key.py(),
            &[b"WAITKEY", input::key(key)?, seconds.as_bytes()],
        );
        Ok(Self::new(Work::Command(words)))
    }

    #[staticmethod]
    fn call(
        name: String,
        keys: &Bound<'_, PyAny>,
        args: &Bound<'_, PyAny>,
        is_read_only: bool,
    ) -> PyResult<Self> {
        Ok(Self::new(Work::Call {
            name,
            keys: words(keys)?,
            args: words(args)?,
            is_read_only,
        }))
    }

    #[staticmethod]
    fn batch(commands: &Bound<'_, PyAny>, is_atomic: bool) -> PyResult<Self> {
        let commands = commands.try_iter()?.map(|command| words(&command?));
        Ok(Self::new(Work::Batch {
            commands: commands.collect::<PyResult<_>>()?,
            is_atomic,
        }))
    }
}
