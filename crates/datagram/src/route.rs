//! Where packets go, and packets that wait to go there.

use std::net::SocketAddr;

/// The start of an Ethernet frame: the next machine's hardware address, and then this one's.
pub type Hop = [u8; 12];

/// The way between two ports, as this end sees it. An IPv4 address is never in its IPv6 form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    /// This end.
    pub local: SocketAddr,
    /// The other end.
    pub peer: SocketAddr,
    /// Known once a packet has come through AF_XDP. Without it a packet goes through the kernel.
    pub hop: Option<Hop>,
}

impl Route {
    /// A way through the kernel.
    pub fn new(local: SocketAddr, peer: SocketAddr) -> Self {
        let plain = |address: SocketAddr| match address.ip().to_canonical() {
            ip if ip.is_ipv4() => SocketAddr::new(ip, address.port()),
            _ => address,
        };
        Self {
            local: plain(local),
            peer: plain(peer),
            hop: None,
        }
    }
}

/// Packets that leave together. It keeps its memory from one batch to the next.
#[derive(Debug, Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    /// Each packet's route and length.
    packets: Vec<(Route, usize)>,
}

impl Outbox {
    /// Adds a copy of `packet`.
    #[inline]
    pub fn push(&mut self, route: &Route, packet: &[u8]) {
        self.bytes.extend_from_slice(packet);
        self.packets.push((*route, packet.len()));
    }

    /// The number of packets.
    #[inline]
    pub fn len(&self) -> usize {
        self.packets.len()
    }

    /// Whether there is no packet.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.packets.is_empty()
    }

    /// The packets, oldest first.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (&Route, &[u8])> {
        let mut rest = self.bytes.as_slice();
        (self.packets.iter())
            .filter_map(move |(route, bytes)| Some((route, rest.split_off(..*bytes)?)))
    }

    /// Forgets every packet.
    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.packets.clear();
    }
}
