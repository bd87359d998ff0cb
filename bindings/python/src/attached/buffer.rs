//! A value that is built in place.
//!
//! Sealing unmaps the writable memory, so it must wait until nothing points there. Counting exported
//! buffers is not enough: `numpy.ndarray(buffer=...)` releases its buffer and keeps only the exporter.
//! So each `data` has an exporter of its own, and it is those that are counted.

use std::{ffi::c_int, process, ptr::NonNull, sync::Arc};

use parking_lot::Mutex;
use pyo3::{exceptions::PyBufferError, ffi, prelude::*, types::PyMemoryView};

use super::view;
use crate::{errors, input};

struct Memory {
    buffer: hither_local::Buffer,
    bytes: NonNull<[u8]>,
    process_id: u32,
}

// SAFETY: `bytes` points into the mapping that `buffer` owns, and only Python follows it.
unsafe impl Send for Memory {}
// SAFETY: the same.
unsafe impl Sync for Memory {}

impl Memory {
    fn check_process(&self, py: Python<'_>) -> PyResult<()> {
        const INHERITED: &str = "a buffer belongs to the process that created it, not to its child";
        match self.process_id == process::id() {
            true => Ok(()),
            false => Err(errors::new(py, "InvalidError", INHERITED)),
        }
    }
}

#[pyclass(frozen, module = "hither._native")]
struct Exporter(Arc<Memory>);

#[pymethods]
impl Exporter {
    unsafe fn __getbuffer__(
        owner: Bound<'_, Self>,
        buffer: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let memory = &owner.get().0;
        memory.check_process(owner.py())?;
        // SAFETY: Python passes a buffer to fill, and the exporter keeps the writable mapping.
        unsafe { view::export(&owner, memory.bytes.as_ptr(), false, buffer, flags) }
    }
}

/// Writable memory in the store, which nobody sees until it is sealed.
#[pyclass(frozen, module = "hither")]
pub struct Buffer(Mutex<Option<Arc<Memory>>>);

impl Buffer {
    pub(super) fn new(mut buffer: hither_local::Buffer) -> Self {
        Self(Mutex::new(Some(Arc::new(Memory {
            bytes: NonNull::from(&mut *buffer),
            buffer,
            process_id: process::id(),
        }))))
    }

    fn memory(&self, py: Python<'_>) -> PyResult<Arc<Memory>> {
        let memory = self.0.lock().clone();
        let finished = || errors::new(py, "ClosedError", "this buffer is sealed or aborted");
        let memory = memory.ok_or_else(finished)?;
        memory.check_process(py)?;
        Ok(memory)
    }
}

#[pymethods]
impl Buffer {
    /// The memory. It starts with whatever the tenant last kept there.
    #[getter]
    fn data<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyMemoryView>> {
        PyMemoryView::from(Bound::new(py, Exporter(self.memory(py)?))?.as_any())
    }

    /// Makes it the value of its key, and returns a read-only view of it.
    #[pyo3(signature = (ttl=None, *, ephemeral=false))]
    fn seal<'py>(
        &self,
        py: Python<'py>,
        ttl: Option<f64>,
        ephemeral: bool,
    ) -> PyResult<Bound<'py, PyMemoryView>> {
        let ttl = input::ttl(py, ttl)?;
        if ephemeral && ttl.is_some() {
            let message = "an ephemeral value cannot have a ttl";
            return Err(errors::new(py, "InvalidError", message));
        }
        self.memory(py)?;
        let unshared = (self.0.lock()).take_if(|memory| Arc::strong_count(memory) == 1);
        let Some(Memory { buffer, .. }) = unshared.and_then(Arc::into_inner) else {
            return Err(PyBufferError::new_err(
                "cannot seal while `data` is still exported; first `del` each memoryview and array over it",
            ));
        };
        let sealed = crate::gil::copying(py, buffer.len(), || match ttl {
            Some(ttl) => buffer.seal_expiring(ttl),
            None if ephemeral => buffer.seal_ephemeral(),
            None => buffer.seal(),
        });
        view::memoryview(py, sealed.map_err(|error| errors::local(py, error))?)
    }

    /// Gives it up. The memory is freed once nothing refers to `data`.
    fn abort(&self) {
        let _memory = self.0.lock().take();
    }
}
