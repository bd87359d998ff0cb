//! Publishing. Only the server knows the subscribers, so messages go to it over a connection of
//! their own, which is made on first use.

use std::os::unix::net::UnixStream;

use hither_commands::{Group, Route, Spec, channel_name};
use hither_resp::{OwnedArgs, Value, encode_request};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::{Error, Result, Store, handshake, store::READ};

/// Whether a command publishes. Its words are checked now, since it may be sent much later.
pub(crate) fn is_message(spec: &Spec, words: &OwnedArgs) -> Result<bool> {
    let publishes = spec.group == Group::PubSub && matches!(spec.route, Route::Data(_));
    if publishes {
        channel_name(words.args().at(1)).map_err(|error| Error::Command(error.to_string()))?;
    }
    Ok(publishes)
}

/// The server says nothing unasked, so anything to read is the end, as after `CLIENT KILL`.
fn has_ended(socket: &UnixStream) -> bool {
    poll(
        &mut [PollFd::new(socket, PollFlags::IN)],
        Some(&Timespec::default()),
    ) != Ok(0)
}

impl Store {
    /// Has the server run a command that publishes, and returns its reply.
    pub(crate) fn send_message(&self, words: &OwnedArgs) -> Result<Value> {
        // A child of `fork` has an attachment of its own, and so never shares its parent's connection.
        let attachment = self.0.run(READ, |lane| Ok(lane.attachment.clone()))?;
        crate::waiting::wait(|| self.exchange(&mut attachment.publisher.lock(), words))
    }

    fn exchange(&self, kept: &mut Option<UnixStream>, words: &OwnedArgs) -> Result<Value> {
        let socket = match kept.take().filter(|socket| !has_ended(socket)) {
            Some(socket) => socket,
            None => handshake::log_in(&self.0.options)?,
        };
        let mut request = Vec::new();
        encode_request(&mut request, &Vec::from_iter(words.args()));
        let exchange =
            handshake::send(&socket, &request).and_then(|()| handshake::receive(&socket));
        let (reply, _) =
            exchange.map_err(|cause| handshake::unreachable(&self.0.options, cause))?;
        *kept = Some(socket);
        match reply {
            Value::Error(text) => Err(Error::Command(text)),
            reply => Ok(reply),
        }
    }
}
