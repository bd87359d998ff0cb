//! A port, and the connections that use it.
//!
//! An interface takes one XDP program, so all of a process's connections on it share one port. They
//! may live on different runtimes, of which any may be idle, so whichever is woken receives for all.

use std::{
    collections::HashMap,
    fs, io,
    net::SocketAddr,
    os::fd::BorrowedFd,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    task::Waker,
    time::Instant,
};

use hither_datagram::{Flights, Grant, Port, Token};

use crate::{Options, Transport};

/// An interface's name, and the network namespace in which it has that name.
type Place = (String, Option<PathBuf>);

static BYPASSING: Mutex<Vec<(Place, Weak<Hub>)>> = Mutex::new(Vec::new());

pub(super) struct Hub(Mutex<Shared>);

pub(super) struct Shared {
    port: Port,
    members: HashMap<Token, (Flights, Waker)>,
}

impl Hub {
    /// For a connection whose own end is `local`.
    pub async fn open(options: &Options, local: SocketAddr) -> io::Result<Arc<Self>> {
        match (options.transport, options.interface.clone()) {
            (Transport::Xdp, Some(interface)) => {
                tokio::task::spawn_blocking(|| Self::on(interface)).await?
            }
            _ => Ok(Self::new(Port::udp(local)?)),
        }
    }

    fn on(interface: String) -> io::Result<Arc<Self>> {
        let place = (interface, fs::read_link("/proc/thread-self/ns/net").ok());
        let mut hubs = BYPASSING.lock().unwrap_or_else(PoisonError::into_inner);
        hubs.retain(|(_, hub)| hub.strong_count() > 0);
        if let Some(hub) = hubs
            .iter()
            .filter(|it| it.0 == place)
            .find_map(|it| it.1.upgrade())
        {
            return Ok(hub);
        }
        let hub = Self::new(Port::xdp(&place.0)?);
        hubs.push((place, Arc::downgrade(&hub)));
        Ok(hub)
    }

    fn new(port: Port) -> Arc<Self> {
        let members = HashMap::new();
        Arc::new(Self(Mutex::new(Shared { port, members })))
    }

    pub fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Shared {
    /// What to wait for, the kernel's socket first.
    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        [self.port.socket()].into_iter().chain(self.port.queues())
    }

    /// Sends the token's first packet.
    pub fn join(&mut self, grant: Grant, ends: (SocketAddr, SocketAddr)) {
        let member = (self.port.greet(grant, ends), Waker::noop().clone());
        self.members.insert(grant.token, member);
    }

    pub fn leave(&mut self, token: Token) {
        self.members.remove(&token);
    }

    pub fn parts(&mut self, token: Token) -> (&mut Port, &mut Flights) {
        let member = self.members.get_mut(&token);
        (
            &mut self.port,
            &mut member.expect("a token stays until its owner is dropped").0,
        )
    }

    /// Takes in a batch for all members, and wakes those but `own` for which something came.
    /// Returns whether more may be waiting.
    pub fn receive(&mut self, own: Token, asks_kernel: bool, waker: &Waker) -> bool {
        if let Some(member) = self.members.get_mut(&own) {
            member.1.clone_from(waker);
        }
        let mut now = None;
        self.port.receive(asks_kernel, |packet, hop| {
            let token = packet.0.token;
            if let Some((flights, waker)) = self.members.get_mut(&token)
                && flights.accept(packet, hop, *now.get_or_insert_with(Instant::now))
                && token != own
            {
                waker.wake_by_ref();
            }
        })
    }
}
