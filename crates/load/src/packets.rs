//! One thread's connections when their requests travel in datagrams. All share one port, so their
//! packets leave and arrive in batches. A batch of requests takes as few packets as it can.
//!
//! As in the client, a request that does not fit a packet goes over its connection once all before it
//! are answered, and replies that do not fit come that way.

use std::{
    collections::HashMap,
    io::{self, Write},
    net::TcpStream,
    thread,
    time::{Duration, Instant},
};

use hither_client::{Options, Transport};
use hither_datagram::{Answer, Flights, Grant, Port, Token};
use rustix::{io::Errno, net::RecvFlags};
use socket2::SockRef;

use crate::{Error, Plan, Reply, Report, Workload, connection::Connection, poller::Poller};

/// Stands for the port among the indices of the connections.
const PORT: usize = u32::MAX as usize;
/// How often overdue packets are looked for.
const RETRY_EVERY: Duration = Duration::from_millis(1);
/// A loop that never sleeps asks about the connections only once in so many turns, unless it expects something.
const TURNS_BETWEEN_POLLS: u32 = 256;
const GREETING_PATIENCE: Duration = Duration::from_secs(10);

struct Lane {
    flights: Flights,
    /// What has come over the connection, and waits for its turn.
    streamed: Vec<u8>,
    due_on_stream: usize,
    /// Whether the request that is under way went over the connection.
    is_streaming: bool,
}

pub(crate) struct Packets {
    port: Port,
    bypasses: bool,
    lanes: Vec<Lane>,
    indices: HashMap<Token, usize>,
    /// The replies that all connections owe.
    due_on_streams: usize,
    turns: u32,
    /// When the latest batch arrived.
    now: Instant,
    retried: Instant,
}

impl Packets {
    /// Opens a connection with a token, and with the first also the port.
    pub fn connect(
        packets: &mut Option<Self>,
        login: &Options,
        plan: &Plan,
        poller: &Poller,
    ) -> Result<Connection, Error> {
        let mut client = login.clone().transport(Transport::Tcp).connect()?;
        let grant = Grant::read(&client.command("DATAGRAM")?);
        let grant = grant.ok_or_else(|| Error::Invalid("the server gave no token".to_owned()))?;
        let connection = Connection::of(client)?;
        let socket = SockRef::from(&connection.socket);
        let ends = (socket.local_addr()?.as_socket()).zip(socket.peer_addr()?.as_socket());
        let ends =
            ends.ok_or_else(|| Error::Invalid("datagrams need a redis:// URL".to_owned()))?;
        let own = match packets {
            Some(own) => own,
            None => packets.insert(Self::open(plan, ends.0, poller)?),
        };
        own.indices.insert(grant.token, own.lanes.len());
        let mut flights = own.port.greet(grant, ends);
        let started = Instant::now();
        while flights.oldest().is_none() && started.elapsed() < GREETING_PATIENCE {
            thread::sleep(Duration::from_micros(50));
            let now = Instant::now();
            own.port
                .receive(true, |packet, hop| _ = flights.accept(packet, hop, now));
            flights.retry(now, |route, packet| own.port.send(route, packet));
            own.port.flush();
        }
        (own.port.check_greeting(&mut flights, GREETING_PATIENCE)).map_err(invalid)?;
        own.lanes.push(Lane {
            flights,
            streamed: Vec::new(),
            due_on_stream: 0,
            is_streaming: false,
        });
        Ok(connection)
    }

    fn open(plan: &Plan, local: std::net::SocketAddr, poller: &Poller) -> Result<Self, Error> {
        let interface = plan
            .interface
            .as_ref()
            .filter(|_| plan.transport == Transport::Xdp);
        let port = interface
            .map_or_else(|| Port::udp(local), |name| Port::xdp(name))
            .map_err(invalid)?;
        // Being watched costs each packet's sender a little, so a loop that never sleeps does without.
        if !plan.spin {
            [port.socket()]
                .into_iter()
                .chain(port.queues())
                .try_for_each(|it| poller.add(it, PORT))?;
        }
        Ok(Self {
            port,
            bypasses: interface.is_some(),
            lanes: Vec::new(),
            indices: HashMap::new(),
            due_on_streams: 0,
            turns: 0,
            now: Instant::now(),
            retried: Instant::now(),
        })
    }

    /// Sends what is queued, and fills `ready` with the connections for which something has come.
    pub fn wait(
        &mut self,
        (poller, timeout): (&Poller, Duration),
        (connections, scratch): (&[Connection], &mut [u8]),
        ready: &mut Vec<usize>,
    ) -> io::Result<()> {
        self.port.flush();
        self.turns = (self.turns + 1) % TURNS_BETWEEN_POLLS;
        let polls = !timeout.is_zero() || self.turns == 0 || self.due_on_streams > 0;
        if polls {
            poller.wait(timeout.min(RETRY_EVERY), ready)?;
            ready.retain(|&index| index != PORT);
            for &index in ready.iter() {
                match rustix::net::recv(
                    &connections[index].socket,
                    &mut *scratch,
                    RecvFlags::DONTWAIT,
                ) {
                    Ok((0, _)) => return Err(io::Error::other("the server closed it")),
                    Ok((count, _)) => self.lanes[index].streamed.extend(&scratch[..count]),
                    Err(Errno::AGAIN | Errno::INTR) => {}
                    Err(error) => return Err(error.into()),
                }
            }
        }
        let mut now = None;
        self.port.receive(polls || !self.bypasses, |packet, hop| {
            if let Some(&index) = self.indices.get(&packet.0.token)
                && self.lanes[index].flights.accept(
                    packet,
                    hop,
                    *now.get_or_insert_with(Instant::now),
                )
            {
                ready.push(index);
            }
        });
        self.now = now.unwrap_or_else(Instant::now);
        // What has arrived comes first, or a pause of this thread would look like loss.
        if now.is_none() && self.now - self.retried > RETRY_EVERY || self.turns == 0 {
            self.retried = self.now;
            for lane in &mut self.lanes {
                (lane.flights).retry(self.now, |route, packet| self.port.send(route, packet));
            }
        }
        Ok(())
    }

    /// Judges and times the replies that are next in order, and returns how many batches that finished.
    pub fn receive(
        &mut self,
        (index, connection): (usize, &mut Connection),
        workload: &dyn Workload,
        report: &mut Report,
    ) -> io::Result<usize> {
        let (lane, mut finished) = (&mut self.lanes[index], 0);
        loop {
            if lane.due_on_stream > 0 {
                let (bytes, count) = measure(&lane.streamed, lane.due_on_stream, usize::MAX)?;
                finished +=
                    connection.digest(&lane.streamed[..bytes], self.now, workload, report)?;
                lane.streamed.drain(..bytes);
                lane.due_on_stream -= count;
                self.due_on_streams -= count;
                lane.is_streaming &= lane.due_on_stream > 0;
            }
            match lane.flights.oldest().filter(|_| lane.due_on_stream == 0) {
                None => break,
                Some((Answer::Replies(bytes), _)) => {
                    finished += connection.digest(bytes, self.now, workload, report)?;
                }
                Some((Answer::OnStream, count)) => {
                    lane.due_on_stream = count;
                    self.due_on_streams += count;
                }
            }
            lane.flights.retire();
        }
        Ok(finished)
    }

    /// Queues as many of the connection's requests as may be under way.
    pub fn send(&mut self, index: usize, connection: &mut Connection) -> io::Result<()> {
        let (lane, mut unsent) = (&mut self.lanes[index], connection.output.as_slice());
        let flights = &mut lane.flights;
        while !unsent.is_empty() && flights.has_room() && !lane.is_streaming {
            let (mut bytes, count) = measure(
                unsent,
                flights.commands_per_packet(),
                flights.payload_bytes(),
            )?;
            if count > 0 {
                let send = |route: &_, packet: &_| self.port.send(route, packet);
                flights.launch((&unsent[..bytes], count), Instant::now(), send);
            } else if flights.is_empty() && lane.due_on_stream == 0 {
                // No reply is due, so the server is reading and this write cannot wait for ever.
                bytes = measure(unsent, 1, usize::MAX)?.0;
                TcpStream::from(connection.socket.try_clone()?).write_all(&unsent[..bytes])?;
                (lane.due_on_stream, lane.is_streaming) = (1, true);
                self.due_on_streams += 1;
            } else {
                break;
            }
            unsent = &unsent[bytes..];
        }
        connection
            .output
            .drain(..connection.output.len() - unsent.len());
        Ok(())
    }
}

/// The length and the number of the whole requests or replies at the start of `bytes`, within both limits.
fn measure(bytes: &[u8], most: usize, most_bytes: usize) -> io::Result<(usize, usize)> {
    let bytes = &bytes[..bytes.len().min(most_bytes)];
    let (mut rest, mut count) = (bytes, 0);
    while count < most
        && !rest.is_empty()
        && Reply::take(&mut rest).map_err(io::Error::other)?.is_some()
    {
        count += 1;
    }
    Ok((bytes.len() - rest.len(), count))
}

fn invalid(cause: io::Error) -> Error {
    Error::Invalid(cause.to_string())
}
