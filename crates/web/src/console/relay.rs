//! The console's commands. The page speaks RESP itself, and each request of its own gets an ordinary
//! connection to the server, with the request's login. So permissions, quotas and billing are those
//! of any client, and nothing lasts from one request to the next.

use std::{future::poll_fn, io, net::SocketAddr, pin::Pin};

use hither_limits::{
    MIB,
    monitoring::{HTTP_BODY_BYTES, HTTP_COMMAND_SECONDS},
};
use hither_resp::Writer;
use hyper::{
    StatusCode,
    body::{Body, Incoming},
};
use tokio::{io::AsyncWriteExt, net::UnixStream};

use crate::{
    Source,
    answer::{Answer, Content, Refusal, answer},
    guard::Credentials,
    seats::Busy,
};

pub(crate) struct Relay(UnixStream);

impl Relay {
    /// The reply to the login is the first that the page gets.
    pub async fn open(
        source: &dyn Source,
        (peer, local): (SocketAddr, SocketAddr),
        Credentials { user, password }: &Credentials,
    ) -> Result<Self, Refusal> {
        let words: [&[u8]; 7] = [
            b"HELLO", b"3", b"AUTH", user, password, b"SETNAME", b"console",
        ];
        let mut hello = Writer::default();
        hello.array(words.len());
        words.into_iter().for_each(|word| hello.bulk(word));
        let connect = async {
            let mut stream = UnixStream::from_std(source.connect(peer, local)?)?;
            stream.write_all(&hello.to_vec()).await?;
            Ok(Self(stream))
        };
        connect.await.map_err(|cause: io::Error| {
            let cause = format!("The server takes no further connection: {cause}.");
            Refusal(StatusCode::SERVICE_UNAVAILABLE, cause)
        })
    }

    /// Ending the input makes the server close the connection after its last reply, and gives up any
    /// command that blocks.
    pub async fn run(mut self, mut body: Incoming, busy: &Busy) -> Result<Answer, Refusal> {
        // With the length known, a request that is too large is refused before any of it has run.
        match body.size_hint().exact() {
            Some(bytes) if bytes <= HTTP_BODY_BYTES as u64 => {}
            Some(_) => {
                let cause = format!("A request may have {} MiB.", HTTP_BODY_BYTES / MIB);
                return Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, cause));
            }
            None => {
                let cause = "The request needs a Content-Length.";
                return Err(Refusal::new(StatusCode::LENGTH_REQUIRED, cause));
            }
        }
        while let Some(frame) = poll_fn(|context| Pin::new(&mut body).poll_frame(context)).await {
            let frame = frame.map_err(|cause| Refusal::new(StatusCode::BAD_REQUEST, cause))?;
            // If the server has closed the connection, its last reply says why.
            if let Some(bytes) = frame.data_ref()
                && self.0.write_all(bytes).await.is_err()
            {
                break;
            }
        }
        let _ = self.0.shutdown().await;
        busy.allow(HTTP_COMMAND_SECONDS);
        Ok(answer("application/octet-stream", Content::Replies(self.0)))
    }
}
