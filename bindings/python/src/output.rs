//! Values and replies as Python's objects.

use std::{mem::MaybeUninit, ptr, slice};

use hither_resp::Value;
use pyo3::{
    IntoPyObjectExt, ffi,
    prelude::*,
    types::{PyDict, PyFrozenSet, PyInt, PyList, PySet, PyTuple},
};

use crate::{errors, gil};

/// A copy of `source`. Unlike `PyBytes::new` it raises `MemoryError`, and lets other threads run.
#[inline]
pub fn bytes<'py>(py: Python<'py>, source: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    let (length, is_large) = (source.len(), source.len() >= gil::LARGE_BYTES);
    let first = if is_large {
        ptr::null()
    } else {
        source.as_ptr()
    };
    // SAFETY: `first` is null, which leaves the contents to be filled, or points to `length` bytes.
    let object = unsafe {
        let new = ffi::PyBytes_FromStringAndSize(first.cast(), length as isize);
        Bound::from_owned_ptr_or_err(py, new)?
    };
    if is_large {
        // SAFETY: the object has room for `length` bytes, and nobody else has seen it yet.
        let target: &mut [MaybeUninit<u8>] = unsafe {
            slice::from_raw_parts_mut(ffi::PyBytes_AsString(object.as_ptr()).cast(), length)
        };
        gil::release(py, || {
            target.write_copy_of_slice(source);
        });
    }
    Ok(object)
}

/// A reply. An error inside it becomes an exception that has not been raised.
pub fn reply<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Simple(text) | Value::Verbatim(text) => text.into_bound_py_any(py),
        Value::Error(text) => errors::reply(py, text).into_value(py).into_bound_py_any(py),
        Value::Integer(number) => number.into_bound_py_any(py),
        Value::BigNumber(digits) => py.get_type::<PyInt>().call1((digits,)),
        Value::Double(number) => number.into_bound_py_any(py),
        Value::Boolean(truth) => truth.into_bound_py_any(py),
        Value::Bulk(value) => bytes(py, value),
        Value::Array(items) | Value::Push(items) => {
            Ok(PyList::new(py, each(py, items, reply)?)?.into_any())
        }
        Value::Set(items) => Ok(PySet::new(py, each(py, items, hashable)?)?.into_any()),
        Value::Map(pairs) => {
            let dictionary = PyDict::new(py);
            for (key, value) in pairs {
                dictionary.set_item(hashable(py, key)?, reply(py, value)?)?;
            }
            Ok(dictionary.into_any())
        }
    }
}

fn hashable<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Array(items) | Value::Push(items) => {
            each(py, items, hashable).and_then(|items| Ok(PyTuple::new(py, items)?.into_any()))
        }
        Value::Set(items) => Ok(PyFrozenSet::new(py, each(py, items, hashable)?)?.into_any()),
        Value::Map(pairs) => {
            let pair = |(key, value): &(_, _)| Ok((hashable(py, key)?, hashable(py, value)?));
            let pairs: PyResult<Vec<_>> = pairs.iter().map(pair).collect();
            Ok(PyTuple::new(py, pairs?)?.into_any())
        }
        _ => reply(py, value),
    }
}

fn each<'py>(
    py: Python<'py>,
    items: &[Value],
    convert: fn(Python<'py>, &Value) -> PyResult<Bound<'py, PyAny>>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    items.iter().map(|item| convert(py, item)).collect()
}
