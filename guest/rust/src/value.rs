//! Bytes that stay with the host until the function asks for them.

use std::{marker::PhantomData, mem::MaybeUninit, ops::Range};

use crate::{Decode, Reply, Result, abi};

/// Values of up to this size are decoded without allocating.
const INLINE_BYTES: usize = 64;

/// A stored value or an argument, held by the host.
///
/// Getting one copies nothing. Read the part that you need, or return it or store it under another
/// key without its bytes entering the sandbox. Later writes to its key do not change it. It is good
/// only during the call that got it.
#[derive(Debug)]
pub struct Value {
    pub(crate) handle: u32,
    length: usize,
    /// Not being `Send` keeps it out of a `static`, where it would outlive its call.
    call: PhantomData<*const ()>,
}

impl Value {
    /// From the host's encoding of a handle and a length.
    #[inline]
    pub(crate) fn unpack(packed: i64) -> Option<Self> {
        (packed >= 0).then(|| Self {
            handle: (packed >> 32) as u32,
            length: packed as u32 as usize,
            call: PhantomData,
        })
    }

    pub(crate) fn argument(handle: u32) -> Self {
        Self {
            handle,
            length: read(handle, 0, &mut []),
            call: PhantomData,
        }
    }

    /// The length in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether it has no bytes.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Copies from byte `offset` as much as fits, and returns the part of `buffer` that it filled.
    #[inline]
    pub fn read<'a>(&self, offset: usize, buffer: &'a mut [u8]) -> &'a [u8] {
        let filled = self.length.saturating_sub(offset).min(buffer.len());
        read(self.handle, offset, buffer);
        &buffer[..filled]
    }

    /// Visits all the bytes in pieces of `N`, of which the last may be shorter. Allocates nothing.
    #[inline]
    pub fn for_each_chunk<const N: usize>(&self, mut visit: impl FnMut(&[u8])) {
        let mut buffer = [MaybeUninit::uninit(); N];
        for offset in (0..self.length).step_by(N) {
            visit(read_uninit(self.handle, offset, &mut buffer).0);
        }
    }

    /// A copy of all the bytes.
    pub fn to_vec(&self) -> Vec<u8> {
        read_to_vec(self.handle, self.length)
    }

    /// Lends a copy of all the bytes, which for a short value is on the stack.
    #[inline]
    pub(crate) fn with_bytes<T>(&self, visit: impl FnOnce(&[u8]) -> T) -> T {
        match self.length {
            ..=INLINE_BYTES => {
                visit(read_uninit(self.handle, 0, &mut [MaybeUninit::uninit(); INLINE_BYTES]).0)
            }
            _ => visit(&self.to_vec()),
        }
    }

    /// The bytes as a number in decimal, as text, or as any other [`Decode`].
    pub fn decode<T: Decode>(&self) -> Result<T> {
        decode(self.handle)
    }

    /// When its key expires, in milliseconds since 1970.
    pub fn deadline_ms(&self) -> Option<u64> {
        Some(abi::deadline(self.handle)).filter(|&deadline_ms| deadline_ms != 0)
    }

    /// A reply of only these bytes. The part of `range` beyond the end is left out.
    pub fn slice(self, range: Range<usize>) -> impl Reply {
        Slice(self, range)
    }
}

impl Drop for Value {
    #[inline]
    fn drop(&mut self) {
        abi::release(self.handle);
    }
}

struct Slice(Value, Range<usize>);

impl Reply for Slice {
    #[inline]
    fn send(self) -> Result<()> {
        let Self(value, range) = self;
        abi::reply_handle(value.handle, range.start, range.len());
        // The call is about to end, which releases every handle at once.
        std::mem::forget(value);
        Ok(())
    }
}

impl Reply for Value {
    #[inline]
    fn send(self) -> Result<()> {
        let whole = 0..self.length;
        self.slice(whole).send()
    }
}

/// Copies what fits, and returns the whole length.
#[inline]
pub(crate) fn read(handle: u32, offset: usize, buffer: &mut [u8]) -> usize {
    // SAFETY: The host writes only within `buffer`.
    unsafe { abi::read(handle, offset, buffer.as_mut_ptr(), buffer.len()) }
}

/// Copies what fits, and returns it with the whole length.
#[inline]
fn read_uninit(handle: u32, offset: usize, buffer: &mut [MaybeUninit<u8>]) -> (&[u8], usize) {
    let start = buffer.as_mut_ptr().cast();
    // SAFETY: The host writes only within `buffer`, and fills it as far as the value goes.
    unsafe {
        let length = abi::read(handle, offset, start, buffer.len());
        let filled = length.saturating_sub(offset).min(buffer.len());
        (std::slice::from_raw_parts(start, filled), length)
    }
}

pub(crate) fn read_to_vec(handle: u32, length: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(length);
    let (filled, _) = read_uninit(handle, 0, bytes.spare_capacity_mut());
    let filled = filled.len();
    // SAFETY: That many bytes of the spare capacity were just written.
    unsafe { bytes.set_len(filled) };
    bytes
}

#[inline]
pub(crate) fn decode<T: Decode>(handle: u32) -> Result<T> {
    let mut buffer = [MaybeUninit::uninit(); INLINE_BYTES];
    match read_uninit(handle, 0, &mut buffer) {
        (bytes, ..=INLINE_BYTES) => T::decode(bytes),
        (_, length) => T::decode_owned(read_to_vec(handle, length)),
    }
}
