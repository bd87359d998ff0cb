//! The back end that goes through the kernel, a batch of packets to each system call.

use std::{
    io::{self, ErrorKind},
    net::{IpAddr, SocketAddr},
    os::fd::{AsFd, BorrowedFd},
};

use hither_limits::{MIB, datagrams::PACKET_BYTES};
use hither_sockets::{BATCH_PACKETS, Outgoing, receive_batch, send_batch};
use socket2::{Domain, Socket, Type};

use crate::{Outbox, Route, frame::as_ipv6};

/// Room for a burst from many clients. The kernel lowers it to `net.core.rmem_max` and `wmem_max`.
const SOCKET_BYTES: usize = 4 * MIB;

/// Room for one batch. A packet that is too long shows by filling the byte to spare.
pub struct UdpBuffer(Box<[u8]>);

impl Default for UdpBuffer {
    fn default() -> Self {
        Self(vec![0; BATCH_PACKETS * (PACKET_BYTES + 1)].into())
    }
}

/// A UDP socket that never blocks. Any thread may send on it.
#[derive(Debug)]
pub struct Udp {
    socket: Socket,
    address: SocketAddr,
}

impl Udp {
    /// `::` means every address of both families.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
        if address.is_ipv6() {
            socket.set_only_v6(false)?;
        }
        socket.set_recv_buffer_size(SOCKET_BYTES)?;
        socket.set_send_buffer_size(SOCKET_BYTES)?;
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        let address = socket.local_addr()?.as_socket();
        let address = address.ok_or(ErrorKind::InvalidInput)?;
        Ok(Self { socket, address })
    }

    /// Where it is bound.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Shows `visit` one batch, and returns its length. Each route starts at [`Self::address`].
    #[inline]
    pub fn receive(&self, buffer: &mut UdpBuffer, mut visit: impl FnMut(&Route, &[u8])) -> usize {
        let visit = |peer, packet: &[u8]| visit(&Route::new(self.address, peer), packet);
        receive_batch(self.socket.as_fd(), &mut buffer.0, visit).unwrap_or(0)
    }

    /// Sends every packet of `outbox`.
    pub fn send(&self, outbox: &Outbox) {
        let in_family = |address: IpAddr| match self.address {
            SocketAddr::V4(_) => address,
            SocketAddr::V6(_) => as_ipv6(address).into(),
        };
        // On a machine with several addresses the kernel might choose one that the peer does not expect.
        let names_source = self.address.ip().is_unspecified();
        let packets = outbox.iter().map(|(route, bytes)| {
            let mut peer = route.peer;
            peer.set_ip(in_family(peer.ip()));
            let source = names_source.then(|| in_family(route.local.ip()));
            Outgoing {
                source,
                peer,
                bytes,
            }
        });
        send_batch(self.socket.as_fd(), packets);
    }
}

impl AsFd for Udp {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
