//! A Python function as a transaction.

use std::{
    ptr::NonNull,
    thread::{self, ThreadId},
};

use hither_local::Store;
use parking_lot::Mutex;
use pyo3::{exceptions::PyException, prelude::*, types::PyTuple};

use crate::{errors, gil, input, output};

/// The attempt under way, which is borrowed from further up its thread's stack.
struct Attempt(NonNull<hither_local::Transaction<'static>>);

// SAFETY: it is followed only on the thread that made it, as `Transaction::step` checks.
unsafe impl Send for Attempt {}

/// One attempt at a transaction. It reads one snapshot, with its own writes on top.
#[pyclass(frozen, module = "hither")]
pub struct Transaction {
    /// Taken out during a step, and for good when the function has returned.
    attempt: Mutex<Option<Attempt>>,
    thread: ThreadId,
}

enum Failure {
    Store(hither_local::Error),
    Raised(PyErr),
}

impl From<hither_local::Error> for Failure {
    fn from(error: hither_local::Error) -> Self {
        Self::Store(error)
    }
}

/// Takes the attempt back on every way out of its closure.
struct Lent<'py>(Bound<'py, Transaction>);

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        self.0.get().attempt.lock().take();
    }
}

impl Transaction {
    pub(super) fn run<'py>(store: &Store, body: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, mut interruption) = (body.py(), None::<PyErr>);
        let outcome = store.transaction(|attempt| {
            // An attempt that met a conflict is run again whatever it raised, but Ctrl-C must count.
            if let Some(error) = interruption.take() {
                return Err(Failure::Raised(error));
            }
            let transaction = Self {
                attempt: Mutex::new(Some(Attempt(NonNull::from(attempt).cast()))),
                thread: thread::current().id(),
            };
            let lent = Lent(Bound::new(py, transaction).map_err(Failure::Raised)?);
            body.call1((&lent.0,)).map_err(|error| {
                if !error.is_instance_of::<PyException>(py) {
                    interruption = Some(error.clone_ref(py));
                }
                Failure::Raised(error)
            })
        });
        outcome.map_err(|failure| match failure {
            Failure::Raised(error) => error,
            Failure::Store(error) => interruption.unwrap_or_else(|| errors::local(py, error)),
        })
    }

    /// Runs `work`, which copies `bytes` and calls no Python code.
    fn step<T: Send>(
        &self,
        py: Python<'_>,
        bytes: usize,
        work: impl FnOnce(&mut hither_local::Transaction<'_>) -> hither_local::Result<T> + Send,
    ) -> PyResult<T> {
        let is_own = thread::current().id() == self.thread;
        let attempt = self.attempt.lock().take_if(|_| is_own);
        let Some(mut attempt) = attempt else {
            let message = "a transaction can be used only inside its function, and by its thread";
            return Err(errors::new(py, "ClosedError", message));
        };
        let borrowed = &mut attempt;
        let result = gil::copying(py, bytes, move || {
            // SAFETY: `Lent` has not taken it back, and cannot while its own thread is in here. It
            // has been taken out of the mutex, so this is the only reference.
            work(unsafe { { borrowed }.0.as_mut() })
        });
        *self.attempt.lock() = Some(attempt);
        result.map_err(|error| errors::local(py, error))
    }
}

#[pymethods]
impl Transaction {
    /// A copy of the value of `key`, or `None`.
    fn get<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (py, key) = (key.py(), input::key(key)?);
        let value = self.step(py, 0, |attempt| attempt.get(key))?;
        value.map(|value| output::bytes(py, &value)).transpose()
    }

    /// Sets `key` to a copy of `data`, for `ttl` seconds if that is given.
    #[pyo3(signature = (key, data, ttl=None))]
    fn put(
        &self,
        key: &Bound<'_, PyAny>,
        data: &Bound<'_, PyAny>,
        ttl: Option<f64>,
    ) -> PyResult<()> {
        let (py, key, data) = (key.py(), input::key(key)?, input::data(data)?);
        let (data, ttl) = (&*data, input::ttl(py, ttl)?);
        self.step(py, data.len(), |attempt| match ttl {
            Some(ttl) => attempt.put_expiring(key, data, ttl),
            None => attempt.put(key, data),
        })
    }

    /// Removes `key`, and returns whether it existed.
    fn delete(&self, key: &Bound<'_, PyAny>) -> PyResult<bool> {
        let (py, key) = (key.py(), input::key(key)?);
        self.step(py, 0, |attempt| attempt.delete(key))
    }

    /// Runs any data command. One that fails takes back only its own writes.
    #[pyo3(signature = (*words))]
    fn command<'py>(&self, words: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        let (py, items) = (words.py(), input::items(words)?);
        let words = input::each(&items, input::word)?;
        let words = input::slices(&words);
        let bytes = words.iter().map(|word| word.len()).sum();
        output::reply(py, &self.step(py, bytes, |attempt| attempt.command(words))?)
    }
}
