//! A closed loop of operations whose requests depend on earlier replies, on the calling thread.
//!
//! A connection has `pipeline` operations under way, with one request of each in a batch. Between
//! runs operations pause, so that a run need not wait for one of many thousand round trips.

use std::{
    io::{self, ErrorKind, Read, Write},
    time::{Duration, Instant},
};

use fastrand::Rng;
use hdrhistogram::Histogram;
use hither_client::Options;
use hither_load::{Error, Plan};
use mio::{Events, Interest, Poll, Token, net::TcpStream};

use crate::{Application, Reply, Way};

const SCRATCH_BYTES: usize = 256 * 1024;
/// How much of a wrong reply its error shows.
const SHOWN_BYTES: usize = 200;

/// Connections that stay open from one run to the next. After a failed run it is of no use.
pub struct Driver<'a, App: Application> {
    plan: Plan,
    poll: Poll,
    connections: Vec<Connection<App::Operation>>,
    judge: Judge<'a, App>,
    scratch: Vec<u8>,
    /// The length of all runs so far. Operations are timed on this clock, which stops between runs.
    clock: Duration,
}

/// The outcome of a run in which every reply was right.
pub struct Report {
    /// From the first request to the last reply.
    pub elapsed: Duration,
    /// The work done, of which there is always some. See [`Step::units`](crate::Step::units).
    pub units: u64,
    latencies_ns: Histogram<u64>,
}

impl Report {
    /// The time that this percentage of the finished operations did not exceed.
    pub fn latency(&self, percentile: f64) -> Duration {
        Duration::from_nanos(self.latencies_ns.value_at_percentile(percentile))
    }
}

struct Connection<Operation> {
    socket: TcpStream,
    /// Each with the time at which it began.
    operations: Vec<(Operation, Duration)>,
    /// How many of them have their reply in this batch.
    answered: usize,
    /// What the socket has yet to take of this batch.
    unsent: Vec<u8>,
    next_batch: Vec<u8>,
    /// The start of a reply whose end has not arrived.
    partial: Vec<u8>,
}

struct Judge<'a, App> {
    application: &'a App,
    way: Way,
    random: Rng,
}

impl<'a, App: Application> Driver<'a, App> {
    /// Connects over TCP. Of the plan it heeds `connections`, `pipeline`, `spin` and `patience`.
    pub fn connect(
        login: &Options,
        application: &'a App,
        way: Way,
        plan: &Plan,
    ) -> Result<Self, Error> {
        plan.check()?;
        // A seed of its own, or one driver would warm the caches for the next.
        let (poll, mut random, mut connections) = (Poll::new()?, Rng::new(), Vec::new());
        for index in 0..plan.connections {
            let Some((socket, None)) = login.connect()?.into_parts() else {
                return Err(Error::Invalid("the load needs a plain connection".into()));
            };
            let socket = std::net::TcpStream::from(socket);
            socket.set_nonblocking(true)?;
            let mut socket = TcpStream::from_std(socket);
            let interest = Interest::READABLE | Interest::WRITABLE;
            (poll.registry()).register(&mut socket, Token(index), interest)?;
            let mut next_batch = Vec::new();
            let begin = |_| {
                (
                    application.begin(way, &mut random, &mut next_batch),
                    Duration::ZERO,
                )
            };
            connections.push(Connection {
                socket,
                operations: (0..plan.pipeline).map(begin).collect(),
                answered: 0,
                unsent: Vec::new(),
                next_batch,
                partial: Vec::new(),
            });
        }
        Ok(Self {
            plan: plan.clone(),
            poll,
            connections,
            judge: Judge {
                application,
                way,
                random,
            },
            scratch: vec![0; SCRATCH_BYTES],
            clock: Duration::ZERO,
        })
    }

    /// Offers load for this long, and on until some work is done. Then it waits for the replies due.
    pub fn run(&mut self, length: Duration) -> Result<Report, Error> {
        let mut report = Report {
            elapsed: Duration::ZERO,
            units: 0,
            latencies_ns: Histogram::new(3).expect("three digits are supported"),
        };
        let (started, mut events) = (Instant::now(), Events::with_capacity(256));
        (self.connections.iter_mut()).try_for_each(Connection::send_batch)?;
        let (mut busy, mut last_heard) = (self.connections.len(), started);
        while busy > 0 {
            self.wait(&mut events, &mut last_heard)?;
            for event in &events {
                let connection = &mut self.connections[event.token().0];
                connection.flush()?;
                report.elapsed = started.elapsed();
                let now = self.clock + report.elapsed;
                connection.receive(&mut self.scratch, &mut self.judge, now, &mut report)?;
                if connection.answered == connection.operations.len() {
                    connection.answered = 0;
                    match report.elapsed < length || report.units == 0 {
                        true => connection.send_batch()?,
                        false => busy -= 1,
                    }
                }
            }
        }
        self.clock += report.elapsed;
        Ok(report)
    }

    fn wait(&mut self, events: &mut Events, last_heard: &mut Instant) -> io::Result<()> {
        let patience = self.plan.patience;
        let timeout = if self.plan.spin {
            Duration::ZERO
        } else {
            patience
        };
        match self.poll.poll(events, Some(timeout)) {
            Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
            _ if !events.is_empty() => *last_heard = Instant::now(),
            _ if last_heard.elapsed() >= patience => return Err(ErrorKind::TimedOut.into()),
            _ => {}
        }
        Ok(())
    }
}

impl<Operation> Connection<Operation> {
    fn send_batch(&mut self) -> io::Result<()> {
        std::mem::swap(&mut self.unsent, &mut self.next_batch);
        self.flush()
    }

    fn flush(&mut self) -> io::Result<()> {
        while !self.unsent.is_empty() {
            match self.socket.write(&self.unsent) {
                Ok(count) => drop(self.unsent.drain(..count)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Reads all that has arrived, and moves each operation on whose reply is whole.
    fn receive<App: Application<Operation = Operation>>(
        &mut self,
        scratch: &mut [u8],
        judge: &mut Judge<App>,
        now: Duration,
        report: &mut Report,
    ) -> Result<(), Error> {
        loop {
            let count = match self.socket.read(scratch) {
                Ok(0) => return Err(io::Error::other("the server closed it").into()),
                Ok(count) => count,
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                Err(error) => return Err(error.into()),
            };
            let mut earlier = std::mem::take(&mut self.partial);
            let mut input = &scratch[..count];
            if !earlier.is_empty() {
                earlier.extend_from_slice(input);
                input = &earlier;
            }
            while let Some(reply) = Reply::take(&mut input) {
                self.advance(reply, judge, now, report).ok_or_else(|| {
                    let shown = reply.0[..reply.0.len().min(SHOWN_BYTES)].escape_ascii();
                    Error::Invalid(format!("a reply was wrong: {shown}"))
                })?;
            }
            self.partial.extend_from_slice(input);
            if count < scratch.len() {
                return Ok(());
            }
        }
    }

    fn advance<App: Application<Operation = Operation>>(
        &mut self,
        reply: Reply,
        Judge {
            application,
            way,
            random,
        }: &mut Judge<App>,
        now: Duration,
        report: &mut Report,
    ) -> Option<()> {
        let (operation, began) = self.operations.get_mut(self.answered)?;
        let step = application.resume(*way, operation, reply, &mut self.next_batch)?;
        self.answered += 1;
        report.units += step.units;
        if step.is_last {
            report.latencies_ns += (now - *began).as_nanos() as u64;
            (*operation, *began) = (application.begin(*way, random, &mut self.next_batch), now);
        }
        Some(())
    }
}
