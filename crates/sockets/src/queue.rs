//! One AF_XDP socket, as a half that receives and a half that sends.
//!
//! Its memory is cut into frames. The first belong to the receiver and the rest to the sender, and
//! each frame is at any moment either in a ring, and so the kernel's, or its half's alone.

use std::{
    io, mem,
    os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd},
    slice,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use libc::xdp_desc;
use rustix::net::{
    AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, recv, send, socket_with,
};

use crate::{
    prefetch,
    ring::{Mapping, Ring},
};

const FRAME_BYTES: usize = 2048;
const RECEIVE_FRAMES: u32 = 2048;
const SEND_FRAMES: u32 = 512;
/// The kernel frees a queue some time after its last socket has closed.
const REBIND_PATIENCE: Duration = Duration::from_secs(5);

struct Socket {
    descriptor: OwnedFd,
    frames: Mapping,
}

impl Socket {
    /// Where `length` bytes at `offset` are, if they lie inside the frames.
    #[inline]
    fn place(&self, offset: u64, length: usize) -> Option<*mut u8> {
        let is_inside = (offset as usize).checked_add(length)? <= self.frames.bytes;
        is_inside.then(|| self.frames.start.wrapping_add(offset as usize))
    }
}

/// Takes the Ethernet frames that were redirected to one queue.
pub struct Receiver {
    arrived: Ring<xdp_desc>,
    /// Has an entry for each of this half's frames, and so always has room.
    empty: Ring<u64>,
    socket: Arc<Socket>,
    is_zero_copy: bool,
}

/// Sends Ethernet frames from one queue.
pub struct Sender {
    /// Has an entry for each of this half's frames, and so always has room.
    leaving: Ring<xdp_desc>,
    completed: Ring<u64>,
    /// The frame that was used last comes first, since it is still in the cache.
    free: Vec<u64>,
    socket: Arc<Socket>,
}

/// Tries zero-copy first if `may_share` says that the driver runs the program.
pub(crate) fn open(interface: u32, queue: u32, may_share: bool) -> io::Result<(Receiver, Sender)> {
    let (started, mut is_zero_copy) = (Instant::now(), may_share);
    loop {
        // A failed `bind` may take the socket's rings with it, so each attempt makes its own.
        let (mut receiver, sender) = unbound()?;
        receiver.is_zero_copy = is_zero_copy;
        match bind(&receiver.socket.descriptor, interface, queue, is_zero_copy) {
            Ok(()) => return Ok((receiver, sender)),
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {
                if started.elapsed() > REBIND_PATIENCE {
                    return Err(error);
                }
                thread::sleep(Duration::from_millis(100));
            }
            Err(_) if is_zero_copy => is_zero_copy = false,
            Err(error) => return Err(error),
        }
    }
}

fn unbound() -> io::Result<(Receiver, Sender)> {
    let descriptor = socket_with(
        AddressFamily::XDP,
        SocketType::RAW,
        SocketFlags::CLOEXEC,
        None,
    )?;
    let frames = Mapping::anonymous((RECEIVE_FRAMES + SEND_FRAMES) as usize * FRAME_BYTES)?;
    let layout = configure(&descriptor, &frames)?;
    let socket = Arc::new(Socket { descriptor, frames });
    let offset = |frame: u32| u64::from(frame) * FRAME_BYTES as u64;
    let (descriptor, receive, send) = (&socket.descriptor, RECEIVE_FRAMES, SEND_FRAMES);
    // SAFETY: `configure` has made these four rings with these capacities, and each is mapped once.
    // The ring of empty frames has room for all that are pushed.
    unsafe {
        let mut receiver = Receiver {
            arrived: Ring::map(descriptor, libc::XDP_PGOFF_RX_RING as _, layout.rx, receive)?,
            empty: Ring::map(
                descriptor,
                libc::XDP_UMEM_PGOFF_FILL_RING,
                layout.fr,
                receive,
            )?,
            socket: socket.clone(),
            is_zero_copy: false,
        };
        (0..receive).for_each(|frame| receiver.empty.push(offset(frame)));
        receiver.empty.publish();
        let sender = Sender {
            leaving: Ring::map(descriptor, libc::XDP_PGOFF_TX_RING as _, layout.tx, send)?,
            completed: Ring::map(
                descriptor,
                libc::XDP_UMEM_PGOFF_COMPLETION_RING,
                layout.cr,
                send,
            )?,
            free: (receive..receive + send).map(offset).collect(),
            socket: socket.clone(),
        };
        Ok((receiver, sender))
    }
}

fn configure(socket: &OwnedFd, frames: &Mapping) -> io::Result<libc::xdp_mmap_offsets> {
    // SAFETY: these are C structures of numbers, for which zero is a valid value.
    let (mut memory, mut layout): (libc::xdp_umem_reg, libc::xdp_mmap_offsets) =
        unsafe { mem::zeroed() };
    memory.addr = frames.start.expose_provenance() as u64;
    (memory.len, memory.chunk_size) = (frames.bytes as u64, FRAME_BYTES as u32);
    set(socket, libc::XDP_UMEM_REG, &memory)?;
    set(socket, libc::XDP_RX_RING, &RECEIVE_FRAMES)?;
    set(socket, libc::XDP_UMEM_FILL_RING, &RECEIVE_FRAMES)?;
    set(socket, libc::XDP_TX_RING, &SEND_FRAMES)?;
    set(socket, libc::XDP_UMEM_COMPLETION_RING, &SEND_FRAMES)?;
    let (mut length, option) = (size_of_val(&layout) as _, libc::XDP_MMAP_OFFSETS);
    let (socket, place) = (socket.as_raw_fd(), (&raw mut layout).cast());
    // SAFETY: the kernel writes at most `length` bytes. One that has links for XDP, which the
    // caller has used by now, fills in all of them.
    check(unsafe { libc::getsockopt(socket, libc::SOL_XDP, option, place, &raw mut length) })?;
    Ok(layout)
}

fn set<T>(socket: &OwnedFd, option: i32, value: &T) -> io::Result<()> {
    let (value, length): (*const T, _) = (value, size_of::<T>() as _);
    // SAFETY: the kernel reads `length` bytes. It pins the pages of the frames, so it never writes
    // to whatever is mapped at their address later.
    check(unsafe {
        libc::setsockopt(
            socket.as_raw_fd(),
            libc::SOL_XDP,
            option,
            value.cast(),
            length,
        )
    })
}

fn bind(socket: &OwnedFd, interface: u32, queue: u32, is_zero_copy: bool) -> io::Result<()> {
    let mode = if is_zero_copy {
        libc::XDP_ZEROCOPY
    } else {
        libc::XDP_COPY
    };
    let address = libc::sockaddr_xdp {
        sxdp_family: libc::AF_XDP as u16,
        sxdp_flags: mode | libc::XDP_USE_NEED_WAKEUP,
        sxdp_ifindex: interface,
        sxdp_queue_id: queue,
        sxdp_shared_umem_fd: 0,
    };
    let length = size_of_val(&address) as _;
    // SAFETY: the kernel reads `length` bytes.
    check(unsafe { libc::bind(socket.as_raw_fd(), (&raw const address).cast(), length) })
}

fn check(result: i32) -> io::Result<()> {
    match result {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

impl Receiver {
    /// Whether the card writes straight into this process's memory.
    pub fn is_zero_copy(&self) -> bool {
        self.is_zero_copy
    }

    /// Whether a frame waits. It makes no system call.
    #[inline]
    pub fn has_frames(&self) -> bool {
        self.arrived.available() > 0
    }

    /// Shows `visit` up to `most` frames, and returns how many.
    #[inline]
    pub fn receive(&mut self, most: usize, mut visit: impl FnMut(&[u8])) -> usize {
        // Another core or the card has written them, so each is a cache miss, and these can overlap.
        for frame in self.arrived.peek(most as u32) {
            if let Some(start) = self.socket.place(frame.addr, frame.len as usize) {
                // SAFETY: the bytes are inside the mapping, and this half's until they are pushed.
                prefetch(unsafe { slice::from_raw_parts(start, frame.len as usize) });
            }
        }
        let count = self.arrived.consume(most as u32, |frame| {
            if let Some(start) = self.socket.place(frame.addr, frame.len as usize) {
                // SAFETY: the bytes are inside the mapping, and this half's until they are pushed.
                visit(unsafe { slice::from_raw_parts(start, frame.len as usize) });
            }
            // SAFETY: the kernel took this frame out of the ring, so there is room for it.
            unsafe { self.empty.push(frame.addr & !(FRAME_BYTES as u64 - 1)) };
        });
        if count > 0 {
            self.empty.publish();
        }
        if self.is_zero_copy && self.empty.needs_wakeup() {
            let _ = recv(&self.socket.descriptor, &mut [0; 0], RecvFlags::DONTWAIT);
        }
        count as usize
    }
}

impl AsFd for Receiver {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.descriptor.as_fd()
    }
}

impl Sender {
    /// Queues the frame that `fill` writes and whose length it returns. While every frame is on its
    /// way there is none to fill, and the packet is lost.
    #[inline]
    pub fn push(&mut self, fill: impl FnOnce(&mut [u8]) -> usize) {
        if self.free.is_empty() {
            self.flush();
        }
        let Some(addr) = self.free.pop() else { return };
        let Some(start) = self.socket.place(addr, FRAME_BYTES) else {
            return;
        };
        // SAFETY: the frame is inside the mapping, and as it was free nobody else uses it.
        let length = fill(unsafe { slice::from_raw_parts_mut(start, FRAME_BYTES) });
        let (len, options) = (length.min(FRAME_BYTES) as u32, 0);
        // SAFETY: a frame that was free is not in the ring, so there is room for it.
        unsafe { self.leaving.push(xdp_desc { addr, len, options }) };
    }

    /// Sends what is queued. What the interface will not take now goes with the next call.
    pub fn flush(&mut self) {
        self.leaving.publish();
        // In copy mode each system call sends only a few frames.
        let mut before = u32::MAX;
        while let untaken @ 1.. = self.leaving.untaken()
            && untaken < before
            && self.leaving.needs_wakeup()
        {
            let _ = send(&self.socket.descriptor, &[], SendFlags::DONTWAIT);
            before = untaken;
        }
        self.completed
            .consume(SEND_FRAMES, |frame| self.free.push(frame));
    }
}
