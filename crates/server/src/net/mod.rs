//! Transports. They deliver bytes and take bytes, and know nothing of what those mean.

mod listener;
mod read_ahead;
mod socket;
mod tls;

use std::io::{self, IoSlice};

pub(crate) use self::{
    listener::{Accepted, Listener, Transport},
    socket::Socket,
    tls::{Tls, TlsAcceptor, TlsIdentity},
};

/// One connection's stream of bytes.
pub(crate) struct Stream {
    pub socket: Socket,
    pub tls: Option<Tls>,
}

impl Stream {
    /// Waits for some bytes; none means the end. A nudge ends the wait with `Interrupted`.
    #[inline]
    pub async fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.tls {
            None => self.socket.read(buffer).await,
            Some(tls) => Box::pin(tls.read(&mut self.socket, buffer)).await,
        }
    }

    /// Waits until some of the bytes are sent.
    #[inline]
    pub async fn write(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        match &mut self.tls {
            None => self.socket.write(slices).await,
            Some(tls) => Box::pin(tls.write(&mut self.socket, slices)).await,
        }
    }

    /// Ends the stream so that the peer gets to read the last reply.
    pub async fn close(&mut self) {
        if let Some(tls) = &mut self.tls {
            tls.close(&mut self.socket).await;
        }
        self.socket.linger().await;
    }
}
