//! Taking some UDP ports of an interface away from the kernel. Each failure says what to do about it.

use std::{
    io,
    net::IpAddr,
    ops::RangeInclusive,
    os::fd::{AsFd, AsRawFd, OwnedFd},
    thread,
    time::{Duration, Instant},
};

use rustix::io::Errno;

use crate::{
    Interface, Receiver, Sender,
    bpf::{self, Mode},
    program, queue,
};

const PRIVILEGES: &str = "run as root, or grant the capabilities with \
    `setcap cap_net_admin,cap_net_raw,cap_bpf,cap_ipc_lock+ep PROGRAM`";
/// Packets for further addresses, or on further queues, go through the kernel.
const MOST_ADDRESSES: usize = 64;
const MOST_QUEUES: usize = 256;
/// The interface's last user may be just leaving.
const DETACH_PATIENCE: Duration = Duration::from_secs(1);

/// The program on an interface. It is detached on drop, and when the process ends in any way.
pub struct Redirect {
    _link: OwnedFd,
    _map: OwnedFd,
}

impl Redirect {
    /// Redirects UDP for `ports` at the interface's addresses, and opens a socket on each of its queues.
    pub fn attach(
        interface: &Interface,
        ports: &RangeInclusive<u16>,
    ) -> io::Result<(Self, Vec<(Receiver, Sender)>)> {
        let addresses: &[IpAddr] = &interface.addresses;
        let addresses = &addresses[..addresses.len().min(MOST_ADDRESSES)];
        let queues = interface.queues.min(MOST_QUEUES) as u32;
        let map = bpf::create_map(queues).map_err(explain("making its map"))?;
        let program = program::assemble(addresses, ports, map.as_raw_fd());
        let program = bpf::load(&program).map_err(explain("loading its program"))?;
        let (link, mode) = link(&program, interface).map_err(explain("attaching its program"))?;
        let open = |number| {
            let halves = queue::open(interface.index, number, mode == Mode::Driver)?;
            bpf::insert(&map, number, halves.0.as_fd()).map(|()| halves)
        };
        let sockets = (0..queues).map(open).collect::<io::Result<_>>();
        let sockets = sockets.map_err(explain("opening a socket"))?;
        Ok((
            Self {
                _link: link,
                _map: map,
            },
            sockets,
        ))
    }
}

fn link(program: &OwnedFd, interface: &Interface) -> io::Result<(OwnedFd, Mode)> {
    let link = |mode| bpf::link(program, interface.index, mode).map(|link| (link, mode));
    let started = Instant::now();
    loop {
        match link(Mode::Driver) {
            Err(error) if !is_taken(&error) => return link(Mode::Generic),
            Err(_) if started.elapsed() < DETACH_PATIENCE => {
                thread::sleep(Duration::from_millis(50))
            }
            outcome => return outcome,
        }
    }
}

fn is_taken(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::BUSY | Errno::EXIST)
    )
}

fn explain(step: &'static str) -> impl Fn(io::Error) -> io::Error {
    move |error| {
        let remedy = match Errno::from_io_error(&error) {
            Some(Errno::PERM | Errno::ACCESS) => PRIVILEGES,
            _ if is_taken(&error) => {
                "an interface takes one XDP program, and another process has one there; \
                 stop that process (`ip link` shows the program), or use kernel UDP"
            }
            Some(Errno::NOBUFS | Errno::NOMEM) => {
                "each queue locks 5 MiB of memory; raise `ulimit -l`, or grant cap_ipc_lock"
            }
            _ => "it needs Linux 5.9 or later with CONFIG_XDP_SOCKETS; kernel UDP works without",
        };
        io::Error::new(error.kind(), format!("{step} failed: {error}; {remedy}"))
    }
}
