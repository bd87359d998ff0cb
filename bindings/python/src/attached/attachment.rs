//! A handle's hold on the store, from its first use until it is closed.

use std::path::PathBuf;

use hither_local::{Options, Store};
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::{errors, gil};

/// A pool's worker unpickles a handle for each task, and would otherwise attach for each.
static LAST_UNPICKLED: Mutex<Option<(Address, Store)>> = Mutex::new(None);

#[derive(Clone, PartialEq)]
pub struct Address {
    pub socket: PathBuf,
    pub login: Option<(String, String)>,
    pub keyspace: usize,
}

enum State {
    /// A pool hangs if a task cannot be unpickled, so an unpickled handle attaches when it is used.
    Unused,
    Attached(Store),
    Closed,
}

pub struct Attachment {
    address: Address,
    state: Mutex<State>,
}

impl Attachment {
    pub fn new(py: Python<'_>, address: Address, is_unpickled: bool) -> PyResult<Self> {
        hither_local::waiting::set_around_waits(gil::around_wait);
        let state = match is_unpickled {
            true => State::Unused,
            false => State::Attached(attach(py, &address)?),
        };
        let state = Mutex::new(state);
        Ok(Self { address, state })
    }

    /// The store, which stays usable for this operation even if another thread closes the handle.
    #[inline]
    pub fn store(&self, py: Python<'_>) -> PyResult<Store> {
        if let State::Attached(store) = &*self.state.lock() {
            return Ok(store.clone());
        }
        self.first_use(py)
    }

    #[cold]
    fn first_use(&self, py: Python<'_>) -> PyResult<Store> {
        if self.is_closed() {
            return Err(errors::new(py, "ClosedError", "this handle is closed"));
        }
        let last = LAST_UNPICKLED.lock().clone();
        let store = match last {
            Some((address, store)) if address == self.address && store.contains("").is_ok() => {
                store
            }
            _ => attach(py, &self.address)?,
        };
        let _replaced = (LAST_UNPICKLED.lock()).replace((self.address.clone(), store.clone()));
        if let state @ State::Unused = &mut *self.state.lock() {
            *state = State::Attached(store.clone());
        }
        Ok(store)
    }

    pub fn is_closed(&self) -> bool {
        matches!(*self.state.lock(), State::Closed)
    }

    pub fn close(&self, py: Python<'_>) {
        let own = std::mem::replace(&mut *self.state.lock(), State::Closed);
        let shared = (LAST_UNPICKLED.lock()).take_if(|(address, _)| *address == self.address);
        // Unmapping gigabytes takes a while.
        gil::release(py, || drop((own, shared)));
    }
}

fn attach(py: Python<'_>, address: &Address) -> PyResult<Store> {
    let mut options = Options::new(&address.socket).keyspace(address.keyspace);
    if let Some((user, password)) = &address.login {
        options = options.login(user, password);
    }
    gil::release(py, || options.attach()).map_err(|error| errors::local(py, error))
}
