//! Messages, which a transaction publishes as it writes keys: on commit, or not at all.
//!
//! They never enter the arena. The store only keeps them with the attempt, and hands them to the
//! tenant's [`Post`], which knows who listens.

use std::{pin::Pin, sync::Arc};

use hither_arena::Charge;
use hither_limits::KIB;

use crate::{Store, Transaction, dispose};

/// What a message costs beside its bytes.
pub(crate) const MESSAGE_BYTES: usize = 192;
/// What it costs in the queue of each receiver.
const RECEIVER_BYTES: usize = 48;
/// A larger one is freed away from the worker.
const LARGE_BYTES: usize = 512 * KIB;

/// Where a message is published.
#[derive(Clone, Copy, Debug)]
pub struct Channel<'a> {
    /// Any bytes.
    pub name: &'a [u8],
    /// Shard channels have names of their own, which no pattern matches.
    pub is_sharded: bool,
}

/// Who was listening to a channel when a message was written.
#[derive(Debug, Default)]
pub struct Audience {
    /// The subscriptions that it would reach.
    pub receivers: usize,
    /// The [`Post`]'s numbers of the patterns that match.
    pub patterns: Vec<u64>,
    /// Patterns with a higher number have not been tried.
    pub tried_up_to: u64,
}

/// Whoever knows a tenant's subscribers.
pub trait Post: Send + Sync {
    /// Finds who listens to `channel`. It may take long, and paces itself with `transaction`.
    fn address<'a>(
        &'a self,
        transaction: &'a mut Transaction,
        channel: Channel<'a>,
    ) -> Pin<Box<dyn Future<Output = Audience> + Send + 'a>>;

    /// Takes the messages of a transaction that has just committed. The writer lock may be held, so
    /// it must be quick however many there are.
    fn dispatch(&self, messages: &mut Vec<Message>);
}

/// A published message. Its tenant pays for it until it is dropped.
#[derive(Debug)]
pub struct Message {
    /// Who was listening when it was written.
    pub audience: Audience,
    /// The last commit that it may tell of.
    pub version: u64,
    is_sharded: bool,
    channel_bytes: usize,
    /// The channel's name, then the payload.
    pub(crate) bytes: Vec<u8>,
    charge: Charge,
}

impl Message {
    /// What a message would be charged.
    pub(crate) fn cost_bytes(channel: Channel<'_>, payload: &[u8], audience: &Audience) -> usize {
        MESSAGE_BYTES + channel.name.len() + payload.len() + audience.receivers * RECEIVER_BYTES
    }

    /// A message with room for a payload of `payload_bytes`, which `charge` covers.
    pub(crate) fn new(
        channel: Channel<'_>,
        payload_bytes: usize,
        audience: Audience,
        charge: Charge,
    ) -> Self {
        let mut bytes = Vec::with_capacity(channel.name.len() + payload_bytes);
        bytes.extend_from_slice(channel.name);
        Self {
            audience,
            version: 0,
            is_sharded: channel.is_sharded,
            channel_bytes: bytes.len(),
            bytes,
            charge,
        }
    }

    /// Where it was published.
    #[inline]
    pub fn channel(&self) -> Channel<'_> {
        Channel {
            name: &self.bytes[..self.channel_bytes],
            is_sharded: self.is_sharded,
        }
    }

    /// What was published.
    #[inline]
    pub fn payload(&self) -> &[u8] {
        &self.bytes[self.channel_bytes..]
    }

    /// The memory that it holds for as long as any one receiver has not taken it.
    #[inline]
    pub fn held_bytes(&self) -> usize {
        MESSAGE_BYTES + self.bytes.len()
    }
}

impl Drop for Message {
    fn drop(&mut self) {
        if self.bytes.len() > LARGE_BYTES {
            dispose((std::mem::take(&mut self.bytes), self.charge.take()));
        }
    }
}

impl Store {
    /// Names who delivers messages. Only the first call counts.
    pub fn set_post(&self, post: Arc<dyn Post>) {
        let _ = self.lineage.post.set(post);
    }
}
