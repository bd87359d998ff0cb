//! Calling a function. With the `sandbox` feature it runs in this process, on shared memory.

mod connections;
#[cfg(feature = "sandbox")]
mod in_process;
#[cfg(feature = "sandbox")]
mod libraries;

use hither_resp::{OwnedArgs, Value};

pub(crate) use self::connections::Connections;
#[cfg(feature = "sandbox")]
pub(crate) use self::{in_process::Caller, libraries::Libraries};
use crate::{Error, Result, Store, store::READ};

impl Store {
    /// Calls a function as one transaction, like `FCALL`, and returns its RESP3 reply.
    ///
    /// With the `sandbox` feature it runs on this thread, and the first call into a library waits
    /// while that is compiled. Otherwise, and for a server-only library, it runs on the server.
    ///
    /// # Errors
    /// [`Error::Command`] for an error reply.
    pub fn fcall(
        &self,
        name: &str,
        keys: impl IntoIterator<Item: AsRef<[u8]>>,
        args: impl IntoIterator<Item: AsRef<[u8]>>,
    ) -> Result<Value> {
        let mut inputs: OwnedArgs = keys.into_iter().collect();
        let key_count = inputs.args().len();
        args.into_iter().for_each(|arg| inputs.push(arg.as_ref()));
        #[cfg(feature = "sandbox")]
        if let Some(reply) = in_process::call(&self.0, name, inputs.args(), key_count)? {
            return check(reply);
        }
        let count = key_count.to_string();
        let head = [b"FCALL", name.as_bytes(), count.as_bytes()];
        self.ask_server(&Vec::from_iter(head.into_iter().chain(inputs.args())))
    }

    /// Has the server run a command.
    pub(crate) fn ask_server(&self, words: &[&[u8]]) -> Result<Value> {
        // A child of `fork` has an attachment of its own, and so never shares its parent's connections.
        let attachment = self.0.run(READ, |lane| Ok(lane.attachment.clone()))?;
        check(crate::waiting::wait(|| {
            attachment.connections.ask(&self.0.options, words)
        })?)
    }
}

fn check(reply: Value) -> Result<Value> {
    match reply {
        Value::Error(text) => Err(Error::Command(text)),
        reply => Ok(reply),
    }
}
