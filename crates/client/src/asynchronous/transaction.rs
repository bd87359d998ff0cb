//! `MULTI` and `WATCH`.

use std::{fmt, ops::Deref};

use super::{AsyncClient, pool::Lease};
use crate::{Error, Pipeline, Replies, Result, ServerError, ToWords, Value};

impl AsyncClient {
    /// Runs the commands as one transaction, and returns each one's outcome. If the server refuses
    /// to queue one of them, none runs and that refusal is the error.
    pub async fn transaction(&self, commands: &Pipeline) -> Result<Replies> {
        (self.execute(commands).await?).ok_or(Error::Unexpected(Value::Null))
    }

    /// Starts a transaction that takes effect only if `keys` stay as they are. It borrows another
    /// connection until it ends.
    pub async fn watch(&self, keys: impl ToWords) -> Result<AsyncWatch> {
        let watch = Pipeline::of(("WATCH", keys));
        let mut lease = self
            .limited(|client| async move {
                let lease = client.shared.pool.lease(&client).await;
                ServerError::check(lease.client.exchange(watch).await?.swap_remove(0))?;
                Ok(lease)
            })
            .await?;
        (lease.client.request_timeout, lease.client.ticket) = (self.request_timeout, None);
        Ok(AsyncWatch(lease))
    }

    async fn execute(&self, commands: &Pipeline) -> Result<Option<Replies>> {
        let replies = self.exchange(commands.atomic()?).await?;
        let mut last = Value::Null;
        for reply in replies {
            last = ServerError::check(reply)?;
        }
        match last {
            Value::Null => Ok(None),
            Value::Array(replies) => {
                Ok(Some(replies.into_iter().map(ServerError::check).collect()))
            }
            other => Err(Error::Unexpected(other)),
        }
    }
}

/// Keys that are being watched. Read through it as through any client, then [`commit`](Self::commit).
///
/// If its connection is lost, every request fails: nothing is sent without the watch.
pub struct AsyncWatch(Lease);

impl AsyncWatch {
    /// Runs the commands as one transaction, or returns `None` if a watched key has changed.
    pub async fn commit(self, commands: &Pipeline) -> Result<Option<Replies>> {
        if !self.is_in_transaction() {
            return Err(Error::Misuse(
                "an earlier EXEC or UNWATCH has ended this watch",
            ));
        }
        let replies = self.execute(commands).await;
        if replies.is_ok() {
            self.0.give_back();
        }
        replies
    }

    /// Ends the watch and keeps its connection for the next. Dropping a watch closes the connection.
    pub async fn cancel(self) {
        if self.command("UNWATCH").await.is_ok() {
            self.0.give_back();
        }
    }
}

impl Deref for AsyncWatch {
    type Target = AsyncClient;

    fn deref(&self) -> &AsyncClient {
        &self.0.client
    }
}

impl fmt::Debug for AsyncWatch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_tuple("AsyncWatch").field(&self.0.client)).finish()
    }
}
