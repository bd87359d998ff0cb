//! Values where they lie, through Python's buffer protocol.

use std::{
    ffi::c_int,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use pyo3::{ffi, prelude::*, types::PyMemoryView};

use crate::output;

/// The views that this process holds.
static HELD: AtomicUsize = AtomicUsize::new(0);

/// What a `memoryview` of a value, and each array over it, keeps alive.
#[pyclass(frozen, module = "hither._native")]
struct View(hither_local::View);

impl Drop for View {
    fn drop(&mut self) {
        HELD.fetch_sub(1, Relaxed);
    }
}

#[pymethods]
impl View {
    unsafe fn __getbuffer__(
        owner: Bound<'_, Self>,
        buffer: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let bytes: *const [u8] = &*owner.get().0;
        // SAFETY: Python passes a buffer to fill, and a view's bytes last as long as it does.
        unsafe { export(&owner, bytes.cast_mut(), true, buffer, flags) }
    }
}

/// Fills `buffer` with `bytes`, and makes it keep `owner` alive.
///
/// # Safety
/// `buffer` is what `__getbuffer__` was given. `bytes` stay valid for as long as `owner` lives, and
/// may be written unless `is_read_only`.
pub unsafe fn export(
    owner: &Bound<'_, PyAny>,
    bytes: *mut [u8],
    is_read_only: bool,
    buffer: *mut ffi::Py_buffer,
    flags: c_int,
) -> PyResult<()> {
    let (object, length, read_only) = (owner.as_ptr(), bytes.len() as isize, is_read_only.into());
    // SAFETY: as the caller promises.
    match unsafe { ffi::PyBuffer_FillInfo(buffer, object, bytes.cast(), length, read_only, flags) }
    {
        0 => Ok(()),
        _ => Err(PyErr::fetch(owner.py())),
    }
}

pub fn memoryview(py: Python<'_>, view: hither_local::View) -> PyResult<Bound<'_, PyMemoryView>> {
    HELD.fetch_add(1, Relaxed);
    PyMemoryView::from(Bound::new(py, View(view))?.as_any())
}

/// A view over which arrays can be laid. A small value is copied if it is not aligned, as after a
/// remote `SET`, or if this process is well on its way to using up its tenant's views.
pub fn for_object(py: Python<'_>, view: hither_local::View) -> PyResult<Bound<'_, PyMemoryView>> {
    const ALIGNMENT_BYTES: usize = 64;
    const SMALL_BYTES: usize = 64 * hither_limits::KIB;
    let is_greedy = HELD.load(Relaxed) >= hither_limits::PINS / 16 && view.len() <= SMALL_BYTES;
    match is_greedy || !view.as_ptr().addr().is_multiple_of(ALIGNMENT_BYTES) {
        true => PyMemoryView::from(&output::bytes(py, &view)?),
        false => memoryview(py, view),
    }
}
