//! A key that the caller declared.

use std::{cell::OnceCell, marker::PhantomData, ops::Deref};

use crate::{Encode, Reply, Result, Scratch, Value, abi};

/// One of the call's keys. It is good only during that call.
///
/// It dereferences to its bytes, which are copied into the sandbox on first use. Passing it to
/// [`db`](crate::db) or returning it does not need them.
#[derive(Clone, Debug)]
pub struct Key {
    handle: u32,
    bytes: OnceCell<Box<[u8]>>,
    /// Not being `Send` keeps it out of a `static`, where it would outlive its call.
    call: PhantomData<*const ()>,
}

impl Key {
    #[inline]
    pub(crate) fn new(handle: u32) -> Self {
        Self {
            handle,
            bytes: OnceCell::new(),
            call: PhantomData,
        }
    }
}

impl Deref for Key {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.bytes
            .get_or_init(|| Value::argument(self.handle).to_vec().into())
    }
}

impl AsRef<[u8]> for Key {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Encode for Key {
    fn encode<'a>(&'a self, _: &'a mut Scratch) -> &'a [u8] {
        self
    }

    #[inline]
    fn input_handle(&self) -> Option<u32> {
        Some(self.handle)
    }
}

impl Reply for Key {
    fn send(self) -> Result<()> {
        abi::reply_handle(self.handle, 0, usize::MAX);
        Ok(())
    }
}

/// Calls `import` with the two words by which the host takes a key.
#[inline(always)]
pub(crate) fn with_key<T>(key: impl Encode, import: impl FnOnce(*const u8, usize) -> T) -> T {
    if let Some(handle) = key.input_handle() {
        return import(std::ptr::without_provenance(handle as usize), usize::MAX);
    }
    let mut scratch = Scratch::default();
    let bytes = key.encode(&mut scratch);
    import(bytes.as_ptr(), bytes.len())
}
