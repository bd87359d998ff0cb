//! The task that carries a channel's requests over one stream after another.
//!
//! Whatever is queued goes out in one write, and replies are read while requests are still being
//! sent, so a server that throttles a client with unread replies cannot deadlock it.

use std::{
    future::poll_fn,
    io,
    pin::{Pin, pin},
    task::{Context, Poll, ready},
    time::Duration,
};

use tokio::{
    sync::mpsc::Receiver,
    time::{Instant, Sleep, sleep_until},
};

use super::{
    Backoff, Request, SharedSession,
    lanes::{Lanes, with_last_words},
    line::Line,
};
use crate::{Error, Result, transport::Connection};

struct Driver {
    queue: Receiver<Request>,
    arrivals: Vec<Request>,
    line: Line,
    lanes: Lanes,
    backoff: Backoff,
    busy_poll: Duration,
    timeout: Option<Duration>,
    /// When the oldest request last got any further.
    progressed: Instant,
    /// When to give up connecting, unless the server answers something before then.
    patience: Option<Instant>,
}

/// Runs until the queue is closed, and returns the connection if no reply is due on it.
pub(super) async fn run(
    queue: Receiver<Request>,
    session: SharedSession,
    mut connection: Option<Connection>,
) -> Option<Connection> {
    let options = session.lock().options.clone();
    let mut driver = Driver {
        queue,
        arrivals: Vec::new(),
        line: Line::new(session.clone()),
        lanes: Lanes::default(),
        backoff: Backoff::default(),
        busy_poll: options.busy_poll,
        timeout: options.timeout,
        progressed: Instant::now(),
        patience: None,
    };
    loop {
        let mut connection = match connection.take() {
            Some(connection) => connection,
            None => driver.connect(&session).await?,
        };
        let Err(error) = driver.serve(&mut connection).await else {
            return (driver.line.len() == 0).then_some(connection);
        };
        let error = with_last_words(error, connection);
        if !driver.line.lose_connection(&error) || !options.reconnects {
            driver.queue.close();
            while let Some(request) = driver.queue.recv().await {
                driver.line.extend([request]);
            }
            driver.line.refuse_all(&Error::Closed);
            return None;
        }
        if driver.patience.is_some_and(|end| end < Instant::now()) {
            // The server takes connections and drops them before anything can be sent.
            driver.give_up(&Error::Connect {
                address: options.address.to_string(),
                cause: io::ErrorKind::ConnectionAborted.into(),
            });
        }
    }
}

impl Driver {
    /// Connects once a request needs it. Requests that wait for it in vain fail unsent.
    async fn connect(&mut self, session: &SharedSession) -> Option<Connection> {
        loop {
            if self.line.len() == 0 {
                self.line.extend([self.queue.recv().await?]);
                self.patience = None;
            }
            let options = session.lock().options.clone();
            let end = Instant::now() + options.connect_timeout * u32::from(options.reconnects);
            let patience = *self.patience.get_or_insert(end);
            match self.backoff.connect(&options, patience).await {
                Ok(connection) => return Some(connection),
                Err(error) => self.give_up(&error),
            }
        }
    }

    fn give_up(&mut self, error: &Error) {
        let queued = self.queue.len();
        (self.line).extend((0..queued).map_while(|_| self.queue.try_recv().ok()));
        self.line.refuse_all(error);
    }

    /// Ends when the queue is closed or the connection fails.
    async fn serve(&mut self, connection: &mut Connection) -> Result<()> {
        self.progressed = Instant::now();
        let mut alarm = pin!(sleep_until(
            self.progressed + self.timeout.unwrap_or_default()
        ));
        let mut can_send = true;
        self.lanes = Lanes::default();
        poll_fn(|context| {
            loop {
                if self.lanes.poll_packets(context, connection) {
                    self.deliver(connection)?;
                }
                // Reading comes first, so that nothing is sent into a connection known to be closed.
                while connection.poll_receive(context)?.is_ready() {
                    self.deliver(connection)?;
                }
                if self.poll_queue(context).is_ready() {
                    return Poll::Ready(Ok(()));
                }
                match can_send.then(|| self.lanes.poll_send(context, &mut self.line, connection)) {
                    Some(Poll::Ready(Ok(true))) => self.progressed = Instant::now(),
                    Some(Poll::Ready(Ok(false))) => {}
                    // The failure shows again in the read, after the server's last words.
                    Some(Poll::Ready(Err(_))) => can_send = false,
                    _ => {
                        self.prepare_to_wait(context, connection);
                        return self.poll_overdue(context, alarm.as_mut()).map(Err);
                    }
                }
            }
        })
        .await
    }

    fn deliver(&mut self, connection: &mut Connection) -> Result<()> {
        if self.lanes.deliver(&mut self.line, connection)? {
            self.backoff.reset();
            self.patience = None;
        }
        self.progressed = Instant::now();
        Ok(())
    }

    fn prepare_to_wait(&self, context: &mut Context<'_>, connection: &mut Connection) {
        if let Some(packets) = &mut connection.packets {
            packets.poll_retry(context);
        }
        if !self.busy_poll.is_zero()
            && self.line.len() > 0
            && self.progressed.elapsed() < self.busy_poll
        {
            // Unlike a plain wake, this has the runtime look at its sockets before the next turn.
            let _ = pin!(tokio::task::yield_now()).poll(context);
        }
    }

    /// Moves as many requests into the line as it may hold. Ready when the queue is closed.
    fn poll_queue(&mut self, context: &mut Context<'_>) -> Poll<()> {
        while let room @ 1.. = self.queue.max_capacity().saturating_sub(self.line.len()) {
            if ready!(self.queue.poll_recv_many(context, &mut self.arrivals, room)) == 0 {
                return Poll::Ready(());
            }
            if self.line.len() == 0 {
                self.progressed = Instant::now();
            }
            self.line.extend(self.arrivals.drain(..));
        }
        Poll::Pending
    }

    /// Ready when the oldest request should be waited for no longer.
    fn poll_overdue(
        &mut self,
        context: &mut Context<'_>,
        mut alarm: Pin<&mut Sleep>,
    ) -> Poll<Error> {
        match (self.line.oldest(), self.timeout) {
            // Only closing the connection takes back a blocking command.
            (Some(request), _) if request.commands.blocks => {
                ready!(request.caller.poll_closed(context));
                let cause = "a blocking command ahead of this request was cancelled";
                Poll::Ready(Error::Lost(io::Error::other(cause)))
            }
            // The alarm is moved only when it rings, which costs a busy connection nothing.
            (Some(_), Some(timeout)) => loop {
                ready!(alarm.as_mut().poll(context));
                if self.progressed.elapsed() >= timeout {
                    return Poll::Ready(Error::Timeout(timeout));
                }
                alarm.as_mut().reset(self.progressed + timeout);
            },
            _ => Poll::Pending,
        }
    }
}
