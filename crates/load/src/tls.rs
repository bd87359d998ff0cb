//! TLS between a connection's buffers and its socket. The client has done the handshake.

use std::io::{self, ErrorKind, Read, Write};

use rustls::ClientConnection;

pub(crate) struct Tls {
    session: ClientConnection,
    plain: Vec<u8>,
}

impl Tls {
    pub fn new(mut session: ClientConnection) -> Self {
        // The plan bounds what is unsent.
        session.set_buffer_limit(None);
        let plain = Vec::new();
        Self { session, plain }
    }

    /// Encrypts `output` from `start` on, in place.
    pub fn encrypt(&mut self, output: &mut Vec<u8>, start: usize) -> io::Result<()> {
        self.session.writer().write_all(&output[start..])?;
        output.truncate(start);
        while self.session.wants_write() {
            self.session.write_tls(output)?;
        }
        Ok(())
    }

    /// The contents of the records that `received` completes.
    pub fn decrypt(&mut self, mut received: &[u8]) -> io::Result<&[u8]> {
        self.plain.clear();
        while !received.is_empty() && self.session.read_tls(&mut received)? > 0 {
            self.session
                .process_new_packets()
                .map_err(io::Error::other)?;
            match self.session.reader().read_to_end(&mut self.plain) {
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                _ => {}
            }
        }
        Ok(&self.plain)
    }
}
