//! A socket that never blocks, watched by whichever worker its task lives on.

use std::{
    future::poll_fn,
    io::{self, ErrorKind, IoSlice},
    net::Shutdown,
    os::fd::AsRawFd,
    sync::Arc,
    task::{Context, Poll},
};

use hither_store::Account;
use mio::{Interest, Token};
use rustix::{
    buffer::spare_capacity,
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
    net::{RecvFlags, SendFlags},
};

use super::read_ahead::ReadAhead;
use crate::executor::{Readiness, Task};

pub(crate) struct Socket {
    socket: socket2::Socket,
    task: Arc<Task>,
    watched: Option<(usize, Token, Interest)>,
    ahead: ReadAhead,
}

impl Socket {
    /// `socket` must be non-blocking, and the only one that `task` waits for.
    pub fn new(socket: socket2::Socket, task: Arc<Task>) -> Self {
        Self {
            socket,
            task,
            watched: None,
            ahead: ReadAhead::default(),
        }
    }

    /// Names who pays for the input that is taken in while a write waits.
    #[inline]
    pub fn set_payer(&mut self, payer: Option<&Arc<Account>>) {
        self.ahead.set_payer(payer);
    }

    /// Whether a read is likely to end without waiting.
    #[inline]
    pub fn has_input(&self) -> bool {
        !self.ahead.is_empty() || self.has_unread_input()
    }

    #[inline]
    fn has_unread_input(&self) -> bool {
        self.task.is(Readiness::Readable) || self.task.is(Readiness::Closed)
    }

    #[inline]
    pub async fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        poll_fn(|_| {
            if !self.ahead.is_empty() {
                return Poll::Ready(Ok(self.ahead.take(buffer)));
            }
            if self.task.take(Readiness::Readable) || self.task.is(Readiness::Closed) {
                match rustix::net::recv(&self.socket, &mut *buffer, RecvFlags::empty()) {
                    Ok((count, _)) => {
                        // A short read has emptied the socket, which saves asking again.
                        if count == buffer.len() {
                            self.task.keep(Readiness::Readable);
                        }
                        return Poll::Ready(Ok(count));
                    }
                    Err(Errno::AGAIN) => {}
                    Err(error) => return Poll::Ready(Err(error.into())),
                }
            }
            // Input comes first, so that a flood of messages cannot keep a subscriber from being heard.
            if self.task.take(Readiness::Nudged) {
                return Poll::Ready(Err(ErrorKind::Interrupted.into()));
            }
            self.wait_for(Interest::READABLE)
        })
        .await
    }

    #[inline]
    pub async fn write(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        poll_fn(|context| {
            let sent = match slices {
                [only] => {
                    rustix::net::send(&self.socket, only, SendFlags::NOSIGNAL).map_err(Into::into)
                }
                _ => self
                    .socket
                    .send_vectored_with_flags(slices, SendFlags::NOSIGNAL.bits() as i32),
            };
            match sent {
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.wait_to_write(context),
                sent => Poll::Ready(sent),
            }
        })
        .await
    }

    /// Takes in some input meanwhile, since the peer may not read until it has sent everything.
    #[cold]
    fn wait_to_write<T>(&mut self, context: &Context<'_>) -> Poll<io::Result<T>> {
        let either = Interest::READABLE | Interest::WRITABLE;
        if !self.has_unread_input() {
            return self.wait_for(either);
        }
        let Some(room) = self.ahead.room() else {
            return self.wait_for(Interest::WRITABLE);
        };
        self.task.take(Readiness::Readable);
        let received = rustix::net::recv(&self.socket, spare_capacity(room), RecvFlags::empty());
        self.ahead.trim();
        match received {
            Ok((0, _)) => self.wait_for(Interest::WRITABLE),
            Ok(_) => {
                self.task.keep(Readiness::Readable);
                context.waker().wake_by_ref();
                Poll::Pending
            }
            Err(Errno::AGAIN) => self.wait_for(either),
            Err(error) => Poll::Ready(Err(error.into())),
        }
    }

    /// Fails once the peer has closed, and reads nothing.
    pub fn poll_closed(&mut self) -> Poll<io::Result<()>> {
        match self.task.is(Readiness::Closed) {
            true => Poll::Ready(Err(ErrorKind::UnexpectedEof.into())),
            false => self.wait_for(Interest::READABLE),
        }
    }

    /// Asks the kernel whether the peer has closed, which a worker may not have noticed yet.
    pub fn has_peer_closed(&self) -> bool {
        let mut asked = [PollFd::new(&self.socket, PollFlags::RDHUP)];
        poll(&mut asked, Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
    }

    pub fn inner(&self) -> &socket2::Socket {
        &self.socket
    }

    /// Waits for the next connection to a listening socket.
    pub async fn accept(&mut self) -> io::Result<(socket2::Socket, socket2::SockAddr)> {
        poll_fn(|_| {
            match self
                .socket
                .accept4(libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC)
            {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.wait_for(Interest::READABLE)
                }
                accepted => Poll::Ready(accepted),
            }
        })
        .await
    }

    /// Ends the output, then throws input away until the peer closes too. Closing with unread input
    /// would reset the connection, and the peer could lose the reply that says why.
    pub async fn linger(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Write);
        let mut discarded = vec![0; 4096];
        while matches!(self.read(&mut discarded).await, Ok(1..)) {
            hither_store::yield_now().await;
        }
    }

    /// Makes sure that the task's own worker is watching for `interest`.
    #[inline]
    fn wait_for<T>(&mut self, interest: Interest) -> Poll<io::Result<T>> {
        let home = self.task.home();
        if self
            .watched
            .is_none_or(|(worker, _, watched)| (worker, watched) != (home, interest))
        {
            self.unwatch();
            let worker = self.task.executor().worker(home);
            self.watched = Some((
                home,
                worker.watch(self.socket.as_raw_fd(), &self.task, interest)?,
                interest,
            ));
        }
        Poll::Pending
    }

    fn unwatch(&mut self) {
        if let Some((worker, token, _)) = self.watched.take() {
            self.task
                .executor()
                .worker(worker)
                .unwatch(self.socket.as_raw_fd(), token);
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.unwatch();
    }
}
