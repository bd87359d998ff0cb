//! Loading a packet into the cache ahead of its use.

/// Enough for the headers and a short request or reply.
const MOST_BYTES: usize = 256;
const LINE_BYTES: usize = 64;

/// Starts to load the beginning of `packet`, and does not wait for it.
#[inline]
pub fn prefetch(packet: &[u8]) {
    for line in packet[..packet.len().min(MOST_BYTES)].chunks(LINE_BYTES) {
        let address = line.as_ptr();
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch is a hint that never faults.
        unsafe {
            std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: as above.
        unsafe {
            std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly));
        }
    }
}
