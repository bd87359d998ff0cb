//! Commands, pipelines and calls.

use super::Client;
use crate::{Convert, FromValue, Pipeline, Replies, Result, ServerError, ToWords, Value};

impl Client {
    /// Runs one command, such as `("SET", key, 7)` or `["GET", "a"]`. An error reply is
    /// [`Error::Server`](crate::Error::Server).
    ///
    /// If there are clones, a blocking command borrows another connection, so it holds up nobody.
    pub fn command(&mut self, command: impl ToWords) -> Result<Value> {
        let mut replies = self.exchange(Pipeline::of(command))?;
        Ok(ServerError::check(replies.swap_remove(0))?)
    }

    /// Runs one command, and converts its reply.
    pub fn query<T: FromValue>(&mut self, command: impl ToWords) -> Result<T> {
        self.command(command)?.convert()
    }

    /// Runs any number of commands without waiting between them, and returns each one's outcome.
    pub fn pipeline(&mut self, commands: &Pipeline) -> Result<Replies> {
        let replies = self.exchange(commands.clone())?;
        Ok(replies.into_iter().map(ServerError::check).collect())
    }

    /// The value of `key`, if it has one.
    pub fn get(&mut self, key: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>> {
        self.run(async |client| client.get(key).await)
    }

    /// Gives `key` a value, with no expiry.
    pub fn set(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<()> {
        self.run(async |client| client.set(key, value).await)
    }

    /// Loads a library of functions, and returns its name. It is an error if that name is taken.
    pub fn function_load(&mut self, library: impl AsRef<[u8]>) -> Result<String> {
        self.run(async |client| client.function_load(library).await)
    }

    /// Loads a library of functions in place of any of the same name, and returns that name.
    pub fn function_replace(&mut self, library: impl AsRef<[u8]>) -> Result<String> {
        self.run(async |client| client.function_replace(library).await)
    }

    /// Calls a function, where this client's [`Placement`](crate::Placement) says. Pass `()` for no
    /// keys or no arguments.
    pub fn fcall(&mut self, name: &str, keys: impl ToWords, args: impl ToWords) -> Result<Value> {
        self.run(async |client| client.fcall(name, keys, args).await)
    }

    /// Calls a function that is declared read-only.
    pub fn fcall_ro(
        &mut self,
        name: &str,
        keys: impl ToWords,
        args: impl ToWords,
    ) -> Result<Value> {
        self.run(async |client| client.fcall_ro(name, keys, args).await)
    }
}
