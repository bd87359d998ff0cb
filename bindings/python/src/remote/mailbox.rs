//! Requests for an asyncio loop. They run on Tokio's threads, which never take the GIL: each leaves
//! its outcome here, and the loop watches a descriptor.

use std::{
    collections::HashMap,
    io, mem,
    os::fd::{AsRawFd, OwnedFd, RawFd},
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
    sync::Arc,
    task::Poll,
};

use hither_client::Value;
use parking_lot::Mutex;
use pyo3::prelude::*;
use rustix::event::{EventfdFlags, eventfd};
use tokio::{
    runtime::{Builder, Handle, Runtime},
    task::AbortHandle,
};

use super::{Link, Request, unforked::Unforked};
use crate::{errors, output};

/// `None` after a panic, which must not leave a coroutine waiting for ever.
type Outcome = Option<hither_client::Result<Value>>;

/// One thread for each core, so that calls that are handed back run side by side.
fn threads() -> io::Result<Handle> {
    static RUNTIME: Mutex<Unforked<Runtime>> = Mutex::new(Unforked::empty());
    let mut guard = RUNTIME.lock();
    let runtime = match guard.get() {
        Some(runtime) => runtime,
        none => {
            let mut builder = Builder::new_multi_thread();
            none.insert(builder.thread_name("hither").enable_all().build()?)
        }
    };
    Ok(runtime.handle().clone())
}

struct Inbox {
    outcomes: Mutex<Vec<(u64, Outcome)>>,
    bell: OwnedFd,
}

impl Inbox {
    fn deliver(&self, ticket: u64, outcome: Outcome) {
        let mut outcomes = self.outcomes.lock();
        outcomes.push((ticket, outcome));
        if outcomes.len() == 1 {
            drop(outcomes);
            // It fails only when its count is full, and then it is ringing already.
            let _ = rustix::io::write(&self.bell, &1u64.to_ne_bytes());
        }
    }
}

/// The requests of one event loop.
#[pyclass(frozen, module = "hither._native")]
pub struct Mailbox {
    inbox: Arc<Inbox>,
    tasks: Mutex<Unforked<HashMap<u64, AbortHandle>>>,
}

impl Mailbox {
    fn forget(&self, ticket: u64) -> Option<AbortHandle> {
        self.tasks.lock().get().as_mut()?.remove(&ticket)
    }
}

#[pymethods]
impl Mailbox {
    #[new]
    fn new() -> io::Result<Self> {
        let inbox = Inbox {
            outcomes: Mutex::default(),
            bell: eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?,
        };
        Ok(Self {
            inbox: Arc::new(inbox),
            tasks: Mutex::new(Unforked::empty()),
        })
    }

    /// Readable while there is something to collect.
    fn fileno(&self) -> RawFd {
        self.inbox.bell.as_raw_fd()
    }

    fn submit(&self, py: Python<'_>, ticket: u64, link: &Link, request: &Request) -> PyResult<()> {
        let (work, session, inbox) = (request.take(py)?, link.session(py)?, self.inbox.clone());
        let task = threads()?.spawn(async move {
            let mut future = pin!(session.perform(work));
            let outcome = std::future::poll_fn(|context| {
                catch_unwind(AssertUnwindSafe(|| future.as_mut().poll(context)))
                    .map_or(Poll::Ready(None), |poll| poll.map(Some))
            });
            inbox.deliver(ticket, outcome.await);
        });
        let mut tasks = self.tasks.lock();
        (tasks.get().get_or_insert_default()).insert(ticket, task.abort_handle());
        Ok(())
    }

    fn cancel(&self, ticket: u64) {
        if let Some(task) = self.forget(ticket) {
            task.abort();
        }
    }

    /// Each finished request's ticket, with its reply or its exception.
    fn collect(&self, py: Python<'_>) -> Vec<(u64, Py<PyAny>)> {
        // Before the outcomes are taken, so that a later one rings again.
        let _ = rustix::io::read(&self.inbox.bell, &mut [0; 8]);
        let outcomes = mem::take(&mut *self.inbox.outcomes.lock());
        let convert = |(ticket, outcome): (u64, Outcome)| {
            self.forget(ticket);
            let reply = match outcome {
                Some(Ok(reply)) => output::reply(py, &reply),
                Some(Err(error)) => Err(errors::remote(py, error)),
                None => Err(errors::new(
                    py,
                    "OutcomeUnknownError",
                    "the client panicked",
                )),
            };
            let exception = |error: PyErr| error.into_value(py).into_any();
            (ticket, reply.map_or_else(exception, Bound::unbind))
        };
        outcomes.into_iter().map(convert).collect()
    }
}
