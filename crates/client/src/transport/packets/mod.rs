//! A connection's second way to its server: UDP packets under a token, through the kernel or past it.

mod hub;

use std::{
    future::poll_fn,
    io,
    os::fd::{BorrowedFd, OwnedFd},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Instant,
};

use hither_datagram::{Answer, Grant, Token};
use hither_resp::Decoder;
use tokio::{
    io::{Interest, unix::AsyncFd},
    time::{Sleep, sleep, timeout},
};

use self::hub::Hub;
use super::Connection;
use crate::{Error, Options, Pipeline, Result, Value, deadline::within};

pub(crate) struct Packets {
    /// This runtime's copies of the port's descriptors, the kernel's socket first.
    watched: Vec<AsyncFd<OwnedFd>>,
    hub: Arc<Hub>,
    token: Token,
    /// Whether the last batch was full, so that no event will announce the next.
    has_more: bool,
    alarm: Pin<Box<Sleep>>,
    decoder: Decoder,
    requests: Vec<u8>,
}

impl Packets {
    /// Obtains a token, and makes sure that packets get there and back. There is none while the
    /// tenant is out of memory, since it must still be able to connect and delete.
    pub async fn open(connection: &mut Connection, options: &Options) -> Result<Option<Self>> {
        let unreachable = |error: Error| Error::Connect {
            address: options.address.to_string(),
            cause: io::Error::other(error.to_string()),
        };
        let refused = |cause: io::Error| Error::Datagrams(cause.to_string());
        let ends = connection
            .ends()
            .ok_or(Error::Closed)
            .map_err(unreachable)?;
        let hub = Hub::open(options, ends.0).await.map_err(refused)?;
        let mut request = Pipeline::of("DATAGRAM").encoded;
        let reply = within(options.timeout, connection.next(&mut request)).await;
        let grant = match reply.map_err(unreachable)? {
            Value::Error(text) if text.starts_with("OOM") => return Ok(None),
            Value::Error(text) => return Err(Error::Datagrams(format!("the server said: {text}"))),
            reply => Grant::read(&reply).ok_or(Error::Unexpected(reply))?,
        };
        let watched: io::Result<_> = hub.lock().descriptors().map(watch).collect();
        let mut packets = Self {
            watched: watched.map_err(refused)?,
            hub,
            token: grant.token,
            has_more: false,
            alarm: Box::pin(sleep(options.connect_timeout)),
            decoder: Decoder::default(),
            requests: Vec::new(),
        };
        packets.hub.lock().join(grant, ends);
        let greeting = poll_fn(|context| {
            while connection.poll_receive(context)?.is_ready() {}
            let has_answer = packets.poll_receive(context);
            packets.poll_retry(context);
            if has_answer {
                Poll::Ready(Ok(()))
            } else {
                Poll::Pending
            }
        });
        if let Ok(outcome) = timeout(options.connect_timeout, greeting).await {
            outcome.map_err(unreachable)?;
        }
        let mut shared = packets.hub.lock();
        let (port, flights) = shared.parts(packets.token);
        port.check_greeting(flights, options.connect_timeout)
            .map_err(refused)?;
        drop(shared);
        Ok(Some(packets))
    }

    /// Takes in what has arrived, and says whether the oldest packet is answered.
    pub fn poll_receive(&mut self, context: &mut Context<'_>) -> bool {
        let mut asks_kernel = self.has_more;
        for (position, descriptor) in self.watched.iter().enumerate() {
            // Clearing comes before reading, so a packet that arrives in between is announced again.
            while let Poll::Ready(Ok(mut event)) = descriptor.poll_read_ready(context) {
                event.clear_ready();
                asks_kernel |= position == 0;
            }
        }
        let mut shared = self.hub.lock();
        self.has_more = shared.receive(self.token, asks_kernel, context.waker());
        if self.has_more {
            context.waker().wake_by_ref();
        }
        shared.parts(self.token).1.oldest().is_some()
    }

    /// Sends again what is overdue, and has the task woken when more will be.
    pub fn poll_retry(&mut self, context: &mut Context<'_>) {
        let mut shared = self.hub.lock();
        let (port, flights) = shared.parts(self.token);
        while let Some(retry_at) = flights.retry_at() {
            // The alarm is put off only when it rings, which costs a busy connection nothing.
            if self.alarm.is_elapsed() || retry_at < self.alarm.deadline().into_std() {
                self.alarm.as_mut().reset(retry_at.into());
            }
            if self.alarm.as_mut().poll(context).is_pending() {
                return;
            }
            let now = Instant::now().max(self.alarm.deadline().into_std());
            flights.retry(now, |route, packet| port.send(route, packet));
            port.flush();
        }
    }

    /// Whether every packet's answer has been taken.
    pub fn is_idle(&self) -> bool {
        self.hub.lock().parts(self.token).1.is_empty()
    }

    /// The most bytes of requests in one packet.
    pub fn payload_bytes(&self) -> usize {
        self.hub.lock().parts(self.token).1.payload_bytes()
    }

    /// Sends packets while there is room and `fill` finds requests for them, and says whether it
    /// sent any. `fill` is given the most bytes and the best number of commands, and returns how many
    /// commands it has put in.
    pub fn send(&mut self, mut fill: impl FnMut(&mut Vec<u8>, usize, usize) -> usize) -> bool {
        let (mut shared, mut now) = (self.hub.lock(), None);
        let (port, flights) = shared.parts(self.token);
        while flights.has_room()
            && let commands @ 1.. = fill(
                &mut self.requests,
                flights.payload_bytes(),
                flights.commands_per_packet(),
            )
        {
            let now = *now.get_or_insert_with(Instant::now);
            flights.launch((&self.requests, commands), now, |route, packet| {
                port.send(route, packet)
            });
            self.requests.clear();
        }
        port.flush();
        now.is_some()
    }

    /// Takes the oldest packet's answer, if it has come: adds its replies to `replies`, and returns
    /// how many are on the stream instead.
    pub fn take_answer(&mut self, replies: &mut Vec<Value>) -> Result<Option<usize>> {
        let mut shared = self.hub.lock();
        let flights = shared.parts(self.token).1;
        let on_stream = match flights.oldest() {
            None => return Ok(None),
            Some((Answer::OnStream, commands)) => commands,
            Some((Answer::Replies(mut bytes), commands)) => {
                let before = replies.len();
                while let Some(reply) = (self.decoder.decode(&mut bytes))
                    .map_err(|error| Error::Protocol(error.to_string()))?
                {
                    replies.push(reply);
                }
                if replies.len() - before != commands || !bytes.is_empty() {
                    return Err(Error::Protocol(
                        "a datagram does not hold one reply for each request".to_owned(),
                    ));
                }
                0
            }
        };
        flights.retire();
        Ok(Some(on_stream))
    }
}

impl Drop for Packets {
    fn drop(&mut self) {
        self.hub.lock().leave(self.token);
    }
}

#[allow(
    deprecated,
    reason = "its successor is unsafe, for a hazard that an owned descriptor does not have"
)]
fn watch(descriptor: BorrowedFd<'_>) -> io::Result<AsyncFd<OwnedFd>> {
    AsyncFd::with_interest(descriptor.try_clone_to_owned()?, Interest::READABLE)
}
