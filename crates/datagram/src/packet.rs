//! The contents of one UDP packet: a header, and then whole requests or replies in RESP.
//!
//! The header has a checksum of its own, because AF_XDP cannot check UDP's: between two ends of a
//! veth the kernel leaves that one unfinished.

use hither_limits::datagrams::PACKET_BYTES;

use crate::Token;

/// The length of the header.
pub const HEADER_BYTES: usize = 32;
/// The most that follows a header.
pub const PAYLOAD_BYTES: usize = PACKET_BYTES - HEADER_BYTES;
const VERSION: u8 = 1;

/// What a packet holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Requests, or none at all.
    Requests = 1,
    /// One reply for each request of the packet with the same number.
    Replies = 2,
    /// Nothing: those replies come over the connection.
    OnStream = 3,
}

/// What a packet says about itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// What follows.
    pub kind: Kind,
    /// Counts the packets of requests under one token, from 0.
    pub sequence: u64,
    /// Whose it is.
    pub token: Token,
}

/// Replaces the contents of `packet`, whose capacity never grows beyond a packet's limit.
#[inline]
pub fn encode(header: Header, payload: &[u8], packet: &mut Vec<u8>) {
    debug_assert!(payload.len() <= PAYLOAD_BYTES);
    let mut head = [0; HEADER_BYTES];
    (head[4], head[5]) = (VERSION, header.kind as u8);
    head[6..8].copy_from_slice(&(payload.len() as u16).to_be_bytes());
    head[8..16].copy_from_slice(&header.sequence.to_be_bytes());
    head[16..].copy_from_slice(&header.token.0.to_be_bytes());
    packet.clear();
    packet.reserve_exact(HEADER_BYTES + payload.len());
    packet.extend_from_slice(&head);
    packet.extend_from_slice(payload);
    let checksum = crc32fast::hash(&packet[4..]);
    packet[..4].copy_from_slice(&checksum.to_be_bytes());
}

/// The header and the payload, unless the packet is cut short, too long, damaged or of another version.
#[inline]
pub fn decode(packet: &[u8]) -> Option<(Header, &[u8])> {
    let (checksum, checked) = packet.split_first_chunk()?;
    let (&[version, kind, high, low], rest) = checked.split_first_chunk()?;
    let (sequence, rest) = rest.split_first_chunk()?;
    let (token, payload) = rest.split_first_chunk()?;
    let kind = match kind {
        1 => Kind::Requests,
        2 => Kind::Replies,
        3 => Kind::OnStream,
        _ => return None,
    };
    let is_whole = version == VERSION
        && payload.len() == usize::from(u16::from_be_bytes([high, low]))
        && payload.len() <= PAYLOAD_BYTES
        && crc32fast::hash(checked) == u32::from_be_bytes(*checksum);
    let header = Header {
        kind,
        sequence: u64::from_be_bytes(*sequence),
        token: Token(u128::from_be_bytes(*token)),
    };
    is_whole.then_some((header, payload))
}
