//! What the workers need from the C library's allocator.

/// Gives every large buffer a mapping of its own, so that it grows by remapping and leaves nothing
/// behind. Left alone, glibc raises this threshold to 32 MiB, and copies anything smaller as it grows.
pub(crate) fn map_large_buffers() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `mallopt` takes no pointer, and may be called at any time.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 512 * hither_limits::KIB as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 * hither_limits::MIB as i32);
    }
}
