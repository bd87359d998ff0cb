//! Commands, pipelines and calls.

use super::AsyncClient;
use crate::{
    Convert, FromValue, Pipeline, Placement, Replies, Result, ServerError, ToWords, Value, Words,
    placement::Call,
};

impl AsyncClient {
    /// Runs one command, such as `("SET", key, 7)` or `["GET", "a"]`. An error reply is
    /// [`Error::Server`](crate::Error::Server).
    ///
    /// A blocking command borrows another connection, so it holds up nobody.
    pub async fn command(&self, command: impl ToWords) -> Result<Value> {
        let mut replies = self.exchange(Pipeline::of(command)).await?;
        Ok(ServerError::check(replies.swap_remove(0))?)
    }

    /// Runs one command, and converts its reply.
    pub async fn query<T: FromValue>(&self, command: impl ToWords) -> Result<T> {
        self.command(command).await?.convert()
    }

    /// Runs any number of commands without waiting between them, and returns each one's outcome.
    pub async fn pipeline(&self, commands: &Pipeline) -> Result<Replies> {
        let replies = self.exchange(commands.clone()).await?;
        Ok(replies.into_iter().map(ServerError::check).collect())
    }

    /// The value of `key`, if it has one.
    pub async fn get(&self, key: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>> {
        match self.command(("GET", key.as_ref())).await? {
            Value::Bulk(value) => Ok(Some(value)),
            Value::Null => Ok(None),
            other => Err(crate::Error::Unexpected(other)),
        }
    }

    /// Gives `key` a value, with no expiry.
    pub async fn set(&self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<()> {
        self.query(("SET", key.as_ref(), value.as_ref())).await
    }

    /// Loads a library of functions, and returns its name. It is an error if that name is taken.
    pub async fn function_load(&self, library: impl AsRef<[u8]>) -> Result<String> {
        self.query(("FUNCTION", "LOAD", library.as_ref())).await
    }

    /// Loads a library of functions in place of any of the same name, and returns that name.
    pub async fn function_replace(&self, library: impl AsRef<[u8]>) -> Result<String> {
        (self.query(("FUNCTION", "LOAD", "REPLACE", library.as_ref()))).await
    }

    /// Calls a function, where this client's [`Placement`] says. Pass `()` for no keys or no arguments.
    pub async fn fcall(&self, name: &str, keys: impl ToWords, args: impl ToWords) -> Result<Value> {
        (self.call(name, Words::of(keys), Words::of(args), false)).await
    }

    /// Calls a function that is declared read-only.
    pub async fn fcall_ro(
        &self,
        name: &str,
        keys: impl ToWords,
        args: impl ToWords,
    ) -> Result<Value> {
        (self.call(name, Words::of(keys), Words::of(args), true)).await
    }

    async fn call(
        &self,
        name: &str,
        keys: Words,
        args: Words,
        is_read_only: bool,
    ) -> Result<Value> {
        // Within `MULTI` a call is only queued, so it cannot be handed back.
        let placement = match self.is_dedicated && self.is_in_transaction() {
            true => Placement::Server,
            false => self.placement,
        };
        let call = Call {
            name,
            keys,
            args,
            is_read_only,
            placement,
            ships_reads: self.ships_reads,
        };
        let engine = &self.shared.engine;
        match self.request_timeout {
            None => engine.call(self, call).await,
            Some(_) => {
                Box::pin(self.limited(|client| async move { engine.call(&client, call).await }))
                    .await
            }
        }
    }
}
