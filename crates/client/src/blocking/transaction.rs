//! `MULTI` and `WATCH`.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
};

use super::Client;
use crate::{AsyncWatch, Pipeline, Replies, Result, ToWords};

impl Client {
    /// Runs the commands as one transaction, and returns each one's outcome. If the server refuses
    /// to queue one of them, none runs and that refusal is the error.
    pub fn transaction(&mut self, commands: &Pipeline) -> Result<Replies> {
        self.run(async |client| client.transaction(commands).await)
    }

    /// Starts a transaction that takes effect only if `keys` stay as they are. It borrows another
    /// connection until it ends.
    pub fn watch(&mut self, keys: impl ToWords) -> Result<Watch> {
        let watch = self.run(async |client| client.watch(keys).await)?;
        let client = Client {
            inner: watch.clone(),
            sharers: Arc::default(),
            runtime: self.runtime.clone(),
        };
        Ok(Watch { watch, client })
    }
}

/// Keys that are being watched. Read through it as through any client, then [`commit`](Self::commit).
///
/// If its connection is lost, every request fails: nothing is sent without the watch.
#[derive(Debug)]
pub struct Watch {
    watch: AsyncWatch,
    client: Client,
}

impl Watch {
    /// Runs the commands as one transaction, or returns `None` if a watched key has changed.
    pub fn commit(self, commands: &Pipeline) -> Result<Option<Replies>> {
        drop(self.client.inner);
        self.client.runtime.run(self.watch.commit(commands))
    }

    /// Ends the watch and keeps its connection for the next. Dropping a watch closes the connection.
    pub fn cancel(self) {
        drop(self.client.inner);
        self.client.runtime.run(self.watch.cancel());
    }
}

impl Deref for Watch {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for Watch {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}
