//! Responses, with the headers that keep a browser from misusing any of them.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use hither_limits::KIB;
use hyper::{
    Response, StatusCode,
    body::{Bytes, Frame, SizeHint},
    header::{self, HeaderValue},
};
use serde::Serialize;
use tokio::{
    io::{AsyncRead, ReadBuf},
    net::UnixStream,
};

/// What one turn of a long body sends.
pub(crate) const CHUNK_BYTES: usize = 64 * KIB;
pub(crate) const TEXT: &str = "text/plain; charset=utf-8";

/// With Trusted Types and no policy, even the console's own code cannot turn text into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";
const ALWAYS: [(&str, &str); 7] = [
    ("content-security-policy", POLICY),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(crate) type Answer = Response<Body>;

pub(crate) enum Content {
    Whole(Option<Bytes>),
    /// Made as it is sent, so that a slow reader holds little.
    Chunks(Box<dyn Iterator<Item = Vec<u8>> + Send>),
    /// Whatever a connection to the server replies, until that closes.
    Replies(UnixStream),
}

pub(crate) struct Body {
    content: Content,
    /// Whatever has to last for as long as the answer does.
    pub held: Option<Box<dyn Send>>,
}

pub(crate) fn answer(content_type: &'static str, content: Content) -> Answer {
    let held = None;
    let mut answer = Response::new(Body { content, held });
    for (name, value) in ALWAYS.into_iter().chain([("content-type", content_type)]) {
        (answer.headers_mut()).insert(name, HeaderValue::from_static(value));
    }
    answer
}

pub(crate) fn whole(content_type: &'static str, bytes: impl Into<Bytes>) -> Answer {
    answer(content_type, Content::Whole(Some(bytes.into())))
}

pub(crate) fn json(value: &impl Serialize) -> Result<Answer, Refusal> {
    let text = serde_json::to_vec(value).map_err(Refusal::failed)?;
    Ok(whole("application/json", text))
}

/// A status other than success, and a sentence that gives the cause.
#[derive(Debug)]
pub(crate) struct Refusal(pub StatusCode, pub String);

impl Refusal {
    pub fn new(status: StatusCode, cause: impl ToString) -> Self {
        Self(status, cause.to_string())
    }

    pub fn failed(cause: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }

    pub fn into_answer(self) -> Answer {
        let mut answer = whole(TEXT, self.1 + "\n");
        *answer.status_mut() = self.0;
        let (name, value) = match self.0 {
            StatusCode::UNAUTHORIZED => (
                header::WWW_AUTHENTICATE,
                r#"Basic realm="Hither", charset="UTF-8""#,
            ),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                (header::RETRY_AFTER, "1")
            }
            _ => return answer,
        };
        (answer.headers_mut()).insert(name, HeaderValue::from_static(value));
        answer
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let bytes = match &mut self.content {
            Content::Whole(bytes) => bytes.take(),
            Content::Chunks(chunks) => chunks.next().map(Bytes::from),
            Content::Replies(stream) => {
                let mut room = [0; 16 * KIB];
                let mut buffer = ReadBuf::new(&mut room);
                ready!(Pin::new(stream).poll_read(context, &mut buffer))?;
                (!buffer.filled().is_empty()).then(|| Bytes::copy_from_slice(buffer.filled()))
            }
        };
        Poll::Ready(bytes.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn size_hint(&self) -> SizeHint {
        match &self.content {
            Content::Whole(bytes) => {
                SizeHint::with_exact(bytes.as_deref().map_or(0, <[u8]>::len) as u64)
            }
            _ => SizeHint::default(),
        }
    }
}
