//! Which process is at the other end of a Unix socket.

use std::os::fd::AsRawFd;

use rustix::process::Pid;

/// There is none for a process outside the server's PID namespace, which the kernel reports as 0.
/// `rustix::net::sockopt::socket_peercred` would put that in a type that cannot be zero.
pub(super) fn process(socket: &socket2::Socket) -> Option<Pid> {
    let mut credentials = libc::ucred {
        pid: 0,
        uid: 0,
        gid: 0,
    };
    let mut length = size_of::<libc::ucred>() as libc::socklen_t;
    // SAFETY: both pointers are to locals, and `length` is the size of the first.
    let result = unsafe {
        libc::getsockopt(
            socket.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_PEERCRED,
            (&raw mut credentials).cast(),
            &raw mut length,
        )
    };
    Pid::from_raw(credentials.pid).filter(|_| result == 0)
}
