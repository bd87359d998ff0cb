//! Opening the sockets. Worker `n` gets the port `--udp-port + n`, and every `n`th of the card's queues.

use std::{
    io::{self, ErrorKind},
    net::SocketAddr,
    sync::Arc,
};

use hither_datagram::{Interface, Redirect, Udp, xdp};

use super::{Datagrams, Endpoint, station::Station};
use crate::{Settings, StartError, executor::Device};

/// How often to look for a run of free ports.
const ATTEMPTS: usize = 64;

type Queues = Vec<(xdp::Receiver, xdp::Sender)>;
/// With one device for each worker.
type Listening = (Option<Arc<Datagrams>>, Vec<Box<dyn Device>>);

/// Opens what the settings ask for, which may be nothing.
pub(crate) fn listen(settings: &Settings, workers: usize) -> Result<Listening, StartError> {
    let Some(port) = (settings.udp_port).or(settings.xdp.as_ref().map(|_| settings.port)) else {
        return Ok((None, Vec::new()));
    };
    let sockets = bind_ports(SocketAddr::new(settings.bind, port), workers)?;
    let ports = sockets[0].address().port()..=sockets[workers - 1].address().port();
    let mut description = match workers {
        1 => format!("UDP on port {}", ports.start()),
        _ => format!("UDP on ports {}-{}", ports.start(), ports.end()),
    };
    let (mut redirect, mut queues) = (None, Queues::new());
    if let Some(name) = &settings.xdp {
        let attached = find_interface(name, settings).and_then(|it| Redirect::attach(&it, &ports));
        let refused = |cause| StartError::Interface {
            name: name.clone(),
            cause,
        };
        (redirect, queues) = attached.map(|it| (Some(it.0), it.1)).map_err(refused)?;
        let is_zero_copy = queues.iter().all(|(receiver, _)| receiver.is_zero_copy());
        let mode = if is_zero_copy { "zero-copy" } else { "copy" };
        description += &format!(" with AF_XDP on {name} in {mode} mode");
    }
    let (receivers, senders): (Vec<_>, Vec<_>) = queues.into_iter().unzip();
    let senders = senders.into_iter().map(|it| Endpoint::Xdp(it.into()));
    let datagrams = Arc::new(Datagrams {
        endpoints: sockets
            .into_iter()
            .map(Endpoint::Udp)
            .chain(senders)
            .collect(),
        mailboxes: Default::default(),
        counts: Default::default(),
        first_port: *ports.start(),
        description,
        _redirect: redirect,
    });
    let mut stations: Vec<_> = (0..workers)
        .map(|it| Station::new(datagrams.clone(), it))
        .collect();
    for (queue, receiver) in receivers.into_iter().enumerate() {
        stations[queue % workers].add_queue(workers + queue, receiver);
    }
    let devices = stations.into_iter().map(|it| Box::new(it) as _);
    Ok((Some(datagrams), devices.collect()))
}

/// The interface, with those of its addresses on which the server listens.
fn find_interface(name: &str, settings: &Settings) -> io::Result<Interface> {
    let (mut interface, bind) = (Interface::find(name)?, settings.bind.to_canonical());
    let example = interface.addresses[0];
    interface
        .addresses
        .retain(|&address| match bind.is_unspecified() {
            true => bind.is_ipv6() || address.is_ipv4(),
            false => address == bind,
        });
    match interface.addresses.is_empty() {
        false => Ok(interface),
        true => Err(io::Error::other(format!(
            "the server listens on {bind}, which is not there; add --bind {example}"
        ))),
    }
}

fn bind_ports(first: SocketAddr, count: usize) -> Result<Vec<Udp>, StartError> {
    let attempt =
        || {
            let (mut sockets, mut address) = (Vec::<Udp>::new(), first);
            while sockets.len() < count {
                if let Some(last) = sockets.last() {
                    let port = last.address().port().checked_add(1);
                    address.set_port(port.ok_or_else(|| StartError::Settings(format!(
                    "each of the {count} workers needs a UDP port, so --udp-port is at most {}",
                    (1 << 16) - count
                )))?);
                }
                sockets.push(Udp::bind(address).map_err(|cause| StartError::Listen {
                    place: format!("{address} for UDP, where each worker takes one port"),
                    flag: "--udp-port",
                    cause,
                })?);
            }
            Ok(sockets)
        };
    let may_pass = |error: &StartError| match error {
        StartError::Listen { cause, .. } => cause.kind() == ErrorKind::AddrInUse,
        _ => true,
    };
    for _ in (1..ATTEMPTS).filter(|_| first.port() == 0) {
        match attempt() {
            Err(error) if may_pass(&error) => {}
            outcome => return outcome,
        }
    }
    attempt()
}
