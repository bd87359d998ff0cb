//! Python's values as keys, data, words and times.

use std::{ops::Deref, slice, time::Duration};

use pyo3::{
    exceptions::PyTypeError,
    ffi,
    prelude::*,
    sync::PyOnceLock,
    types::{PyBool, PyBytes, PyInt, PyMemoryView, PyString, PyType},
};

use crate::errors;

/// The bytes of a Python object, which cannot move or change length while this lives.
pub enum Bytes<'a> {
    Borrowed(&'a [u8]),
    Exported(Export<'a>),
    Owned(Vec<u8>),
}

/// An object's contiguous buffer.
pub struct Export<'a>(Box<ffi::Py_buffer>, Python<'a>);

impl<'a> Export<'a> {
    fn of(object: &'a Bound<'_, PyAny>) -> PyResult<Self> {
        let mut buffer = Box::new(ffi::Py_buffer::new());
        // SAFETY: both pointers are valid, and `object` proves that the GIL is held.
        match unsafe { ffi::PyObject_GetBuffer(object.as_ptr(), &mut *buffer, ffi::PyBUF_SIMPLE) } {
            0 => Ok(Self(buffer, object.py())),
            _ => Err(PyErr::fetch(object.py())),
        }
    }
}

impl Drop for Export<'_> {
    fn drop(&mut self) {
        let _gil = self.1;
        // SAFETY: the buffer was filled by `PyObject_GetBuffer`, and the token keeps this from
        // moving into code that runs without the GIL.
        unsafe { ffi::PyBuffer_Release(&mut *self.0) }
    }
}

impl Deref for Bytes<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Owned(bytes) => bytes,
            Self::Exported(Export(buffer, _)) if buffer.len == 0 => &[],
            // SAFETY: a simple buffer is `len` contiguous bytes until it is released. They are only
            // copied, so a thread that changes them meanwhile gets a mixture, as with `os.write`.
            Self::Exported(Export(buffer, _)) => unsafe {
                slice::from_raw_parts(buffer.buf.cast(), buffer.len as usize)
            },
        }
    }
}

#[cold]
fn wrong_type(object: &Bound<'_, PyAny>, wanted: &str, advice: &str) -> PyErr {
    match object.get_type().name() {
        Ok(name) => PyTypeError::new_err(format!("{wanted}, not {name}{advice}")),
        Err(error) => error,
    }
}

/// A `str`, as UTF-8, or `bytes`.
#[inline]
pub fn key<'a>(object: &'a Bound<'_, PyAny>) -> PyResult<&'a [u8]> {
    if let Ok(text) = object.cast_exact::<PyString>() {
        Ok(text.to_str()?.as_bytes())
    } else if let Ok(bytes) = object.cast::<PyBytes>() {
        Ok(bytes.as_bytes())
    } else if let Ok(text) = object.cast::<PyString>() {
        Ok(text.to_str()?.as_bytes())
    } else {
        Err(wrong_type(object, "a key must be str or bytes", ""))
    }
}

/// Anything with a buffer, in the order of its `tobytes`.
#[inline]
pub fn data<'a>(object: &'a Bound<'_, PyAny>) -> PyResult<Bytes<'a>> {
    if let Ok(bytes) = object.cast::<PyBytes>() {
        return Ok(Bytes::Borrowed(bytes.as_bytes()));
    }
    if !has_buffer(object) {
        let advice = "; encode it, or use put_object";
        return Err(wrong_type(object, "data must be bytes-like", advice));
    }
    Export::of(object).map(Bytes::Exported).or_else(|_| {
        let copy = PyMemoryView::from(object)?.call_method0("tobytes")?;
        Ok(Bytes::Owned(copy.cast::<PyBytes>()?.as_bytes().to_vec()))
    })
}

fn has_buffer(object: &Bound<'_, PyAny>) -> bool {
    // SAFETY: the object is alive.
    unsafe { ffi::PyObject_CheckBuffer(object.as_ptr()) != 0 }
}

/// Text, bytes, or a number in decimal.
pub fn word<'a>(object: &'a Bound<'_, PyAny>) -> PyResult<Bytes<'a>> {
    static REAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    if object.is_instance_of::<PyString>() || object.is_instance_of::<PyBytes>() {
        return key(object).map(Bytes::Borrowed);
    }
    let wanted = "a word must be str, bytes or a number";
    if object.is_instance_of::<PyBool>() {
        return Err(wrong_type(object, wanted, "; pass 1 or 0"));
    }
    // By value first, since an `IntEnum` prints as it likes.
    if let Some(number) = (object.cast::<PyInt>().ok()).and_then(|it| it.extract::<i64>().ok()) {
        return Ok(Bytes::Owned(number.to_string().into_bytes()));
    }
    // Before buffers, which NumPy's numbers have too.
    if object.is_instance(REAL.import(object.py(), "numbers", "Real")?)? {
        return Ok(Bytes::Owned(object.str()?.to_str()?.into()));
    }
    match has_buffer(object) {
        true => data(object),
        false => Err(wrong_type(object, wanted, "")),
    }
}

/// The items of an iterable of words. A lone string is refused, and not taken letter by letter.
pub fn items<'py>(words: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyAny>>> {
    if key(words).is_ok() || words.is_instance_of::<pyo3::types::PyByteArray>() {
        return Err(wrong_type(words, "expected a list of words", ""));
    }
    words.try_iter()?.collect()
}

/// The bytes of each item, by `convert`.
pub fn each<'a, 'py>(
    items: &'a [Bound<'py, PyAny>],
    convert: fn(&'a Bound<'py, PyAny>) -> PyResult<Bytes<'a>>,
) -> PyResult<Vec<Bytes<'a>>> {
    items.iter().map(convert).collect()
}

/// Plain slices, which can be used without the GIL.
pub fn slices<'a>(all: &'a [Bytes<'_>]) -> Vec<&'a [u8]> {
    all.iter().map(Deref::deref).collect()
}

/// A time to live, rounded up to the store's milliseconds.
#[inline]
pub fn ttl(py: Python<'_>, seconds: Option<f64>) -> PyResult<Option<Duration>> {
    /// Redis refuses a deadline that overflows; this is 30 million years.
    const LONGEST_SECONDS: f64 = 1e15;
    let convert = |seconds: f64| match seconds > 0.0 && seconds <= LONGEST_SECONDS {
        true => Ok(Duration::from_millis((seconds * 1e3).ceil() as u64)),
        false => {
            let wanted = "ttl must be a positive number of seconds up to 1e15, or None";
            let message = format!("{wanted}, not {seconds:?}");
            Err(errors::new(py, "InvalidError", message))
        }
    };
    seconds.map(convert).transpose()
}

/// A limit on a wait. Infinity is none.
pub fn timeout(py: Python<'_>, seconds: Option<f64>) -> PyResult<Option<Duration>> {
    match seconds {
        None => Ok(None),
        Some(seconds) if seconds >= 0.0 => Ok(Duration::try_from_secs_f64(seconds).ok()),
        Some(seconds) => {
            let message = format!("a timeout must be 0 or more seconds, or None, not {seconds}");
            Err(errors::new(py, "InvalidError", message))
        }
    }
}
