//! Attaching, connecting and transactions.

use std::{
    ffi::{CStr, c_char, c_void},
    mem, ptr,
    thread::{self, ThreadId},
};

use hither_handle::{Error, Handle, Result};

use crate::{
    arguments::{Opaque, Output, Tagged, null, opaque, optional_text, text},
    status::{HITHER_OK, hither_status, report},
};

/// A tenant's keys: an attachment, a connection, or the handle that a transaction's body is given.
pub struct hither_store(Tagged<Target>);
opaque!(hither_store(Target), "store", b"hi:store");

pub(crate) enum Target {
    Own(Box<dyn Handle + Send + Sync>),
    /// It lives on the stack of `hither_transaction`, as does what it points to.
    Transaction(*const dyn Handle, ThreadId),
}

#[inline]
pub unsafe fn handle<'a>(store: *const hither_store) -> Result<&'a dyn Handle> {
    // SAFETY: the caller's contract.
    match &unsafe { hither_store::from_pointer(store) }?.0.inner {
        Target::Own(handle) => Ok(&**handle),

        Target::Transaction(handle, thread) if *thread == thread::current().id() => {
            // SAFETY: its body is still running, on this thread.
            Ok(unsafe { &**handle })
        }
        Target::Transaction(..) => Err(Error::invalid(
            "a transaction belongs to the thread that runs its body",
        )),
    }
}

/// Attaches to the server on this Unix socket, in one of the tenant's numbered keyspaces.
/// `user` may be NULL for "default", and `password` too if the server has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_attach(
    socket_path: *const c_char,
    user: *const c_char,
    password: *const c_char,
    keyspace: u32,
    store: *mut *mut hither_store,
) -> hither_status {
    // SAFETY: the caller's contract.
    report(|| unsafe {
        let output = Output::required(store, "store")?;
        if socket_path.is_null() {
            return Err(null("socket_path"));
        }
        let (user, password) = (
            optional_text(user, "user")?,
            optional_text(password, "password")?,
        );
        let socket = CStr::from_ptr(socket_path).to_bytes();
        let handle = hither_handle::attach(socket, user, password, keyspace as usize)?;
        Ok(output.give(|| hither_store::new(Target::Own(handle))))
    })
}

/// Connects to a redis://, rediss:// or unix:// URL, which also holds the login and any options.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_connect(
    url: *const c_char,
    store: *mut *mut hither_store,
) -> hither_status {
    // SAFETY: the caller's contract.
    report(|| unsafe {
        let output = Output::required(store, "store")?;
        let handle = hither_handle::connect(text(url, "url")?)?;
        Ok(output.give(|| hither_store::new(Target::Own(handle))))
    })
}

/// Frees a store, which no thread may be using. Its views and buffers stay valid. `store` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_close(store: *mut hither_store) -> hither_status {
    // SAFETY: the caller's contract.
    unsafe {
        hither_store::free(store, |store| match &store.0.inner {
            Target::Own(handle) => (handle.is_in_its_transaction())
                .then_some("a store cannot be closed inside its own transaction"),
            Target::Transaction(..) => {
                Some("a transaction ends when its body returns, and is not closed")
            }
        })
    }
}

/// The body of a transaction. It works through `transaction`, which lasts until it returns. HITHER_OK
/// commits, and any other value writes nothing. It must return: no longjmp, and no C++ exception.
pub type hither_body = Option<
    unsafe extern "C" fn(transaction: *mut hither_store, context: *mut c_void) -> hither_status,
>;

/// Runs `body` atomically, again after each conflict, and returns what it returned last.
/// `context` is passed on, and may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hither_transaction(
    store: *mut hither_store,
    body: hither_body,
    context: *mut c_void,
) -> hither_status {
    // SAFETY: the caller's contract. The handle whose lifetime is erased is used only while `body` runs.
    report(|| unsafe {
        let (store, body, mut status) =
            (handle(store)?, body.ok_or_else(|| null("body"))?, HITHER_OK);
        store.transaction(&mut |attempt| {
            let attempt = mem::transmute::<&dyn Handle, &'static dyn Handle>(attempt);
            let mut transaction =
                hither_store::new(Target::Transaction(attempt, thread::current().id()));
            status = body(&raw mut transaction, context);
            ptr::write_volatile((&raw mut transaction).cast::<u64>(), 0);
            status == HITHER_OK
        })?;
        Ok(status)
    })
}
