//! A socket that does only what it is told: for bad frames, unread replies and calls left running.

use std::{
    io::{BufRead, BufReader, ErrorKind, Read, Write},
    net::{SocketAddr, TcpStream},
};

use hither_resp::{Decoder, Value, encode_request};

use super::PATIENCE;

/// A TCP connection on which sending and receiving are separate steps.
pub struct Raw(BufReader<TcpStream>);

impl Raw {
    #[track_caller]
    pub fn connect(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        Self(BufReader::new(stream))
    }

    /// The socket, to shut it down or to change its options.
    pub fn stream(&self) -> &TcpStream {
        self.0.get_ref()
    }

    /// Sends these bytes as they are.
    #[track_caller]
    pub fn send_bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.stream().write_all(bytes.as_ref()).unwrap();
    }

    /// Sends one request.
    #[track_caller]
    pub fn send(&mut self, words: &[impl AsRef<[u8]>]) {
        let mut request = Vec::new();
        encode_request(&mut request, words);
        self.send_bytes(request);
    }

    /// Waits for the next reply. An error reply is a [`Value::Error`].
    #[track_caller]
    pub fn receive(&mut self) -> Value {
        let (mut decoder, mut input) = (Decoder::default(), Vec::new());
        loop {
            // Every reply ends with a line, so nothing of the next one is taken.
            let count = self.0.read_until(b'\n', &mut input).unwrap();
            assert!(count > 0, "the server closed the connection");
            let mut rest = input.as_slice();
            if let Some(reply) = decoder.decode(&mut rest).unwrap() {
                return reply;
            }
            input.drain(..input.len() - rest.len());
        }
    }

    /// Sends one request and waits for the next reply.
    #[track_caller]
    pub fn call(&mut self, words: &[impl AsRef<[u8]>]) -> Value {
        self.send(words);
        self.receive()
    }

    /// Waits for exactly `count` bytes.
    #[track_caller]
    pub fn receive_bytes(&mut self, count: usize) -> Vec<u8> {
        let mut bytes = vec![0; count];
        self.0.read_exact(&mut bytes).unwrap();
        bytes
    }

    /// Waits for the server to close the connection, and returns what it sent first.
    #[track_caller]
    pub fn receive_until_closed(&mut self) -> String {
        let mut bytes = Vec::new();
        if let Err(error) = self.0.read_to_end(&mut bytes) {
            assert_eq!(error.kind(), ErrorKind::ConnectionReset, "still open");
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
