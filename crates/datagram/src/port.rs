//! A client's UDP port, which any number of tokens may share.
//!
//! With AF_XDP it keeps a socket of the kernel's too. That reserves the port's number, and sends each
//! token's first packet, so that the kernel finds the route and the answer shows the next hop.

use std::{
    io::{self, ErrorKind},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    os::fd::{AsFd, BorrowedFd},
    time::Duration,
};

use crate::{
    BATCH_PACKETS, Flights, Grant, Hop, Interface, Outbox, Redirect, Route, Udp, UdpBuffer,
    packet::{self, Header},
    xdp::{self, Receiver, Sender},
};

struct Bypass {
    interface: String,
    _redirect: Redirect,
    queues: Vec<(Receiver, Sender)>,
}

/// Sends when it is flushed, and never waits.
pub struct Port {
    bypass: Option<Bypass>,
    kernel: Udp,
    buffer: UdpBuffer,
    through_kernel: Outbox,
    past_kernel: Outbox,
}

impl Port {
    /// A free port, through the kernel, at the address of a connection's own end.
    pub fn udp(mut local: SocketAddr) -> io::Result<Self> {
        local.set_port(0);
        Ok(Self::new(Udp::bind(local)?, None))
    }

    /// A free port, past the kernel, on this interface. It may wait a moment for the interface's last user.
    pub fn xdp(name: &str) -> io::Result<Self> {
        let explain = |error: io::Error| {
            io::Error::new(
                error.kind(),
                format!("cannot use AF_XDP on {name}: {error}"),
            )
        };
        let interface = Interface::find(name).map_err(explain)?;
        let kernel = Udp::bind((Ipv6Addr::UNSPECIFIED, 0).into())
            .or_else(|_| Udp::bind((Ipv4Addr::UNSPECIFIED, 0).into()))?;
        let number = kernel.address().port();
        let (redirect, queues) =
            Redirect::attach(&interface, &(number..=number)).map_err(explain)?;
        let bypass = Bypass {
            interface: interface.name,
            _redirect: redirect,
            queues,
        };
        Ok(Self::new(kernel, Some(bypass)))
    }

    fn new(kernel: Udp, bypass: Option<Bypass>) -> Self {
        Self {
            bypass,
            kernel,
            buffer: UdpBuffer::default(),
            through_kernel: Outbox::default(),
            past_kernel: Outbox::default(),
        }
    }

    /// Starts the flights of the connection between these ends with an empty packet, whose answer
    /// is for [`Self::check_greeting`].
    pub fn greet(
        &mut self,
        grant: Grant,
        (mut local, mut peer): (SocketAddr, SocketAddr),
    ) -> Flights {
        local.set_port(self.kernel.address().port());
        peer.set_port(grant.port);
        let mut flights = Flights::new(grant, Route::new(local, peer));
        let now = std::time::Instant::now();
        flights.launch((&[], 0), now, |route, packet| self.send(route, packet));
        self.flush();
        flights
    }

    /// Fails, with the remedy, unless the first packet has been answered, and by the expected way.
    pub fn check_greeting(&self, flights: &mut Flights, waited: Duration) -> io::Result<()> {
        let Route { peer, hop, .. } = *flights.route();
        flights.retire();
        match &self.bypass {
            _ if !flights.is_empty() => Err(io::Error::new(
                ErrorKind::TimedOut,
                format!(
                    "no datagram came back from {peer} within {waited:?}; let UDP through to that port and back, or use TCP"
                ),
            )),
            Some(Bypass { interface, .. }) if hop.is_none() => Err(io::Error::new(
                ErrorKind::InvalidInput,
                format!(
                    "the server's packets do not arrive on {interface}; name the interface that `ip route get {}` shows",
                    peer.ip()
                ),
            )),
            _ => Ok(()),
        }
    }

    /// The kernel's socket, which becomes readable when [`Self::receive`] should ask it.
    pub fn socket(&self) -> BorrowedFd<'_> {
        self.kernel.as_fd()
    }

    /// What else to wait for before sleeping.
    pub fn queues(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let queues = self.bypass.iter().flat_map(|bypass| &bypass.queues);
        queues.map(|(receiver, _)| receiver.as_fd())
    }

    /// Queues a packet.
    #[inline]
    pub fn send(&mut self, route: &Route, packet: &[u8]) {
        match route.hop {
            None => self.through_kernel.push(route, packet),
            Some(_) => self.past_kernel.push(route, packet),
        }
    }

    /// Sends the packets that are queued.
    #[inline]
    pub fn flush(&mut self) {
        if let Some(bypass) = &mut self.bypass
            && !self.past_kernel.is_empty()
        {
            xdp::send(&mut bypass.queues[0].1, &self.past_kernel);
        }
        if !self.through_kernel.is_empty() {
            self.kernel.send(&self.through_kernel);
        }
        self.past_kernel.clear();
        self.through_kernel.clear();
    }

    /// Shows `visit` the well-formed packets of one batch from each queue, and from the kernel if
    /// `asks_kernel`. Returns whether more may be waiting.
    #[inline]
    pub fn receive(
        &mut self,
        asks_kernel: bool,
        mut visit: impl FnMut((Header, &[u8]), Option<Hop>),
    ) -> bool {
        let mut visit = |route: &Route, packet: &[u8]| {
            if let Some(packet) = packet::decode(packet) {
                visit(packet, route.hop);
            }
        };
        let mut most = 0;
        for (receiver, _) in self.bypass.iter_mut().flat_map(|bypass| &mut bypass.queues) {
            most = most.max(xdp::receive(receiver, &mut visit));
        }
        if asks_kernel {
            most = most.max(self.kernel.receive(&mut self.buffer, &mut visit));
        }
        most == BATCH_PACKETS
    }
}
