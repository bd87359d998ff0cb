//! A client for Hither, and for any other server that speaks the Redis protocol.
//!
//! [`AsyncClient`] is for Tokio, and [`Client`] blocks. Both are cheap to clone, and clones share
//! one connection, on which concurrent requests are pipelined.
//!
//! ```no_run
#![doc = include_str!("../examples/blocking.rs")]
//! ```
//!
//! A lost connection is replaced, but no request is ever sent twice. One that was on its way fails
//! with an error whose [`outcome_is_unknown`](Error::outcome_is_unknown), and the caller decides
//! what follows.

#![forbid(unsafe_code)]

mod asynchronous;
mod blocking;
mod channel;
mod convert;
mod deadline;
mod error;
mod nature;
mod options;
mod pipeline;
mod placement;
mod transport;
mod url;
mod words;

pub use asynchronous::{AsyncClient, AsyncSubscription, AsyncWatch, Message};
pub use blocking::{Client, Subscription, Watch};
pub use convert::{Convert, FromValue};
pub use error::{Error, Result, ServerError};
pub use hither_resp::{Protocol, Value};
pub use options::Options;
pub use pipeline::{Pipeline, Replies};
pub use placement::{Placement, PlacementCounts};
pub use transport::Transport;
pub use words::{ToWords, Words};
