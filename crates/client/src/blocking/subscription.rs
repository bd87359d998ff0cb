//! Messages from channels, on a connection of their own.

use std::{fmt, time::Duration};

use super::{Client, Runtime};
use crate::{AsyncSubscription, Message, Result, ToWords};

/// Channels and patterns, and the messages that they bring. Dropping it ends them all.
pub struct Subscription {
    inner: AsyncSubscription,
    runtime: Runtime,
}

impl Client {
    /// Subscribes to channels. Whatever is published after this returns is received.
    pub fn subscribe(&mut self, channels: impl ToWords) -> Result<Subscription> {
        Ok(Subscription {
            inner: self.run(async |client| client.subscribe(channels).await)?,
            runtime: self.runtime.clone(),
        })
    }

    /// Subscribes to all channels that match glob patterns.
    pub fn psubscribe(&mut self, patterns: impl ToWords) -> Result<Subscription> {
        let mut subscription = self.subscribe(())?;
        subscription.psubscribe(patterns)?;
        Ok(subscription)
    }
}

impl Subscription {
    /// Waits for the next message.
    ///
    /// A lost connection is reported once, since messages may have been missed. The next call
    /// connects and subscribes again.
    pub fn receive(&mut self) -> Result<Message> {
        self.runtime.run(self.inner.receive())
    }

    /// The same, or `None` if no message comes in time.
    pub fn receive_within(&mut self, limit: Duration) -> Result<Option<Message>> {
        let message = async { tokio::time::timeout(limit, self.inner.receive()).await };
        self.runtime.run(message).ok().transpose()
    }

    /// Adds channels.
    pub fn subscribe(&mut self, channels: impl ToWords) -> Result<()> {
        self.runtime.run(self.inner.subscribe(channels))
    }

    /// Adds glob patterns.
    pub fn psubscribe(&mut self, patterns: impl ToWords) -> Result<()> {
        self.runtime.run(self.inner.psubscribe(patterns))
    }

    /// Removes the channels that are named. Messages that were on their way still arrive.
    pub fn unsubscribe(&mut self, channels: impl ToWords) -> Result<()> {
        self.runtime.run(self.inner.unsubscribe(channels))
    }

    /// Removes the patterns that are named.
    pub fn punsubscribe(&mut self, patterns: impl ToWords) -> Result<()> {
        self.runtime.run(self.inner.punsubscribe(patterns))
    }
}

impl fmt::Debug for Subscription {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_tuple("Subscription").field(&self.inner)).finish()
    }
}
