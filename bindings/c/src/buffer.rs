//! Values that are built in place.

use std::{ffi::c_void, process, ptr};

use hither_handle::{Buffer, Result, View};

use crate::{
    arguments::{Opaque, Output, Tagged, hither_bytes, opaque, ttl},
    status::{hither_status, report},
    store::{handle, hither_store},
    view::hither_view,
};

/// Writable shared memory, aligned to a page, that nobody sees until it is sealed.
pub struct hither_buffer(Tagged<Unsealed>);
opaque!(hither_buffer(Unsealed), "buffer", b"hi:buff.");

pub(crate) struct Unsealed {
    buffer: Buffer,
    data: *mut c_void,
    size: usize,
    process_id: u32,
}

/// Gives a buffer that is to become the value of `key`. It starts with whatever the tenant last kept
/// there. It needs an attachment.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_create(
    store: *mut hither_store,
    key: hither_bytes,
    size: usize,
    buffer: *mut *mut hither_buffer,
) -> hither_status {
    // SAFETY: the caller's contract.
    report(|| unsafe {
        let output = Output::required(buffer, "buffer")?;
        let mut buffer = handle(store)?.create(key.get("key")?, size)?;
        let (data, process_id) = (buffer.as_mut_ptr().cast(), process::id());
        Ok(output.give(|| {
            hither_buffer::new(Unsealed {
                buffer,
                data,
                size,
                process_id,
            })
        }))
    })
}

unsafe fn mapped<'a>(buffer: *const hither_buffer) -> Option<&'a Unsealed> {
    // SAFETY: the caller's contract.
    let unsealed = &unsafe { hither_buffer::from_pointer(buffer) }.ok()?.0.inner;
    (unsealed.process_id == process::id()).then_some(unsealed)
}

/// The buffer's memory, until it is sealed or freed. It is NULL if `buffer` is, and in a child of fork.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_buffer_data(buffer: *mut hither_buffer) -> *mut c_void {
    // SAFETY: the caller's contract.
    unsafe { mapped(buffer) }.map_or(ptr::null_mut(), |it| it.data)
}

/// The size of that memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_buffer_size(buffer: *const hither_buffer) -> usize {
    // SAFETY: the caller's contract.
    unsafe { mapped(buffer) }.map_or(0, |it| it.size)
}

unsafe fn seal(
    buffer: *mut hither_buffer,
    view: *mut *mut hither_view,
    publish: impl FnOnce(Buffer) -> Result<View>,
) -> hither_status {
    // SAFETY: the caller's contract.
    report(|| unsafe {
        let output = Output::optional(view);
        let sealed = publish(hither_buffer::take(buffer, |_| None)?.0.inner.buffer)?;
        Ok(output.give(|| hither_view::new(sealed)))
    })
}

/// Makes the buffer its key's value, and gives a view of that unless `view` is NULL. Like the other two
/// ways to seal, it frees the buffer whether or not it succeeds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_seal(
    buffer: *mut hither_buffer,
    view: *mut *mut hither_view,
) -> hither_status {
    // SAFETY: the caller's contract.
    unsafe { seal(buffer, view, |it| Ok(View::Shared(it.seal()?))) }
}

/// The same, for a key that expires.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_seal_expiring(
    buffer: *mut hither_buffer,
    ttl_ms: i64,
    view: *mut *mut hither_view,
) -> hither_status {
    // SAFETY: the caller's contract.
    unsafe {
        seal(buffer, view, |it| {
            Ok(View::Shared(it.seal_expiring(ttl(ttl_ms)?)?))
        })
    }
}

/// The same, for a key that goes when the last view of this value is freed or its process dies.
/// `view` must not be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_seal_ephemeral(
    buffer: *mut hither_buffer,
    view: *mut *mut hither_view,
) -> hither_status {
    // SAFETY: the caller's contract.
    unsafe {
        seal(buffer, view, |it| {
            Output::required(view, "view")?;
            Ok(View::Shared(it.seal_ephemeral()?))
        })
    }
}

/// Frees a buffer without sealing it. `buffer` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_buffer_free(buffer: *mut hither_buffer) -> hither_status {
    // SAFETY: the caller's contract.
    unsafe { hither_buffer::free(buffer, |_| None) }
}
