//! C's pointers as Rust's references, with every check that a pointer allows.

use std::{
    ffi::{CStr, c_char, c_void},
    ptr, slice,
    time::Duration,
};

use hither_handle::{Error, OwnedArgs, Result};

use crate::status::{HITHER_OK, hither_status, report};

/// A key, a value or a word of a command. `data` may be NULL if `size` is 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hither_bytes {
    /// Where they start.
    pub data: *const c_void,
    /// How many there are.
    pub size: usize,
}

impl hither_bytes {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        // Rust's empty slices point nowhere, which C's `memcpy` does not allow.
        let data = if bytes.is_empty() {
            c"".as_ptr().cast()
        } else {
            bytes.as_ptr().cast()
        };
        Self {
            data,
            size: bytes.len(),
        }
    }

    #[inline]
    pub(crate) unsafe fn get<'a>(self, name: &str) -> Result<&'a [u8]> {
        // SAFETY: the caller's contract.
        unsafe { array(self.data.cast(), self.size, name) }
    }
}

#[inline]
pub unsafe fn array<'a, T>(start: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    if start.is_null() {
        return Err(Error::invalid(format!(
            "`{name}` is NULL, but its size is {count}"
        )));
    }
    if count > isize::MAX as usize / size_of::<T>() {
        return Err(Error::invalid(format!(
            "`{name}` cannot have a size of {count}"
        )));
    }
    // SAFETY: the caller's contract, and the checks above.
    Ok(unsafe { slice::from_raw_parts(start, count) })
}

/// Adds an array of words to `words`.
pub unsafe fn push_words(
    words: &mut OwnedArgs,
    start: *const hither_bytes,
    count: usize,
    name: &str,
) -> Result<()> {
    // SAFETY: the caller's contract.
    for word in unsafe { array(start, count, name) }? {
        // SAFETY: the same.
        push_word(words, unsafe { word.get(name) }?)?;
    }
    Ok(())
}

pub fn push_word(words: &mut OwnedArgs, word: &[u8]) -> Result<()> {
    // The words' positions have 32 bits.
    if words.held_bytes().saturating_add(word.len()) > i32::MAX as usize {
        return Err(Error::invalid("a command's words take more than 2 GiB"));
    }
    words.push(word);
    Ok(())
}

/// A string that may be null.
pub unsafe fn optional_text<'a>(start: *const c_char, name: &str) -> Result<Option<&'a str>> {
    // SAFETY: the caller's contract.
    let text = (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_str());
    (text.transpose()).map_err(|_| Error::invalid(format!("`{name}` is not UTF-8")))
}

pub unsafe fn text<'a>(start: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: the caller's contract.
    unsafe { optional_text(start, name) }?.ok_or_else(|| null(name))
}

pub fn null(name: &str) -> Error {
    Error::invalid(format!("`{name}` is NULL"))
}

pub fn ttl(ttl_ms: i64) -> Result<Duration> {
    let positive = u64::try_from(ttl_ms).ok().filter(|&it| it > 0);
    (positive.map(Duration::from_millis)).ok_or_else(|| Error::invalid("`ttl_ms` must be positive"))
}

/// Where a function leaves a new handle. It holds null until then.
pub struct Output<T>(*mut *mut T);

impl<T> Output<T> {
    pub unsafe fn optional(place: *mut *mut T) -> Self {
        if !place.is_null() {
            // SAFETY: the caller's contract.
            unsafe { place.write(ptr::null_mut()) };
        }
        Self(place)
    }

    pub unsafe fn required(place: *mut *mut T, name: &str) -> Result<Self> {
        // SAFETY: the caller's contract.
        (!place.is_null())
            .then(|| unsafe { Self::optional(place) })
            .ok_or_else(|| null(name))
    }

    pub fn give(self, make: impl FnOnce() -> T) -> hither_status {
        if !self.0.is_null() {
            // SAFETY: it was writable when `self` was made, earlier in this call.
            unsafe { self.0.write(Box::into_raw(Box::new(make()))) };
        }
        HITHER_OK
    }
}

/// A handle. Each has a tag at its start, so that one of another kind is told from it.
///
/// # Safety
/// The type is `Tagged<_>`, or wraps one transparently.
pub unsafe trait Opaque: Sized {
    const TAG: u64;
    const NAME: &'static str;

    #[inline]
    unsafe fn from_pointer<'a>(pointer: *const Self) -> Result<&'a Self> {
        if pointer.is_null() {
            return Err(null(Self::NAME));
        }
        // SAFETY: it points to a handle of some kind, and so to a tag.
        if !pointer.is_aligned() || unsafe { pointer.cast::<u64>().read() } != Self::TAG {
            let name = Self::NAME;
            return Err(Error::invalid(format!(
                "`{name}` is not a live hither_{name}"
            )));
        }
        // SAFETY: the tag says that it is one of these.
        Ok(unsafe { &*pointer })
    }

    /// Takes it back from C, unless `refusal` gives a reason not to.
    unsafe fn take(
        pointer: *mut Self,
        refusal: fn(&Self) -> Option<&'static str>,
    ) -> Result<Box<Self>> {
        // SAFETY: the caller's contract.
        if let Some(reason) = refusal(unsafe { Self::from_pointer(pointer) }?) {
            return Err(Error::invalid(reason));
        }
        // SAFETY: it came from `Output::give`, and the caller gives it up.
        unsafe {
            pointer.cast::<u64>().write_volatile(0);
            Ok(Box::from_raw(pointer))
        }
    }

    unsafe fn free(
        pointer: *mut Self,
        refusal: fn(&Self) -> Option<&'static str>,
    ) -> hither_status {
        if pointer.is_null() {
            return HITHER_OK;
        }
        // SAFETY: the caller's contract.
        report(|| unsafe { Self::take(pointer, refusal) }.map(|_| HITHER_OK))
    }
}

#[repr(C)]
pub struct Tagged<T> {
    tag: u64,
    pub inner: T,
}

impl<T> Tagged<T> {
    pub fn new(tag: u64, inner: T) -> Self {
        Self { tag, inner }
    }
}

/// Implements [`Opaque`] for a struct whose one field is a [`Tagged`].
macro_rules! opaque {
    ($type:ident($inner:ty), $name:literal, $tag:literal) => {
        // SAFETY: the struct is as large as its one field, which therefore lies at its start.
        unsafe impl Opaque for $type {
            const TAG: u64 = u64::from_le_bytes(*$tag);
            const NAME: &'static str = $name;
        }

        const _: () = assert!(size_of::<$type>() == size_of::<Tagged<$inner>>());

        impl $type {
            pub(crate) fn new(inner: $inner) -> Self {
                Self(Tagged::new(Self::TAG, inner))
            }
        }
    };
}
pub(crate) use opaque;
