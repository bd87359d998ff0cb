//! The bounds on the datagram transport.

/// One UDP packet with its header. Requests and replies that are longer go over TCP.
pub const PACKET_BYTES: usize = 1232;
/// Packets that one connection may have unanswered, and answers that the server keeps for it. One more is dropped.
pub const WINDOW_PACKETS: usize = 32;
