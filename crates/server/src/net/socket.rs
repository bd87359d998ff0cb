//! A socket that never blocks, watched by whichever worker its task lives on.

use std::{
    future::poll_fn,
    io::{self, ErrorKind, IoSlice},
    net::Shutdown,
    os::fd::AsRawFd,
    sync::Arc,
    task::Poll,
};

use mio::{Interest, Token};
use rustix::{
    io::Errno,
    net::{RecvFlags, SendFlags},
};

use crate::executor::{Readiness, Task};

pub(crate) struct Socket {
    socket: socket2::Socket,
    task: Arc<Task>,
    watched: Option<(usize, Token, Interest)>,
}

impl Socket {
    /// `socket` must be non-blocking, and the only one that `task` waits for.
    pub fn new(socket: socket2::Socket, task: Arc<Task>) -> Self {
        Self {
            socket,
            task,
            watched: None,
        }
    }

    #[inline]
    pub async fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        poll_fn(|_| {
            if self.task.take(Readiness::Nudged) {
                return Poll::Ready(Err(ErrorKind::Interrupted.into()));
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
            self.wait_for(Interest::READABLE)
        })
        .await
    }

    #[inline]
    pub async fn write(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        poll_fn(|_| {
            let sent = match slices {
                [only] => {
                    rustix::net::send(&self.socket, only, SendFlags::NOSIGNAL).map_err(Into::into)
                }
                _ => self
                    .socket
                    .send_vectored_with_flags(slices, SendFlags::NOSIGNAL.bits() as i32),
            };
            match sent {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.wait_for(Interest::WRITABLE)
                }
                sent => Poll::Ready(sent),
            }
        })
        .await
    }

    /// Waits for the next connection to a listening socket.
    pub async fn accept(&mut self) -> io::Result<(socket2::Socket, socket2::SockAddr)> {
        poll_fn(|_| match self.try_accept() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.wait_for(Interest::READABLE)
            }
            accepted => Poll::Ready(accepted),
        })
        .await
    }

    fn try_accept(&self) -> io::Result<(socket2::Socket, socket2::SockAddr)> {
        let (socket, peer) = self.socket.accept()?;
        socket.set_nonblocking(true).map(|()| (socket, peer))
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
