//! Publishing. Only the server knows the subscribers, so messages go to it over a connection of
//! their own, which is made on first use.

use hither_commands::{Group, Route, Spec, channel_name};
use hither_resp::{OwnedArgs, Value};

use crate::{Error, Result, Store};

/// Whether a command publishes. Its words are checked now, since it may be sent much later.
pub(crate) fn is_message(spec: &Spec, words: &OwnedArgs) -> Result<bool> {
    let publishes = spec.group == Group::PubSub && matches!(spec.route, Route::Data(_));
    if publishes {
        channel_name(words.args().at(1)).map_err(|error| Error::Command(error.to_string()))?;
    }
    Ok(publishes)
}

impl Store {
    /// Has the server run a command that publishes, and returns its reply.
    pub(crate) fn send_message(&self, words: &OwnedArgs) -> Result<Value> {
        self.ask_server(&Vec::from_iter(words.args()))
    }
}
