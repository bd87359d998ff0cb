//! Whole values, copied in and out.

use std::{ffi::c_void, ptr};

use crate::{
    arguments::{array, hither_bytes, null, ttl},
    status::{HITHER_OK, HITHER_TOO_SMALL, fail, found, hither_status, report},
    store::{handle, hither_store},
};

/// Sets `key` to a copy of `value`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_put(
    store: *mut hither_store,
    key: hither_bytes,
    value: hither_bytes,
) -> hither_status {
    // SAFETY: the caller's contract.
    report(|| unsafe {
        handle(store)?.put(key.get("key")?, value.get("value")?, None)?;
        Ok(HITHER_OK)
    })
}

/// The same, for a key that expires.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_put_expiring(
    store: *mut hither_store,
    key: hither_bytes,
    value: hither_bytes,
    ttl_ms: i64,
) -> hither_status {
    // SAFETY: the caller's contract.
    report(|| unsafe {
        handle(store)?.put(key.get("key")?, value.get("value")?, Some(ttl(ttl_ms)?))?;
        Ok(HITHER_OK)
    })
}

/// Copies the value of `key` to `destination`, and sets `*size` to its size. If that is more than
/// `capacity` it copies nothing, and returns HITHER_TOO_SMALL. It returns HITHER_ABSENT if there is no value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_get(
    store: *mut hither_store,
    key: hither_bytes,
    destination: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> hither_status {
    // SAFETY: the caller's contract. The key is no longer looked at when the copy, which may overlap it, is made.
    report(|| unsafe {
        let size = size.as_mut().ok_or_else(|| null("size"))?;
        *size = 0;
        array(destination.cast::<u8>(), capacity, "destination")?;
        let exists = handle(store)?.read(key.get("key")?, &mut |value| {
            *size = value.len();
            if value.len() <= capacity {
                ptr::copy_nonoverlapping(value.as_ptr(), destination.cast(), value.len());
            }
        })?;
        if *size > capacity {
            let message = format!("the value has {size} bytes, and there is room for {capacity}");
            return Ok(fail(HITHER_TOO_SMALL, &message));
        }
        Ok(found(exists))
    })
}

/// Returns HITHER_OK if `key` exists, and HITHER_ABSENT if not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_contains(
    store: *mut hither_store,
    key: hither_bytes,
) -> hither_status {
    // SAFETY: the caller's contract.
    report(|| unsafe { handle(store)?.contains(key.get("key")?).map(found) })
}

/// Removes `key`. It returns HITHER_ABSENT if there was none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_delete(
    store: *mut hither_store,
    key: hither_bytes,
) -> hither_status {
    // SAFETY: the caller's contract.
    report(|| unsafe { handle(store)?.delete(key.get("key")?).map(found) })
}

/// Waits until the writes so far are on the server's disk. It fails if the server has no `--dir`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_sync(store: *mut hither_store) -> hither_status {
    // SAFETY: the caller's contract.
    report(|| unsafe { handle(store)?.sync().map(|()| HITHER_OK) })
}
