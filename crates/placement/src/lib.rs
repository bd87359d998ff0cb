//! Internal to Hither, with no stable API: a remote client's side of placement.
//!
//! A [`Placer`] offers each call to the server, and finishes those that are handed back: it runs the
//! function in the sandbox, fetches what that reads, and has the server validate the outcome. It
//! knows no socket, and reaches the server through a [`Link`]. `docs/placement.md` describes the wire.
//!
//! A function runs in the task that awaits its call, in short slices. Only compiling has a thread.

#![forbid(unsafe_code)]

mod attempt;
mod data;
mod libraries;
mod placer;
mod replica;
mod request;
mod turns;

use hither_resp::Value;

pub use self::{
    placer::{Counts, Placer},
    request::{Call, Encoded, Policy},
};

/// Which of a client's connections a request goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// The one that the application's requests use.
    Main,
    /// Another with the same login. On the first, a fetch would wait for every call that is ahead of it.
    Side,
}

/// The way to a server.
pub trait Link: Sync {
    /// Why no reply came.
    type Error: Send;

    /// Sends one encoded request, never twice, and returns its reply, which may be an error reply.
    fn send(
        &self,
        lane: Lane,
        request: Vec<u8>,
    ) -> impl Future<Output = Result<Value, Self::Error>> + Send;
}
