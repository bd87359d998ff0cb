//! Giving an arena to another process, and being that process.

use std::{
    io,
    os::fd::{BorrowedFd, OwnedFd},
    sync::atomic::{Ordering, fence},
};

use crate::{
    Access, Account, Arena, Canvas, Extent, Offset, Owner,
    layout::{self, CLIENT_LIMIT_BYTES, MAGIC, RETIRED},
    mapping::Mapping,
};

/// The version of the layout of an arena and of the store in it. Processes that share one must agree.
pub const LAYOUT_VERSION: u8 = (layout::MAGIC_VALUE >> 56) as u8;

impl Arena {
    /// Maps the server's file as the client `owner`.
    pub fn attach(file: OwnedFd, owner: Owner) -> io::Result<Self> {
        // The server accounts for this memory, and keeps a limit for clients in the header.
        let arena = Self::around(
            Mapping::attach(file)?,
            owner,
            Account::standalone(usize::MAX),
        );
        let magic = arena.open().map(|_open| arena.load(MAGIC));
        match magic == Some(layout::MAGIC_VALUE) {
            true => Ok(arena),
            false => Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "this tenant's memory is corrupt",
            )),
        }
    }

    /// Who this process is.
    #[inline(always)]
    pub fn process(&self) -> Owner {
        self.owner
    }

    /// The file, unless it has been closed.
    pub fn file(&self) -> Option<BorrowedFd<'_>> {
        self.mapping.file()
    }

    /// Saves a file descriptor, for an arena that no client will get.
    pub fn close_file(&mut self) {
        self.mapping.close_file();
    }

    /// Lets this thread use the arena while the guard lives; a client must do so around every use.
    /// There is no guard in a child of `fork`, which has no writable mapping and no slots of its own.
    #[inline(always)]
    pub fn open(&self) -> Option<Access> {
        (!self.mapping.is_inherited()).then(|| self.mapping.access(true))
    }

    /// Undoes [`Self::open`] while the guard lives, for a call back into the application.
    #[inline(always)]
    pub fn shut(&self) -> Access {
        self.mapping.access(false)
    }

    /// Bytes that may be handed to the application: a client cannot write through them, and can
    /// read them without [`Self::open`].
    #[inline(always)]
    pub fn exposed(&self, offset: Offset, length: usize) -> &[u8] {
        self.mapping.exposed(offset, length)
    }

    /// Maps the start of an extent for a client's application to fill.
    pub fn canvas(&self, extent: Extent, length: usize) -> io::Result<Canvas> {
        self.mapping.canvas(extent.0, length)
    }

    /// Sets how large clients may make the arena, and charges for what they have done meanwhile.
    pub fn set_client_limit(&self, limit_bytes: impl FnOnce(usize) -> usize) {
        self.settle();
        self.hint(
            CLIENT_LIMIT_BYTES,
            limit_bytes(self.usage().used_bytes) as u64,
        );
    }

    /// Tells clients that the data is no longer here.
    pub fn retire(&self) {
        self.retired_here.store(true, Ordering::Relaxed);
        fence(Ordering::Release);
        self.store(RETIRED, 1);
        self.wake_clients(u32::MAX);
    }

    /// Whether the data is no longer here.
    #[inline(always)]
    pub fn is_retired(&self) -> bool {
        self.load(RETIRED) != 0
    }

    /// Marks the arena corrupt if its header has been overwritten or punched out.
    #[inline(always)]
    pub fn check_header(&self) {
        if self.load(MAGIC) != layout::MAGIC_VALUE || (self.is_retired() && self.is_false_alarm()) {
            self.mark_corrupt();
        }
    }

    /// Whether a client has marked the arena as retired. Everyone would look for its successor for ever.
    #[cold]
    fn is_false_alarm(&self) -> bool {
        fence(Ordering::Acquire);
        self.owner == Owner::SERVER && !self.retired_here.load(Ordering::Relaxed)
    }
}
