//! The way to one server, made anew in each process that uses it.

use std::sync::Arc;

use hither_client::{AsyncClient, Options, Value};
use parking_lot::Mutex;
use pyo3::prelude::*;
use tokio::{
    runtime::{Builder, Runtime},
    sync::OnceCell,
    task::yield_now,
    time::timeout,
};

use super::{Request, request::Work, unforked::Unforked};
use crate::{errors, gil, input, output};

/// What one process has of a link.
pub struct Session {
    options: Options,
    client: OnceCell<AsyncClient>,
    /// Only for blocking requests. It has no thread: those that wait for a reply drive it.
    runtime: Option<Runtime>,
}

impl Session {
    pub async fn perform(&self, work: Work) -> hither_client::Result<Value> {
        let connect = || Box::pin(self.options.connect_async());
        (work.perform(self.client.get_or_try_init(connect).await?)).await
    }
}

impl Drop for Session {
    /// A plain drop would wait for the look-up of a name.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Settings, and the connections that they lead to.
#[pyclass(frozen, module = "hither._native")]
pub struct Link {
    /// `None` once it is closed.
    options: Mutex<Option<Options>>,
    is_blocking: bool,
    session: Mutex<Unforked<Arc<Session>>>,
}

impl Link {
    pub(super) fn session(&self, py: Python<'_>) -> PyResult<Arc<Session>> {
        if let Some(session) = self.session.lock().get() {
            return Ok(session.clone());
        }
        let options = self.options.lock().clone();
        let closed = || errors::new(py, "ClosedError", "this client is closed");
        let runtime = || Builder::new_current_thread().enable_all().build();
        let session = Arc::new(Session {
            options: options.ok_or_else(closed)?,
            client: OnceCell::new(),
            runtime: self.is_blocking.then(runtime).transpose()?,
        });
        Ok(self.session.lock().get().insert(session).clone())
    }
}

#[pymethods]
impl Link {
    #[new]
    fn new(
        py: Python<'_>,
        url: &str,
        placement: Option<&str>,
        timeout: Option<f64>,
        connect_timeout: Option<f64>,
        is_blocking: bool,
    ) -> PyResult<Self> {
        let failed = |error| errors::remote(py, error);
        let options = Options::from_url(url).map_err(failed)?;
        let mut options = options.request_timeout(input::timeout(py, timeout)?);
        if let Some(placement) = placement {
            options = options.placement(placement.parse().map_err(failed)?);
        }
        let connect_timeout = input::timeout(py, connect_timeout)?;
        options = options.connect_timeout(connect_timeout.unwrap_or(std::time::Duration::MAX));
        Ok(Self {
            options: Mutex::new(Some(options)),
            is_blocking,
            session: Mutex::new(Unforked::empty()),
        })
    }

    /// Sends `request` and waits for its reply. A call that is handed back runs on this thread.
    fn run<'py>(&self, py: Python<'py>, request: &Request) -> PyResult<Bound<'py, PyAny>> {
        let (work, session) = (request.take(py)?, self.session(py)?);
        let Some(runtime) = &session.runtime else {
            return Err(errors::new(py, "InvalidError", "this link is asyncio's"));
        };
        let mut future = Box::pin(async {
            // Nobody has watched the sockets since the last request. This turn notices one that the
            // server has closed meanwhile, while the request can still go to a new one.
            yield_now().await;
            session.perform(work).await
        });
        loop {
            let slice = async { timeout(gil::SIGNAL_INTERVAL, &mut future).await };
            if let Ok(outcome) = gil::release(py, || runtime.block_on(slice)) {
                return output::reply(py, &outcome.map_err(|error| errors::remote(py, error))?);
            }
            if let Err(interruption) = py.check_signals() {
                gil::release(py, || runtime.block_on(abandon(future)));
                return Err(interruption);
            }
        }
    }

    /// This process's calls: on the server, on the client, aborted and returned.
    fn placement_counts(&self, py: Python<'_>) -> PyResult<(u64, u64, u64, u64)> {
        let counts = (self.session(py)?.client.get()).map(AsyncClient::placement_counts);
        Ok(counts.map_or_else(Default::default, |it| {
            (it.on_server, it.on_client, it.aborted, it.returned)
        }))
    }

    #[getter]
    fn closed(&self) -> bool {
        self.options.lock().is_none()
    }

    /// Requests that are under way still finish.
    fn close(&self) {
        self.options.lock().take();
        let _session = self.session.lock().get().take();
    }
}

/// Drops a request, and gives its connection the time to close, so that a blocking pop that nobody
/// waits for takes nothing.
async fn abandon(request: impl Sized) {
    drop(request);
    tokio::time::sleep(std::time::Duration::from_millis(1)).await;
}
