//! One stream with its decoder: bytes out, and whole replies in.

use std::{
    future::poll_fn,
    io::{self, ErrorKind, IoSlice},
    net::SocketAddr,
    pin::{Pin, pin},
    task::{Context, Poll, ready},
};

use hither_resp::Decoder;
use tokio::io::{AsyncReadExt, AsyncWrite};

use super::{Parts, Transport, choice, login, packets::Packets, stream, stream::Stream};
use crate::{Error, Options, Result, Value};

const READ_BYTES: usize = 16 * 1024;
/// The buffer of a huge reply is cut back to this once the reply has been decoded.
const KEPT_BUFFER_BYTES: usize = 1 << 20;

pub(crate) struct Connection {
    stream: Box<dyn Stream>,
    decoder: Decoder,
    input: Vec<u8>,
    decoded_bytes: usize,
    /// Its second way to the server, if the options ask for one.
    pub packets: Option<Box<Packets>>,
}

impl Connection {
    /// Connects, logs in, selects the keyspace and sets the name.
    pub async fn open(options: &Options) -> Result<Self> {
        choice::check(options)?;
        let mut connection = Self {
            stream: stream::open(options).await?,
            decoder: Decoder::default(),
            input: Vec::new(),
            decoded_bytes: 0,
            packets: None,
        };
        login::log_in(&mut connection, options).await?;
        if options.transport != Transport::Tcp {
            let packets = Box::pin(Packets::open(&mut connection, options)).await?;
            connection.packets = packets.map(Box::new);
        }
        Ok(connection)
    }

    /// Its own address and the server's, if it is plain TCP.
    #[cfg_attr(not(feature = "datagrams"), expect(dead_code))]
    pub fn ends(&self) -> Option<(SocketAddr, SocketAddr)> {
        self.stream.ends()
    }

    pub fn into_parts(self) -> Option<Parts> {
        self.stream.into_parts()
    }

    /// Hands over some of the bytes, and says how many. They must be taken as sent from then on.
    pub fn poll_send(
        &mut self,
        context: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let stream = Pin::new(&mut self.stream);
        Poll::Ready(match ready!(stream.poll_write_vectored(context, pieces)) {
            Ok(0) => Err(ErrorKind::WriteZero.into()),
            outcome => outcome,
        })
    }

    /// Pushes on what TLS has taken and not yet written.
    pub fn poll_flush(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    /// Takes in more bytes for [`Self::decode`].
    pub fn poll_receive(&mut self, context: &mut Context<'_>) -> Poll<Result<()>> {
        self.input.drain(..std::mem::take(&mut self.decoded_bytes));
        if self.input.is_empty() {
            self.input.shrink_to(KEPT_BUFFER_BYTES);
        }
        self.input.reserve(READ_BYTES);
        let closed = || io::Error::new(ErrorKind::UnexpectedEof, "closed by the server");
        Poll::Ready(
            match ready!(pin!(self.stream.read_buf(&mut self.input)).poll(context)) {
                Ok(0) => Err(Error::Lost(closed())),
                Ok(_) => Ok(()),
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                    Err(Error::Lost(closed()))
                }
                Err(error) => Err(Error::Lost(error)),
            },
        )
    }

    /// The next reply or push, if all of it has been received.
    pub fn decode(&mut self) -> Result<Option<Value>> {
        let mut rest = &self.input[self.decoded_bytes..];
        let value = self.decoder.decode(&mut rest);
        self.decoded_bytes = self.input.len() - rest.len();
        value.map_err(|error| Error::Protocol(error.to_string()))
    }

    /// Sends `output`, removing what has gone, until a reply or a push arrives. Dropping the future
    /// loses nothing.
    pub async fn next(&mut self, output: &mut Vec<u8>) -> Result<Value> {
        poll_fn(|context| {
            // A failure to send shows again in the read, after the server's last words.
            while !output.is_empty()
                && let Poll::Ready(Ok(bytes)) = self.poll_send(context, &[IoSlice::new(output)])
            {
                output.drain(..bytes);
            }
            let _ = self.poll_flush(context);
            loop {
                match self.decode()? {
                    Some(value) => return Poll::Ready(Ok(value)),
                    None => ready!(self.poll_receive(context))?,
                }
            }
        })
        .await
    }
}
