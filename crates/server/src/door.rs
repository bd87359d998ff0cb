//! Accepting connections, or telling them why not.

use std::{
    os::fd::AsRawFd,
    sync::Arc,
    time::{Duration, Instant},
};

use hither_store::yield_now;
use rustix::{io::Errno, net::SendFlags};

use crate::{
    connection::Connection,
    executor::sleep,
    net::{Accepted, Listener, Socket, TlsAcceptor},
    shared::Shared,
};

const FULL: &[u8] = b"-ERR max number of clients reached\r\n";

const RETRY: Duration = Duration::from_millis(1);
/// Clients can cause a failure at will, and must not be able to fill the log.
const WARN_EVERY: Duration = Duration::from_secs(60);

/// Accepts from `listener` for good.
pub(crate) fn open(shared: &Arc<Shared>, listener: Listener, tls: Option<TlsAcceptor>) {
    let door = Door {
        shared: shared.clone(),
        tls,
    };
    // Its own share keeps it answering while anonymous connections use up theirs.
    shared.executor.spawn(shared.executor.share(1), |task| {
        door.run(Socket::new(listener.0, task))
    });
}

/// Takes in one end of a pair of sockets, as a connection from the console's client at `peer`.
pub(crate) fn let_in_relayed(
    shared: &Arc<Shared>,
    socket: socket2::Socket,
    peer: &socket2::SockAddr,
    local: &socket2::SockAddr,
) {
    let (shared, tls) = (shared.clone(), None);
    Door { shared, tls }.let_in(socket, peer, local);
}

struct Door {
    shared: Arc<Shared>,
    tls: Option<TlsAcceptor>,
}

impl Door {
    async fn run(self, mut listener: Socket) {
        let mut warned: Option<Instant> = None;
        loop {
            match listener.accept().await {
                Ok((socket, peer)) => {
                    if let Ok(local) = socket.local_addr() {
                        self.let_in(socket, &peer, &local);
                    }
                }
                Err(error) if Errno::from_io_error(&error) == Some(Errno::CONNABORTED) => {}
                Err(error) => {
                    if warned.is_none_or(|warned| warned.elapsed() > WARN_EVERY) {
                        warned = Some(Instant::now());
                        tracing::warn!("cannot accept a connection: {error}");
                    }
                    self.shared.capacity.close_oldest_anonymous();
                    sleep(RETRY).await;
                }
            }
            yield_now().await;
            while self.shared.capacity.is_overfull() {
                sleep(RETRY).await;
            }
        }
    }

    fn let_in(&self, socket: socket2::Socket, peer: &socket2::SockAddr, local: &socket2::SockAddr) {
        let Some(mut ticket) = self.shared.capacity.admit() else {
            let _ = rustix::net::send(&socket, FULL, SendFlags::NOSIGNAL);
            // Input that is left unread would reset the connection before the reason is read.
            let _ = rustix::net::recv(&socket, &mut [0; 1024], rustix::net::RecvFlags::empty());
            return;
        };
        let (shared, ends, tls) = (
            self.shared.clone(),
            Accepted::new(peer, local, socket.as_raw_fd()),
            self.tls.clone(),
        );
        self.shared
            .executor
            .spawn(self.shared.anonymous.clone(), |task| {
                ticket.set_anonymous(&task);
                Connection::new(shared, ticket, ends, socket, task, tls.is_some()).run(tls)
            });
    }
}
