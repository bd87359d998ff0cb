//! The reply to `DATAGRAM`, with which a connection may start to send packets.

use std::fmt;

use hither_limits::datagrams::{PACKET_BYTES, WINDOW_PACKETS};
use hither_resp::{Value, Writer};

/// The secret that ties a packet to its connection.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Token(pub u128);

impl fmt::Debug for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Token(..)")
    }
}

/// What the server allows one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grant {
    /// What each packet must carry.
    pub token: Token,
    /// The UDP port of the worker that the tenant prefers.
    pub port: u16,
    /// How many packets may be unanswered.
    pub window_packets: usize,
    /// The longest packet, with its header.
    pub packet_bytes: usize,
}

impl Grant {
    /// With the limits of this build.
    pub fn new(token: Token, port: u16) -> Self {
        Self {
            token,
            port,
            window_packets: WINDOW_PACKETS,
            packet_bytes: PACKET_BYTES,
        }
    }

    /// Writes it as a reply.
    pub fn write(&self, out: &mut Writer) {
        out.map(4);
        out.bulk("token");
        out.bulk(format!("{:032x}", self.token.0));
        for (name, number) in [
            ("port", self.port.into()),
            ("window", self.window_packets),
            ("packet-bytes", self.packet_bytes),
        ] {
            out.bulk(name);
            out.integer(number as i64);
        }
    }

    /// Reads a reply of either protocol, and lowers its limits to those of this build.
    pub fn read(reply: &Value) -> Option<Self> {
        let number = |name| usize::try_from(reply.field(name)?.as_integer()?).ok();
        let token = reply.field("token")?.as_str()?;
        Some(Self {
            token: Token(u128::from_str_radix(token, 16).ok()?),
            port: number("port")?.try_into().ok()?,
            window_packets: number("window")?.clamp(1, WINDOW_PACKETS),
            packet_bytes: number("packet-bytes")?.min(PACKET_BYTES),
        })
    }
}
