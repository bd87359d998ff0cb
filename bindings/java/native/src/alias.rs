//! A second mapping of shared memory, which can be taken back from whoever still points into it.
//!
//! A `ByteBuffer` cannot be invalidated. So its addresses stay mapped until it is collected, and
//! revoking only puts private zeroes where the store's pages were.

use std::{ffi::c_void, io, ptr};

use hither_handle::{Cause, Error, Result};
use libc::{
    MAP_ANONYMOUS, MAP_FAILED, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MREMAP_MAYMOVE, PROT_READ,
    PROT_WRITE,
};

/// Up to this size, one call that maps all pages is cheaper than a fault for each.
const POPULATED_BYTES: usize = 256 << 20;

pub struct Alias {
    pages: *mut c_void,
    mapped_bytes: usize,
    /// Where the value starts in the first page.
    skew_bytes: usize,
    protection: i32,
}

impl Alias {
    /// Maps the pages of `bytes`, which lie in one shared mapping, once more.
    pub unsafe fn new(bytes: &[u8], is_writable: bool) -> Result<Self> {
        // SAFETY: with an old size of 0, `mremap` leaves the original alone and maps the same pages anew.
        unsafe {
            let skew_bytes = bytes.as_ptr().addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let (original, mapped_bytes) =
                (bytes.as_ptr().sub(skew_bytes), skew_bytes + bytes.len());
            let pages = checked(libc::mremap(
                original.cast_mut().cast(),
                0,
                mapped_bytes,
                MREMAP_MAYMOVE,
            ))?;
            if is_writable && mapped_bytes <= POPULATED_BYTES {
                libc::madvise(pages, mapped_bytes, libc::MADV_POPULATE_WRITE);
            }
            let protection = PROT_READ | if is_writable { PROT_WRITE } else { 0 };
            Ok(Self {
                pages,
                mapped_bytes,
                skew_bytes,
                protection,
            })
        }
    }

    /// Memory of this process's own that holds a copy of `bytes`, and can be revoked in the same way.
    pub fn of_copy(bytes: &[u8]) -> Result<Self> {
        let (mapped_bytes, protection) = (bytes.len().max(1), PROT_READ | PROT_WRITE);
        // SAFETY: the new mapping has room for the copy.
        unsafe {
            let pages = checked(libc::mmap(
                ptr::null_mut(),
                mapped_bytes,
                protection,
                MAP_PRIVATE | MAP_ANONYMOUS,
                -1,
                0,
            ))?;
            ptr::copy_nonoverlapping(bytes.as_ptr(), pages.cast(), bytes.len());
            Ok(Self {
                pages,
                mapped_bytes,
                skew_bytes: 0,
                protection,
            })
        }
    }

    pub fn start(&self) -> *const u8 {
        self.pages.cast::<u8>().wrapping_add(self.skew_bytes)
    }

    /// When this returns, no thread can reach the store through these addresses. None faults meanwhile.
    pub fn revoke(&self) -> Result<()> {
        let flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        // SAFETY: the range is this object's own, and no Rust reference points into it.
        checked(unsafe { libc::mmap(self.pages, self.mapped_bytes, self.protection, flags, -1, 0) })
            .map(drop)
    }
}

impl Drop for Alias {
    fn drop(&mut self) {
        // SAFETY: Java frees an alias only once no buffer points into it.
        unsafe { libc::munmap(self.pages, self.mapped_bytes) };
    }
}

fn checked(pages: *mut c_void) -> Result<*mut c_void> {
    if pages == MAP_FAILED {
        let cause = io::Error::last_os_error();
        return Err(Error::new(
            Cause::System,
            format!("cannot map memory for a buffer: {cause}"),
        ));
    }
    Ok(pages)
}
