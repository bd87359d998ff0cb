//! The four requests of the `bpf` system call that a redirect needs. Each structure is the start of
//! its member of `union bpf_attr` in `linux/bpf.h`; the kernel takes the rest as zero.

use std::{
    io,
    os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd},
};

use crate::program::Instruction;

const MAP_CREATE: libc::c_long = 0;
const MAP_UPDATE_ELEM: libc::c_long = 2;
const PROG_LOAD: libc::c_long = 5;
const LINK_CREATE: libc::c_long = 28;
const MAP_TYPE_XSKMAP: u32 = 17;
const PROG_TYPE_XDP: u32 = 6;
const ATTACH_XDP: u32 = 37;

/// Where a program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// In the kernel's own receive path, which works with any driver.
    Generic = 2,
    /// In the driver, which zero-copy needs.
    Driver = 4,
}

/// # Safety
/// `attributes` must be what `command` expects, and its pointers valid.
unsafe fn call<T>(command: libc::c_long, attributes: &T) -> io::Result<i32> {
    let pointer: *const T = attributes;
    // SAFETY: the caller vouches for the attributes, and these commands only read them.
    match unsafe { libc::syscall(libc::SYS_bpf, command, pointer, size_of::<T>()) } {
        ..0 => Err(io::Error::last_os_error()),
        result => Ok(result as i32),
    }
}

/// A map from the numbers of queues to their sockets.
pub fn create_map(queues: u32) -> io::Result<OwnedFd> {
    let (key_bytes, value_bytes) = (4, 4);
    let attributes = [MAP_TYPE_XSKMAP, key_bytes, value_bytes, queues];
    // SAFETY: the attributes hold no pointer, and the result is a new descriptor.
    unsafe { Ok(OwnedFd::from_raw_fd(call(MAP_CREATE, &attributes)?)) }
}

/// `map` must come from [`create_map`].
pub fn insert(map: &OwnedFd, queue: u32, socket: BorrowedFd<'_>) -> io::Result<()> {
    #[repr(C)]
    struct Update {
        map: i32,
        padding: u32,
        key: u64,
        value: u64,
        flags: u64,
    }
    let socket = socket.as_raw_fd();
    let attributes = Update {
        map: map.as_raw_fd(),
        padding: 0,
        key: (&raw const queue).expose_provenance() as u64,
        value: (&raw const socket).expose_provenance() as u64,
        flags: 0,
    };
    // SAFETY: the key and the value have the four bytes that the map was made for.
    unsafe { call(MAP_UPDATE_ELEM, &attributes).map(drop) }
}

pub fn load(program: &[Instruction]) -> io::Result<OwnedFd> {
    #[repr(C)]
    struct Load {
        kind: u32,
        count: u32,
        instructions: u64,
        licence: u64,
        log_version_and_flags: [u32; 6],
        name: [u8; 16],
    }
    let attributes = Load {
        kind: PROG_TYPE_XDP,
        count: program.len() as u32,
        instructions: program.as_ptr().expose_provenance() as u64,
        licence: c"Apache-2.0".as_ptr().expose_provenance() as u64,
        log_version_and_flags: [0; 6],
        name: *b"hither\0\0\0\0\0\0\0\0\0\0",
    };
    // SAFETY: the pointers are to `count` instructions and to a string that ends with a zero, and
    // the result is a new descriptor.
    unsafe { Ok(OwnedFd::from_raw_fd(call(PROG_LOAD, &attributes)?)) }
}

/// The program stays attached for as long as the result is open, and so no longer than the process lives.
pub fn link(program: &OwnedFd, interface: u32, mode: Mode) -> io::Result<OwnedFd> {
    let attributes = [
        program.as_raw_fd() as u32,
        interface,
        ATTACH_XDP,
        mode as u32,
    ];
    // SAFETY: the attributes hold no pointer, and the result is a new descriptor.
    unsafe { Ok(OwnedFd::from_raw_fd(call(LINK_CREATE, &attributes)?)) }
}
