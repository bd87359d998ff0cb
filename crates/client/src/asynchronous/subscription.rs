//! Messages from channels, on a connection of their own.
//!
//! Nothing reads that connection but the subscriber, so one that falls behind fills no queue here.
//! The server's own bound on unread messages applies.

use std::{
    collections::{BTreeSet, VecDeque},
    fmt, io,
};

use tokio::time::Instant;

use super::AsyncClient;
use crate::{
    Convert, Error, Options, Result, ServerError, ToWords, Value, Words, channel::Backoff,
    deadline::within, transport::Connection,
};

/// What is kept of the messages that arrive while a change waits for the server to confirm it.
const EARLY_MESSAGE_BYTES: usize = 64 << 20;

/// What was published.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// The channel that it was published to.
    pub channel: Vec<u8>,
    /// The pattern that matched the channel, if that is why it came.
    pub pattern: Option<Vec<u8>>,
    /// Its content.
    pub payload: Vec<u8>,
}

/// Channels and patterns, and the messages that they bring. Dropping it ends them all.
pub struct AsyncSubscription {
    options: Options,
    backoff: Backoff,
    channels: BTreeSet<Vec<u8>>,
    patterns: BTreeSet<Vec<u8>>,
    link: Option<Link>,
    early: VecDeque<Message>,
}

struct Link {
    connection: Connection,
    output: Vec<u8>,
    /// Requests that the server has yet to confirm. Each names one channel or pattern, so that each
    /// gets one reply, whether it is granted or refused.
    unconfirmed: usize,
}

impl AsyncClient {
    /// Subscribes to channels. Whatever is published after this returns is received.
    pub async fn subscribe(&self, channels: impl ToWords) -> Result<AsyncSubscription> {
        let options = self.options().transport(crate::Transport::Tcp);
        let mut subscription = AsyncSubscription {
            link: Some(Link::new(Connection::open(&options).await?)),
            options,
            backoff: Backoff::default(),
            channels: BTreeSet::new(),
            patterns: BTreeSet::new(),
            early: VecDeque::new(),
        };
        subscription.subscribe(channels).await?;
        Ok(subscription)
    }

    /// Subscribes to all channels that match glob patterns.
    pub async fn psubscribe(&self, patterns: impl ToWords) -> Result<AsyncSubscription> {
        let mut subscription = self.subscribe(()).await?;
        subscription.psubscribe(patterns).await?;
        Ok(subscription)
    }
}

impl AsyncSubscription {
    /// Waits for the next message. Dropping the future loses none.
    ///
    /// A lost connection is reported once, since messages may have been missed. The next call
    /// connects and subscribes again.
    pub async fn receive(&mut self) -> Result<Message> {
        if let Some(message) = self.early.pop_front() {
            return Ok(message);
        }
        loop {
            if let Some(message) = self.advance().await? {
                return Ok(message);
            }
        }
    }

    /// Adds channels.
    pub async fn subscribe(&mut self, channels: impl ToWords) -> Result<()> {
        self.change("SUBSCRIBE", Words::of(channels)).await
    }

    /// Adds glob patterns.
    pub async fn psubscribe(&mut self, patterns: impl ToWords) -> Result<()> {
        self.change("PSUBSCRIBE", Words::of(patterns)).await
    }

    /// Removes the channels that are named. Messages that were on their way still arrive.
    pub async fn unsubscribe(&mut self, channels: impl ToWords) -> Result<()> {
        self.change("UNSUBSCRIBE", Words::of(channels)).await
    }

    /// Removes the patterns that are named.
    pub async fn punsubscribe(&mut self, patterns: impl ToWords) -> Result<()> {
        self.change("PUNSUBSCRIBE", Words::of(patterns)).await
    }

    async fn change(&mut self, command: &str, names: Words) -> Result<()> {
        let link = self.link().await?;
        names.iter().for_each(|name| link.request(command, name));
        let mut outcome = Ok(());
        let mut early_bytes: usize = self.early.iter().map(Message::bytes).sum();
        while self.link.as_ref().is_some_and(|link| link.unconfirmed > 0) {
            match within(self.options.timeout, self.advance()).await {
                Ok(message) => {
                    early_bytes += message.as_ref().map_or(0, Message::bytes);
                    self.early.extend(message);
                }
                Err(error @ Error::Server(_)) => outcome = outcome.and(Err(error)),
                Err(error) => (self.link, outcome) = (None, Err(error)),
            }
            if early_bytes > EARLY_MESSAGE_BYTES {
                self.link = None;
                let cause = "too many messages were waiting to be received";
                return Err(Error::Lost(io::Error::other(cause)));
            }
        }
        outcome
    }

    async fn link(&mut self) -> Result<&mut Link> {
        let link = match self.link.take() {
            Some(link) => link,
            None if !self.options.reconnects => return Err(Error::Closed),
            None => {
                let patience = Instant::now() + self.options.connect_timeout;
                let mut link = Link::new(self.backoff.connect(&self.options, patience).await?);
                (self.channels.iter()).for_each(|name| link.request("SUBSCRIBE", name));
                (self.patterns.iter()).for_each(|name| link.request("PSUBSCRIBE", name));
                link
            }
        };
        Ok(self.link.insert(link))
    }

    /// Takes in one message or one confirmation.
    async fn advance(&mut self) -> Result<Option<Message>> {
        let link = self.link().await?;
        let value = match link.connection.next(&mut link.output).await {
            Ok(value) => value,
            Err(error) => {
                self.link = None;
                return Err(error);
            }
        };
        let kind = value.as_slice().and_then(|items| items.first()?.as_str());
        let is_confirmation = kind.is_some_and(|kind| kind.ends_with("subscribe"));
        if is_confirmation || matches!(value, Value::Error(_)) {
            link.unconfirmed = link.unconfirmed.saturating_sub(1);
        }
        if is_confirmation {
            let (kind, name, _count): (String, Vec<u8>, i64) = value.convert()?;
            match kind.as_str() {
                "subscribe" => self.channels.insert(name),
                "psubscribe" => self.patterns.insert(name),
                "unsubscribe" => self.channels.remove(&name),
                _ => self.patterns.remove(&name),
            };
            return Ok(None);
        }
        let ((), pattern, channel, payload) = match kind {
            Some("pmessage") => value.convert()?,
            Some("message") => {
                let ((), channel, payload) = value.convert()?;
                ((), None, channel, payload)
            }
            _ => return Ok(ServerError::check(value).map(|_| None)?),
        };
        self.backoff.reset();
        Ok(Some(Message {
            channel,
            pattern,
            payload,
        }))
    }
}

impl Link {
    fn new(connection: Connection) -> Self {
        Self {
            connection,
            output: Vec::new(),
            unconfirmed: 0,
        }
    }

    fn request(&mut self, command: &str, name: &[u8]) {
        Words::of((command, name)).encode_request(&mut self.output);
        self.unconfirmed += 1;
    }
}

impl Message {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.channel.len() + self.payload.len()
    }
}

impl fmt::Debug for AsyncSubscription {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("AsyncSubscription"))
            .field("channels", &self.channels.len())
            .field("patterns", &self.patterns.len())
            .finish_non_exhaustive()
    }
}
