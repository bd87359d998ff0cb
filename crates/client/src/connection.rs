//! Requests out and replies in. Replies are read while requests are still being sent, so a server
//! that throttles a client with unread replies cannot deadlock it.

use std::{io, os::fd::OwnedFd, time::Duration};

use hither_resp::Decoder;

use crate::{Error, Options, Pipeline, Result, Value, transport::Transport};

/// The buffer of a huge reply is cut back to this once the reply has been decoded.
const KEPT_BUFFER_BYTES: usize = 1 << 20;

pub(crate) struct Connection {
    transport: Transport,
    decoder: Decoder,
    input: Vec<u8>,
    timeout: Option<Duration>,
}

impl Connection {
    pub fn open(options: &Options) -> Result<Self> {
        Ok(Self {
            transport: Transport::open(options)?,
            decoder: Decoder::default(),
            input: Vec::new(),
            timeout: options.timeout,
        })
    }

    pub fn into_socket(self) -> Option<OwnedFd> {
        self.transport.into_socket()
    }

    /// One reply for each request. After an error the connection is out of step and must be dropped.
    pub fn exchange(&mut self, requests: &Pipeline) -> Result<Vec<Value>> {
        let mut replies = Vec::with_capacity(requests.len());
        let mut output = requests.encoded.as_slice();
        while replies.len() < requests.len() {
            if let Err(error) = self.advance(&mut output) {
                return Err(self.explain(error, replies.pop()));
            }
            self.decode(&mut replies, requests.len())?;
        }
        if !output.is_empty() {
            // Only a server that rejects a request outright answers before it has all of it.
            return Err(self.explain(io::ErrorKind::BrokenPipe.into(), replies.pop()));
        }
        self.input.shrink_to(KEPT_BUFFER_BYTES);
        Ok(replies)
    }

    fn advance(&mut self, output: &mut &[u8]) -> io::Result<()> {
        // Any other failure to send shows again in the read, after the server's last words.
        let sent = self.transport.send(output);
        let is_full = sent.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock);
        if is_full && !self.transport.wait(self.timeout)? {
            return Ok(());
        }
        self.transport.receive(&mut self.input)
    }

    fn decode(&mut self, replies: &mut Vec<Value>, wanted: usize) -> Result<()> {
        let mut rest = self.input.as_slice();
        while replies.len() < wanted {
            match self.decoder.decode(&mut rest) {
                Ok(Some(Value::Push(_))) => {}
                Ok(Some(reply)) => replies.push(reply),
                Ok(None) => break,
                Err(error) => return Err(Error::Protocol(error.to_string())),
            }
        }
        self.input.drain(..self.input.len() - rest.len());
        Ok(())
    }

    fn explain(&self, error: io::Error, last_reply: Option<Value>) -> Error {
        match (error.kind(), self.timeout, last_reply) {
            (io::ErrorKind::WouldBlock, Some(timeout), _) => Error::Timeout(timeout),
            (kind, _, Some(Value::Error(text))) => Error::Lost(io::Error::new(
                kind,
                format!("the server's last reply was: {text}"),
            )),
            _ => Error::Lost(error),
        }
    }
}
