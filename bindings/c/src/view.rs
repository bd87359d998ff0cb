//! Values where they lie.

use std::time::Duration;

use hither_handle::{Error, View};

use crate::{
    arguments::{Opaque, Output, Tagged, hither_bytes, opaque},
    status::{HITHER_ABSENT, hither_status, report},
    store::{handle, hither_store},
};

/// A value that stays as it is until the view is freed, whatever happens to its key, its store or the
/// server. It lies in read-only shared memory, but is a copy on a connection and in a transaction.
pub struct hither_view(Tagged<View>);
opaque!(hither_view(View), "view", b"hi:view.");

/// A timeout that never ends.
pub const HITHER_FOREVER: i64 = -1;

/// Gives a view of the value of `key`, or returns HITHER_ABSENT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_get_view(
    store: *mut hither_store,
    key: hither_bytes,
    view: *mut *mut hither_view,
) -> hither_status {
    // SAFETY: the caller's contract.
    report(|| unsafe {
        let output = Output::required(view, "view")?;
        let found = handle(store)?.view(key.get("key")?)?;
        Ok(found.map_or(HITHER_ABSENT, |it| output.give(|| hither_view::new(it))))
    })
}

/// Sleeps until `key` exists, and gives a view of its value unless `view` is NULL. Signals do not end it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_wait(
    store: *mut hither_store,
    key: hither_bytes,
    timeout_ms: i64,
    view: *mut *mut hither_view,
) -> hither_status {
    // SAFETY: the caller's contract.
    report(|| unsafe {
        let output = Output::optional(view);
        if timeout_ms < HITHER_FOREVER {
            return Err(Error::invalid(
                "`timeout_ms` is negative, and not HITHER_FOREVER",
            ));
        }
        let timeout = u64::try_from(timeout_ms).ok().map(Duration::from_millis);
        let found = handle(store)?.wait(key.get("key")?, timeout)?;
        Ok(output.give(|| hither_view::new(found)))
    })
}

/// The view's bytes. There are none if `view` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_view_bytes(view: *const hither_view) -> hither_bytes {
    // SAFETY: the caller's contract.
    hither_bytes::of(unsafe { hither_view::from_pointer(view) }.map_or(&[], |it| &it.0.inner))
}

/// Frees a view. `view` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_view_free(view: *mut hither_view) -> hither_status {
    // SAFETY: the caller's contract.
    unsafe { hither_view::free(view, |_| None) }
}
