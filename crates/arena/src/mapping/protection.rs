//! The memory protection key that closes an attached client's writable mapping to its own code.
//!
//! A thread's rights are in a register, so opening the key for one thread opens it for no other.
//! One key serves all of a process's arenas, since there are only fifteen.

use std::{
    io,
    marker::PhantomData,
    sync::atomic::{AtomicI32, Ordering},
};

use super::region::Region;

const UNASKED: i32 = 0;
const NONE: i32 = -1;
/// An atomic and not a lock, which a child of `fork` could inherit closed.
static KEY: AtomicI32 = AtomicI32::new(UNASKED);

/// How this process's writable mappings are kept from stray writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    /// A protection key makes any access from outside the library fault.
    Key,
    /// They only lie at random addresses, so a stray write is unlikely to hit one.
    Hidden,
}

impl Protection {
    /// What this process gets.
    pub fn available() -> Self {
        if key().is_some() {
            Self::Key
        } else {
            Self::Hidden
        }
    }

    /// The name that `INFO` shows.
    pub fn name(self) -> &'static str {
        match self {
            Self::Key => "mpk",
            Self::Hidden => "hidden",
        }
    }
}

fn key() -> Option<i32> {
    if KEY.load(Ordering::Acquire) == UNASKED {
        let key = register::allocate().unwrap_or(NONE);
        // A thread that loses this race wastes its key.
        let _ = KEY.compare_exchange(UNASKED, key, Ordering::AcqRel, Ordering::Acquire);
    }
    Some(KEY.load(Ordering::Acquire)).filter(|&key| key > 0)
}

/// Puts `region` under the key, and returns the key's bits in the register, or 0 if there is none.
pub(super) fn protect(region: &Region) -> io::Result<u32> {
    let Some(key) = key() else { return Ok(0) };
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the range is the region's own, and keeps the access that it has.
    match unsafe {
        libc::syscall(
            libc::SYS_pkey_mprotect,
            region.start.as_ptr(),
            region.length,
            access,
            key,
        )
    } {
        0 => Ok(0b11 << (2 * key)),
        _ => Err(io::Error::last_os_error()),
    }
}

/// This thread's access to the writable mapping, changed until the guard is dropped. Every way out
/// of a scope drops it, a panic too.
#[must_use = "the access goes back at once"]
pub struct Access {
    /// The key's bits if they were changed, and what they were.
    changed: (u32, u32),
    this_thread: PhantomData<*const ()>,
}

impl Access {
    #[inline(always)]
    pub(super) fn set(key_bits: u32, open: bool) -> Self {
        let mut changed = (0, 0);
        if key_bits != 0 {
            let rights = register::read();
            if (rights & key_bits == 0) != open {
                changed = (key_bits, rights & key_bits);
                register::write(if open {
                    rights & !key_bits
                } else {
                    rights | key_bits
                });
            }
        }
        Self {
            changed,
            this_thread: PhantomData,
        }
    }
}

impl Drop for Access {
    #[inline(always)]
    fn drop(&mut self) {
        let (key_bits, before) = self.changed;
        if key_bits != 0 {
            register::write(register::read() & !key_bits | before);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::{asm, x86_64::__cpuid_count};

    /// A new key, closed in this thread. Every other thread starts with all keys closed.
    pub fn allocate() -> Option<i32> {
        const ENABLED_BY_KERNEL: u32 = 1 << 4;
        const DISABLE_ACCESS: libc::c_ulong = 1;
        if __cpuid_count(0, 0).eax < 7 || __cpuid_count(7, 0).ecx & ENABLED_BY_KERNEL == 0 {
            return None;
        }
        // SAFETY: the call takes no pointer.
        let key =
            unsafe { libc::syscall(libc::SYS_pkey_alloc, 0 as libc::c_ulong, DISABLE_ACCESS) };
        (key > 0).then_some(key as i32)
    }

    #[inline(always)]
    pub fn read() -> u32 {
        let rights;
        // SAFETY: this runs only once a key exists, so the instruction does too.
        unsafe {
            asm!("rdpkru", in("ecx") 0, out("eax") rights, out("edx") _, options(nomem, nostack, preserves_flags))
        };
        rights
    }

    #[inline(always)]
    pub fn write(rights: u32) {
        // SAFETY: as above. Without `nomem` the compiler moves no access to memory across it.
        unsafe {
            asm!("wrpkru", in("eax") rights, in("ecx") 0, in("edx") 0, options(nostack, preserves_flags))
        };
    }
}

/// No key is ever allocated here, so the register is never used.
#[cfg(not(target_arch = "x86_64"))]
mod register {
    pub fn allocate() -> Option<i32> {
        None
    }

    pub fn read() -> u32 {
        0
    }

    pub fn write(_: u32) {}
}
