//! The methods of `hither.Store` that Python calls with no wrapper in between.

use std::{path::PathBuf, time::Instant};

use hither_commands::{Flags, Route};
use hither_local::{Error, Store, Value, View};
use hither_resp::OwnedArgs;
use pyo3::{
    prelude::*,
    types::{PyMemoryView, PyTuple},
};

use super::{
    Buffer, Transaction,
    attachment::{Address, Attachment},
    view,
};
use crate::{errors, gil, input, output};

type Object<'py> = Bound<'py, PyAny>;
type Memory<'py> = Bound<'py, PyMemoryView>;

/// The base class of `hither.Store`.
#[pyclass(frozen, subclass, module = "hither._native")]
pub struct Handle(Attachment);

impl Handle {
    #[inline]
    fn with<T>(
        &self,
        py: Python<'_>,
        operation: impl FnOnce(&Store) -> hither_local::Result<T>,
    ) -> PyResult<T> {
        operation(&self.0.store(py)?).map_err(|error| errors::local(py, error))
    }

    fn await_view(&self, name: &Object<'_>, timeout: Option<f64>) -> PyResult<View> {
        let (py, key) = (name.py(), input::key(name)?);
        let limit = input::timeout(py, timeout)?;
        if let Some(view) = self.with(py, |store| store.view(key))? {
            return Ok(view);
        }
        let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        loop {
            let left = deadline.map(|it| it.saturating_duration_since(Instant::now()));
            let slice = left
                .unwrap_or(gil::SIGNAL_INTERVAL)
                .min(gil::SIGNAL_INTERVAL);
            // Taken anew each time, so that closing the handle ends the wait.
            let store = self.0.store(py)?;
            match gil::release(py, || store.wait(key, Some(slice))) {
                Err(Error::TimedOut) if left == Some(slice) => {
                    let (name, limit) = (name.repr()?, timeout.unwrap_or_default());
                    let message = format!("the key {name} did not appear within {limit} s");
                    return Err(errors::new(py, "TimedOutError", message));
                }
                Err(Error::TimedOut) => py.check_signals()?,
                outcome => return outcome.map_err(|error| errors::local(py, error)),
            }
        }
    }
}

#[pymethods]
impl Handle {
    #[new]
    fn new(
        py: Python<'_>,
        socket: PathBuf,
        login: Option<(String, String)>,
        db: i64,
        is_unpickled: bool,
    ) -> PyResult<Self> {
        let address = Address {
            socket,
            login,
            keyspace: db.try_into().unwrap_or(usize::MAX),
        };
        Attachment::new(py, address, is_unpickled).map(Self)
    }

    /// Sets `key` to a copy of `data`, for `ttl` seconds if that is given.
    #[pyo3(signature = (key, data, ttl=None))]
    fn put(&self, key: &Object<'_>, data: &Object<'_>, ttl: Option<f64>) -> PyResult<()> {
        let (py, key, data) = (key.py(), input::key(key)?, input::data(data)?);
        let (data, ttl) = (&*data, input::ttl(py, ttl)?);
        self.with(py, |store| {
            gil::copying(py, data.len(), || match ttl {
                Some(ttl) => store.put_expiring(key, data, ttl),
                None => store.put(key, data),
            })
        })
    }

    /// A copy of the value of `key`, or `None`.
    fn get<'py>(&self, key: &Object<'py>) -> PyResult<Option<Object<'py>>> {
        let (py, key) = (key.py(), input::key(key)?);
        // Making `bytes` runs no Python code, not even the collector, so the snapshot stays short.
        let if_small = |it: &[u8]| (it.len() < gil::LARGE_BYTES).then(|| output::bytes(py, it));
        match self.with(py, |store| store.read(key, if_small))? {
            Some(None) => (self.with(py, |store| store.view(key))?)
                .map(|view| output::bytes(py, &view))
                .transpose(),
            small => small.flatten().transpose(),
        }
    }

    /// The value of `key` where it lies, or `None`. It is valid for as long as it is referenced.
    fn view<'py>(&self, key: &Object<'py>) -> PyResult<Option<Memory<'py>>> {
        let (py, key) = (key.py(), input::key(key)?);
        let view = self.with(py, |store| store.view(key))?;
        view.map(|view| view::memoryview(py, view)).transpose()
    }

    /// Removes `key`, and returns whether it existed.
    fn delete(&self, key: &Object<'_>) -> PyResult<bool> {
        let (py, key) = (key.py(), input::key(key)?);
        self.with(py, |store| store.delete(key))
    }

    fn __contains__(&self, key: &Object<'_>) -> PyResult<bool> {
        let (py, key) = (key.py(), input::key(key)?);
        self.with(py, |store| store.contains(key))
    }

    /// A buffer of `size` bytes in the store, which becomes the value of `key` when it is sealed.
    fn create(&self, key: &Object<'_>, size: i64) -> PyResult<Buffer> {
        let (py, key) = (key.py(), input::key(key)?);
        let negative = |_| errors::new(py, "InvalidError", "a size cannot be negative");
        let size = size.try_into().map_err(negative)?;
        self.with(py, |store| store.create(key, size))
            .map(Buffer::new)
    }

    /// Sleeps until `key` exists, whoever writes it, and returns a view of its value.
    #[pyo3(signature = (key, timeout=None))]
    fn wait<'py>(&self, key: &Object<'py>, timeout: Option<f64>) -> PyResult<Memory<'py>> {
        view::memoryview(key.py(), self.await_view(key, timeout)?)
    }

    /// Runs `fn(txn)` atomically and returns its result. It runs again on a conflict, so it should
    /// have no other effects. If it raises, nothing is written.
    fn transaction<'py>(&self, r#fn: &Object<'py>) -> PyResult<Object<'py>> {
        Transaction::run(&self.0.store(r#fn.py())?, r#fn)
    }

    /// Runs any command. Those on data run in this process, and the rest go to the server.
    #[pyo3(signature = (*words))]
    fn command<'py>(this: &Bound<'py, Self>, words: &Bound<'py, PyTuple>) -> PyResult<Object<'py>> {
        let (py, items) = (words.py(), input::items(words)?);
        let bytes = input::each(&items, input::word)?;
        let slices = input::slices(&bytes);
        let here = |store: &Store| gil::release(py, || run_here(store, &slices));
        match this.get().with(py, here)? {
            Some(reply) => output::reply(py, &reply),
            None => this.call_method1("_command_on_server", words),
        }
    }

    /// Calls a storage function. It runs on this thread, unless its library is server-only.
    #[pyo3(signature = (name, keys=None, args=None), text_signature = "($self, name, keys=(), args=())")]
    fn fcall<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        keys: Option<&Object<'py>>,
        args: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        let keys = keys.map(input::items).transpose()?.unwrap_or_default();
        let args = args.map(input::items).transpose()?.unwrap_or_default();
        let (keys, args) = (
            input::each(&keys, input::word)?,
            input::each(&args, input::word)?,
        );
        let (keys, args) = (input::slices(&keys), input::slices(&args));
        let call = |store: &Store| gil::release(py, || store.fcall(name, keys, args));
        output::reply(py, &self.with(py, call)?)
    }

    /// Waits until the writes so far are on disk.
    fn sync(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, |store| gil::release(py, || store.sync()))
    }

    /// Whether `close` has been called.
    #[getter]
    fn closed(&self) -> bool {
        self.0.is_closed()
    }

    fn _detach(&self, py: Python<'_>) {
        self.0.close(py);
    }

    fn _put_aligned(
        &self,
        key: &Object<'_>,
        parts: Vec<Object<'_>>,
        ttl: Option<f64>,
    ) -> PyResult<()> {
        let (py, key) = (key.py(), input::key(key)?);
        let (parts, ttl) = (input::each(&parts, input::data)?, input::ttl(py, ttl)?);
        let parts = input::slices(&parts);
        let bytes = parts.iter().map(|part| part.len()).sum();
        self.with(py, |store| {
            gil::copying(py, bytes, || store.put_aligned(key, &parts, ttl))
        })
    }

    fn _view_aligned<'py>(&self, key: &Object<'py>) -> PyResult<Option<Memory<'py>>> {
        let (py, key) = (key.py(), input::key(key)?);
        let view = self.with(py, |store| store.view(key))?;
        view.map(|view| view::for_object(py, view)).transpose()
    }

    fn _wait_aligned<'py>(&self, key: &Object<'py>, timeout: Option<f64>) -> PyResult<Memory<'py>> {
        view::for_object(key.py(), self.await_view(key, timeout)?)
    }
}

/// The reply, unless the command is the server's or has to wait, which only there can be interrupted.
fn run_here(store: &Store, words: &[&[u8]]) -> hither_local::Result<Option<Value>> {
    // The look-up needs the number of words, but reads only the command and its subcommand.
    let outline = words.iter().enumerate().map(|(index, &word)| match index {
        0 | 1 => word,
        _ => &[],
    });
    let outline: OwnedArgs = outline.collect();
    let spec = (!words.is_empty()).then(|| hither_commands::lookup(outline.args()));
    match spec {
        Some(Ok(spec)) if matches!(spec.route, Route::Server(_)) || spec.name == "select" => {
            Ok(None)
        }
        Some(Ok(spec)) if spec.flags.contains(Flags::BLOCKS) => {
            let at_once = store.transaction(|transaction| transaction.command(words))?;
            Ok(Some(at_once).filter(|reply| *reply != Value::Null))
        }
        _ => store.command(words).map(Some),
    }
}
