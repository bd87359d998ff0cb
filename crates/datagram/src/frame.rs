//! Ethernet, IP and UDP around a packet: the part of the kernel's work that AF_XDP leaves to us.

use std::net::{IpAddr, SocketAddr};

use crate::{Hop, Route};

const ETHERNET_BYTES: usize = 14;
const IPV4_BYTES: usize = 20;
const IPV6_BYTES: usize = 40;
const UDP_BYTES: usize = 8;
const IPV4: [u8; 2] = [0x08, 0x00];
const IPV6: [u8; 2] = [0x86, 0xdd];
const UDP: u8 = 17;
/// Version 4, and a header without options.
const PLAIN_IPV4: u8 = 0x45;
const DO_NOT_FRAGMENT: u8 = 0x40;
const HOP_LIMIT: u8 = 64;

/// The way back to a frame's sender, and its UDP payload, if it is one whole UDP packet.
#[inline]
pub fn parse(frame: &[u8]) -> Option<(Route, &[u8])> {
    let (ethernet, rest) = frame.split_first_chunk::<ETHERNET_BYTES>()?;
    let (peer, local, udp) = match *ethernet.last_chunk()? {
        IPV4 => parse_ipv4(rest)?,
        IPV6 => parse_ipv6(rest)?,
        _ => return None,
    };
    let header = udp.first_chunk::<UDP_BYTES>()?;
    let payload = udp.get(UDP_BYTES..usize::from(number(header, 4)))?;
    let mut hop = Hop::default();
    hop[..6].copy_from_slice(&ethernet[6..12]);
    hop[6..].copy_from_slice(&ethernet[..6]);
    let route = Route {
        local: SocketAddr::new(local, number(header, 2)),
        peer: SocketAddr::new(peer, number(header, 0)),
        hop: Some(hop),
    };
    // An answer to a group's address would reach every machine on the link.
    let is_from_group = ethernet[6] & 1 != 0;
    (!is_from_group).then_some((route, payload))
}

/// The source, the destination and the contents. Ethernet pads short frames, so more may follow those.
#[inline]
fn parse_ipv4(bytes: &[u8]) -> Option<(IpAddr, IpAddr, &[u8])> {
    let header = bytes.first_chunk::<IPV4_BYTES>()?;
    let is_fragment = number(header, 6) & 0x3fff != 0;
    if header[0] != PLAIN_IPV4 || is_fragment || header[9] != UDP || checksum(sum(header)) != 0 {
        return None;
    }
    let address = |at: usize| header[at..].first_chunk::<4>().copied().map(IpAddr::from);
    let contents = bytes.get(IPV4_BYTES..usize::from(number(header, 2)))?;
    Some((address(12)?, address(16)?, contents))
}

#[inline]
fn parse_ipv6(bytes: &[u8]) -> Option<(IpAddr, IpAddr, &[u8])> {
    let (header, rest) = bytes.split_first_chunk::<IPV6_BYTES>()?;
    if header[0] >> 4 != 6 || header[6] != UDP {
        return None;
    }
    let address = |at: usize| header[at..].first_chunk::<16>().copied().map(IpAddr::from);
    let contents = rest.get(..usize::from(number(header, 4)))?;
    Some((address(8)?, address(24)?, contents))
}

/// Writes the frame that carries `payload` along `route`, and returns its length. `frame` must have
/// room for the payload and 62 bytes of headers.
#[inline]
pub fn build(route: &Route, hop: &Hop, payload: &[u8], frame: &mut [u8]) -> usize {
    let udp_bytes = UDP_BYTES + payload.len();
    let (ethernet, ip) = frame.split_at_mut(ETHERNET_BYTES);
    ethernet[..12].copy_from_slice(hop);
    let (ether_type, ip_bytes, addresses_at) = match (route.local.ip(), route.peer.ip()) {
        (IpAddr::V4(local), IpAddr::V4(peer)) => {
            let [high, low] = ((IPV4_BYTES + udp_bytes) as u16).to_be_bytes();
            let start = [
                PLAIN_IPV4,
                0,
                high,
                low,
                0,
                0,
                DO_NOT_FRAGMENT,
                0,
                HOP_LIMIT,
                UDP,
                0,
                0,
            ];
            ip[..12].copy_from_slice(&start);
            ip[12..16].copy_from_slice(&local.octets());
            ip[16..20].copy_from_slice(&peer.octets());
            let checksum = checksum(sum(&ip[..IPV4_BYTES]));
            ip[10..12].copy_from_slice(&checksum.to_le_bytes());
            (IPV4, IPV4_BYTES, 12)
        }
        (local, peer) => {
            let [high, low] = (udp_bytes as u16).to_be_bytes();
            ip[..8].copy_from_slice(&[0x60, 0, 0, 0, high, low, UDP, HOP_LIMIT]);
            ip[8..24].copy_from_slice(&as_ipv6(local).octets());
            ip[24..40].copy_from_slice(&as_ipv6(peer).octets());
            (IPV6, IPV6_BYTES, 8)
        }
    };
    ethernet[12..].copy_from_slice(&ether_type);
    let (ip, udp) = ip[..ip_bytes + udp_bytes].split_at_mut(ip_bytes);
    let fields = [route.local.port(), route.peer.port(), udp_bytes as u16, 0];
    udp[..UDP_BYTES].copy_from_slice(fields.map(u16::to_be_bytes).as_flattened());
    udp[UDP_BYTES..].copy_from_slice(payload);
    let pseudo_header = sum(&ip[addresses_at..]) + sum(&[0, UDP, udp[4], udp[5]]);
    // Zero would mean that there is no checksum, and has the same value as all ones.
    let checksum = match checksum(pseudo_header + sum(&udp[..UDP_BYTES]) + sum(payload)) {
        0 => u16::MAX,
        other => other,
    };
    udp[6..8].copy_from_slice(&checksum.to_le_bytes());
    ETHERNET_BYTES + ip_bytes + udp_bytes
}

pub(crate) fn as_ipv6(address: IpAddr) -> std::net::Ipv6Addr {
    match address {
        IpAddr::V4(address) => address.to_ipv6_mapped(),
        IpAddr::V6(address) => address,
    }
}

#[inline]
fn number<const BYTES: usize>(header: &[u8; BYTES], at: usize) -> u16 {
    u16::from_be_bytes([header[at], header[at + 1]])
}

/// The Internet's checksum comes out the same in either byte order and any width of word (RFC 1071).
#[inline]
fn sum(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let last = (rest.iter().rev()).fold(0, |word, &byte| word << 8 | u64::from(byte));
    let words = words
        .iter()
        .map(|word| u64::from(u32::from_le_bytes(*word)));
    words.sum::<u64>() + last
}

#[inline]
fn checksum(mut sum: u64) -> u16 {
    while sum > 0xffff {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    !(sum as u16)
}
