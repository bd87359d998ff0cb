//! How requests travel.

use std::str::FromStr;

use crate::{Error, Options, Result, options::Address};

/// How requests travel. Commands mean the same, and keep their order, in each case.
///
/// Datagrams are not encrypted, and need a Hither server that was started with `--udp-port` or
/// `--xdp`. The connection stays open beside them, and takes whatever does not fit a packet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// Over the connection that the URL names, be that TCP, TLS or a Unix socket.
    #[default]
    Tcp,
    /// In UDP packets, through the kernel.
    Udp,
    /// In the same packets, past the kernel, on [`Options::interface`]. It needs privileges.
    Xdp,
}

impl FromStr for Transport {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "tcp" => Ok(Self::Tcp),
            "udp" => Ok(Self::Udp),
            "xdp" => Ok(Self::Xdp),
            _ => Err(Error::Misuse("the transport must be tcp, udp or xdp")),
        }
    }
}

/// Fails if the options ask for datagrams and rule them out.
pub(super) fn check(options: &Options) -> Result<()> {
    let reason = match (options.transport, &options.address) {
        (Transport::Tcp, _) => return Ok(()),
        (_, Address::Tcp { tls: true, .. }) => {
            "they are not encrypted, so the URL must start with redis://"
        }
        (_, Address::Unix(_)) => "they need an IP address, so the URL must start with redis://",
        (Transport::Xdp, _) if options.interface.is_none() => {
            "AF_XDP needs the name of an interface, as in interface=eth0"
        }
        _ => return Ok(()),
    };
    Err(Error::Datagrams(reason.to_owned()))
}
