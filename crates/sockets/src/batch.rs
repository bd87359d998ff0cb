//! Many UDP packets with one system call. Neither direction ever waits.

use std::{
    io,
    mem::{self, MaybeUninit},
    net::{IpAddr, SocketAddr},
    os::fd::{AsRawFd, BorrowedFd},
    ptr,
};

use rustix::net::SocketAddrAny;

/// The most packets of one call.
pub const BATCH_PACKETS: usize = 32;

/// One packet to send. Its addresses must be of the socket's own family.
#[derive(Clone, Copy, Debug)]
pub struct Outgoing<'a> {
    /// The address to send from, for a socket that is bound to all of them.
    pub source: Option<IpAddr>,
    /// Where it goes.
    pub peer: SocketAddr,
    /// What it holds.
    pub bytes: &'a [u8],
}

/// A control message that names a source address. Its data follows the header without padding.
#[repr(C)]
struct Control {
    header: libc::cmsghdr,
    source: Source,
}

#[repr(C)]
union Source {
    four: libc::in_pktinfo,
    six: libc::in6_pktinfo,
}

/// What one header points to.
struct Parts {
    peer: SocketAddrAny,
    bytes: libc::iovec,
    control: Control,
}

/// Shows `visit` each waiting packet with its sender, and returns how many there were. Each gets an
/// equal part of `buffer`, and a longer one is cut short.
pub fn receive_batch(
    socket: BorrowedFd<'_>,
    buffer: &mut [u8],
    mut visit: impl FnMut(SocketAddr, &[u8]),
) -> io::Result<usize> {
    let each_bytes = buffer.len() / BATCH_PACKETS;
    // SAFETY: these are C structures of numbers and pointers, for which zero is a valid value.
    let (mut headers, mut pieces, mut peers): (
        [libc::mmsghdr; BATCH_PACKETS],
        [libc::iovec; BATCH_PACKETS],
        [libc::sockaddr_in6; BATCH_PACKETS],
    ) = unsafe { mem::zeroed() };
    let rooms = buffer.chunks_exact_mut(each_bytes);
    for (((header, piece), peer), room) in
        (headers.iter_mut().zip(&mut pieces).zip(&mut peers)).zip(rooms)
    {
        (piece.iov_base, piece.iov_len) = (room.as_mut_ptr().cast(), room.len());
        let header = &mut header.msg_hdr;
        (header.msg_iov, header.msg_iovlen) = (piece, 1);
        header.msg_namelen = size_of_val(peer) as _;
        header.msg_name = ptr::from_mut(peer).cast();
    }
    let (socket, flags) = (socket.as_raw_fd(), libc::MSG_DONTWAIT as _);
    let (first, most) = (headers.as_mut_ptr(), BATCH_PACKETS as _);
    // SAFETY: each header points to an address and a room of the lengths that it gives, and all of
    // them outlive the call.
    let count = unsafe { libc::recvmmsg(socket, first, most, flags, ptr::null_mut()) };
    let count = usize::try_from(count).map_err(|_| io::Error::last_os_error())?;
    let rooms = buffer.chunks_exact(each_bytes);
    for ((header, peer), room) in headers[..count].iter().zip(&peers).zip(rooms) {
        let length = header.msg_hdr.msg_namelen.clamp(2, size_of_val(peer) as _);
        // SAFETY: `peer` is initialised, and `length` covers its family and no more than all of it.
        let peer = unsafe { SocketAddrAny::read(ptr::from_ref(peer).cast(), length) };
        if let Ok(peer) = peer.try_into() {
            visit(peer, &room[..each_bytes.min(header.msg_len as usize)]);
        }
    }
    Ok(count)
}

/// Sends the packets. One that the kernel refuses is lost, as it might have been on the way.
pub fn send_batch<'a>(socket: BorrowedFd<'_>, mut packets: impl Iterator<Item = Outgoing<'a>>) {
    loop {
        let mut parts = [const { MaybeUninit::<Parts>::uninit() }; BATCH_PACKETS];
        let mut headers = [MaybeUninit::<libc::mmsghdr>::uninit(); BATCH_PACKETS];
        let mut count = 0;
        for ((header, parts), packet) in headers.iter_mut().zip(&mut parts).zip(&mut packets) {
            header.write(describe(packet, parts));
            count += 1;
        }
        let mut done = 0;
        while done < count {
            let (rest, flags) = (&mut headers[done..count], libc::MSG_DONTWAIT as _);
            let (first, length) = (rest.as_mut_ptr().cast(), rest.len() as _);
            // SAFETY: these headers were written above. They point into `parts` and into the
            // packets' bytes, which outlive the call.
            let sent = unsafe { libc::sendmmsg(socket.as_raw_fd(), first, length, flags) };
            done += sent.max(1) as usize;
        }
        if count < BATCH_PACKETS {
            return;
        }
    }
}

fn describe(packet: Outgoing<'_>, parts: &mut MaybeUninit<Parts>) -> libc::mmsghdr {
    // SAFETY: these are C structures of numbers and pointers, for which zero is a valid value.
    let (mut message, control): (libc::mmsghdr, Control) = unsafe { mem::zeroed() };
    let parts = parts.write(Parts {
        peer: packet.peer.into(),
        bytes: libc::iovec {
            iov_base: packet.bytes.as_ptr().cast_mut().cast(),
            iov_len: packet.bytes.len(),
        },
        control,
    });
    let header = &mut message.msg_hdr;
    header.msg_namelen = parts.peer.addr_len();
    header.msg_name = parts.peer.as_mut_ptr().cast();
    (header.msg_iov, header.msg_iovlen) = (&raw mut parts.bytes, 1);
    if let Some(source) = packet.source {
        header.msg_controllen = parts.control.name(source) as _;
        header.msg_control = (&raw mut parts.control).cast();
    }
    message
}

impl Control {
    /// Returns the length of the message.
    fn name(&mut self, source: IpAddr) -> usize {
        let data_bytes;
        (self.header.cmsg_level, self.header.cmsg_type, data_bytes) = match source {
            IpAddr::V4(source) => {
                self.source.four.ipi_spec_dst.s_addr = u32::from_ne_bytes(source.octets());
                let bytes = size_of::<libc::in_pktinfo>();
                (libc::IPPROTO_IP, libc::IP_PKTINFO, bytes)
            }
            IpAddr::V6(source) => {
                self.source.six.ipi6_addr.s6_addr = source.octets();
                let bytes = size_of::<libc::in6_pktinfo>();
                (libc::IPPROTO_IPV6, libc::IPV6_PKTINFO, bytes)
            }
        };
        let length = size_of::<libc::cmsghdr>() + data_bytes;
        self.header.cmsg_len = length as _;
        length
    }
}
