//! What the applications have in common.

use std::sync::Arc;

use fastrand::Rng;
use hither_client::{AsyncClient, Client};
use hither_load::{Error, placed::PlacedCall};
use hither_resp::encode_request;

use crate::Reply;

/// Where an operation's logic runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// In the client, with one `MGET` wherever it knows several keys.
    Client,
    /// In the client, with one `GET` after another.
    SingleGets,
    /// In a function.
    Function,
    /// In a function, unless one `GET` will do.
    Combined,
}

impl Way {
    pub(crate) fn calls_functions(self) -> bool {
        matches!(self, Self::Function | Self::Combined)
    }
}

/// A source of operations, each of which is one request or several in turn.
pub trait Application {
    /// An operation that is under way.
    type Operation;

    /// Stores the data and loads the library.
    fn prepare(&self, client: &mut Client) -> Result<(), Error>;

    /// Starts an operation by appending one request.
    fn begin(&self, way: Way, random: &mut Rng, output: &mut Vec<u8>) -> Self::Operation;

    /// Takes the reply to an operation's last request, and unless that finishes it appends one
    /// more. Returns nothing if the reply is wrong.
    fn resume(
        &self,
        way: Way,
        operation: &mut Self::Operation,
        reply: Reply,
        output: &mut Vec<u8>,
    ) -> Option<Step>;
}

/// What a reply amounted to.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// Whether the operation is finished.
    pub is_last: bool,
    /// The work that it completes: operations, or records where operations differ widely.
    pub units: u64,
}

impl Step {
    /// A step that has made another request.
    pub(crate) const ASKED: Option<Self> = Some(Self {
        is_last: false,
        units: 0,
    });

    /// The end of an operation, if its answer is right.
    pub(crate) fn finish(is_right: bool) -> Option<Self> {
        is_right.then_some(Self {
            is_last: true,
            units: 1,
        })
    }
}

/// Appends `GET key`.
#[inline]
pub(crate) fn get(output: &mut Vec<u8>, key: &[u8]) {
    encode_request(output, &[b"GET", key]);
}

/// Appends `MGET keys`.
#[inline]
pub(crate) fn get_many<Key: AsRef<[u8]>>(output: &mut Vec<u8>, keys: &[Key]) {
    let words = [&b"MGET"[..]]
        .into_iter()
        .chain(keys.iter().map(Key::as_ref));
    encode_request(output, &words.collect::<Vec<_>>());
}

/// An application's calls through the real client, so that they can be handed back.
#[derive(Clone)]
#[allow(missing_docs)]
pub enum Placed {
    Tao(crate::Tao),
    Inference(Arc<crate::Inference>),
    Auth(Arc<crate::Auth>),
}

impl PlacedCall for Placed {
    async fn make(&self, client: &AsyncClient) -> Result<(), Error> {
        let random = &mut Rng::new();
        let (is_right, library) = match self {
            Self::Tao(tao) => (tao.call(client, random).await?, "tao"),
            Self::Inference(inference) => (inference.call(client, random).await?, "inference"),
            Self::Auth(auth) => (auth.call(client, random).await?, "auth"),
        };
        let wrong = || Error::Invalid(format!("a call of `{library}` gave a wrong answer"));
        is_right.then_some(()).ok_or_else(wrong)
    }
}
