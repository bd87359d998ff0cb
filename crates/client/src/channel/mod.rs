//! Requests in, their replies out: the seam between the clients and whatever carries the requests.
//!
//! A channel is a bounded queue of [`Request`]s and a task that answers each exactly once. That task
//! is [`driver`], and [`lanes`] has it use datagrams. Nothing above this module knows of sockets, subscriptions aside.

mod backoff;
mod driver;
mod lanes;
mod line;
mod session;

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

pub(crate) use backoff::Backoff;
use session::Session;
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinHandle,
};

use crate::{
    Error, Options, Pipeline, Result, Value,
    deadline::Ticket,
    transport::{Connection, Parts},
};

/// Commands that go out back to back, and the caller that waits for all their replies.
struct Request {
    commands: Pipeline,
    ticket: Option<Ticket>,
    caller: oneshot::Sender<Result<Vec<Value>>>,
}

impl Request {
    /// Whether anybody still wants it sent. If so, it can no longer be withdrawn.
    fn claim(&self) -> bool {
        !self.caller.is_closed() && self.ticket.as_ref().is_none_or(Ticket::claim)
    }
}

/// Dropping it closes the connection.
pub(crate) struct Channel {
    queue: mpsc::Sender<Request>,
    session: SharedSession,
    task: Task,
}

impl Channel {
    /// Connects at once, with one attempt.
    pub async fn open(options: Options) -> Result<Self> {
        let connection = Connection::open(&options).await?;
        Ok(Self::start(options, Some(connection)))
    }

    /// Connects when the first request comes.
    pub fn lazy(options: Options) -> Self {
        Self::start(options, None)
    }

    fn start(options: Options, connection: Option<Connection>) -> Self {
        let (queue, requests) = mpsc::channel(options.queue_length);
        let session = SharedSession(Arc::new(Mutex::new(Session::new(options))));
        let task = tokio::spawn(driver::run(requests, session.clone(), connection));
        Self {
            queue,
            session,
            task: Task(task),
        }
    }

    /// One reply for each command. If the future is dropped, the replies are read and discarded.
    pub async fn exchange(&self, commands: Pipeline, ticket: Option<Ticket>) -> Result<Vec<Value>> {
        let (caller, replies) = oneshot::channel();
        let request = Request {
            commands,
            ticket,
            caller,
        };
        self.queue.send(request).await.or(Err(Error::Closed))?;
        let stopped = |_| Error::Lost(io::Error::other("the client's runtime has shut down"));
        replies.await.map_err(stopped)?
    }

    /// The options that make another connection like this one, as it is now.
    pub fn options(&self) -> Options {
        self.session.lock().options.clone()
    }

    /// Whether it still takes requests.
    pub fn is_open(&self) -> bool {
        !self.queue.is_closed()
    }

    /// Whether a `MULTI` or a `WATCH` is open.
    pub fn is_in_transaction(&self) -> bool {
        self.session.lock().is_in_transaction()
    }

    /// Counts the changes to [`Self::options`].
    pub fn revision(&self) -> u64 {
        self.session.lock().revision
    }

    /// The socket, if there is one and no reply is due on it.
    pub async fn into_parts(mut self) -> Option<Parts> {
        drop(self.queue);
        (&mut self.task.0).await.ok()??.into_parts()
    }
}

#[derive(Clone)]
struct SharedSession(Arc<Mutex<Session>>);

impl SharedSession {
    fn lock(&self) -> MutexGuard<'_, Session> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Task(JoinHandle<Option<Connection>>);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
