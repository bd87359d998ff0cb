//! A word that the kernel changes when the server dies, however it dies.
//!
//! It is a robust futex that a thread of the server holds for good. It has a file of its own, which
//! clients can only read, so that no tenant can tell another that the server is gone.

use std::{
    io,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    sync::{
        atomic::{AtomicU32, Ordering},
        mpsc,
    },
    thread,
};

use rustix::{
    fs::{self, MemfdFlags, SealFlags},
    mm::ProtFlags,
};

use super::region::Region;

/// `FUTEX_OWNER_DIED`.
const OWNER_DIED: u32 = 1 << 30;
const BYTES: usize = 4;

/// A client's end.
pub struct Lifeline(Region);

impl Lifeline {
    /// Makes the server's end, and returns the file that clients map.
    pub fn hold() -> io::Result<OwnedFd> {
        let file = fs::memfd_create(
            "hither-lifeline",
            MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING,
        )?;
        fs::ftruncate(&file, BYTES as u64)?;
        let held = Self(Region::map(
            file.as_fd(),
            0,
            BYTES,
            ProtFlags::READ | ProtFlags::WRITE,
        )?);
        fs::fcntl_add_seals(
            &file,
            SealFlags::SHRINK | SealFlags::GROW | SealFlags::FUTURE_WRITE | SealFlags::SEAL,
        )?;
        let (sender, registered) = mpsc::channel();
        thread::Builder::new()
            .name("lifeline".to_owned())
            .spawn(move || held.keep(&sender))?;
        registered.recv().map_err(io::Error::other)?.map(|()| file)
    }

    /// Maps the file of [`Self::hold`].
    pub fn watch(file: BorrowedFd<'_>) -> io::Result<Self> {
        if fs::fstat(file)?.st_size != BYTES as _ {
            return Err(io::ErrorKind::InvalidData.into());
        }
        Region::map(file, 0, BYTES, ProtFlags::READ).map(Self)
    }

    /// Whether the server is still running.
    #[inline(always)]
    pub fn is_alive(&self) -> bool {
        // A relaxed load is the one atomic access that read-only memory allows.
        self.word().load(Ordering::Relaxed) & OWNER_DIED == 0
    }

    #[inline(always)]
    fn word(&self) -> &AtomicU32 {
        // SAFETY: the mapping is page-aligned, has these four bytes, and lives as long as `self`.
        unsafe { self.0.start.cast().as_ref() }
    }

    /// Replaces this thread's list of robust futexes with one that holds only the word.
    fn keep(&self, registered: &mpsc::Sender<io::Result<()>>) -> ! {
        self.word().store(
            rustix::thread::gettid().as_raw_nonzero().get() as u32,
            Ordering::SeqCst,
        );
        // The kernel's `robust_list_head`: the first entry, the distance from an entry to its word,
        // and a pending entry. After it comes the one entry, which points back to the head.
        let list = Box::into_raw(Box::new([0usize; 4]));
        let (head, entry) = (
            list.expose_provenance(),
            list.expose_provenance() + 3 * size_of::<usize>(),
        );
        // SAFETY: the list is leaked and this function never returns, so the list and the word are
        // there when the kernel walks it. The thread takes no robust mutex of the C library.
        let result = unsafe {
            list.write([
                entry,
                self.0.start.addr().get().wrapping_sub(entry),
                0,
                head,
            ]);
            libc::syscall(libc::SYS_set_robust_list, list, 3 * size_of::<usize>())
        };
        let _ = registered.send(if result == 0 {
            Ok(())
        } else {
            Err(io::Error::last_os_error())
        });
        loop {
            thread::park();
        }
    }
}
