//! Publishing from a transaction.

use hither_arena::Charge;
use hither_limits::KIB;

use super::Transaction;
use crate::{Channel, Error, Message};

const COPIED_AT_ONCE_BYTES: usize = 32 * KIB;

impl Transaction {
    /// Publishes `payload` if the attempt commits. Returns how many subscriptions it would reach now,
    /// or nothing in a process that does not know the subscribers, where it publishes nothing.
    pub async fn publish_message(
        &mut self,
        channel: Channel<'_>,
        payload: &[u8],
    ) -> Result<Option<usize>, Error> {
        self.admit(&[], 0)?;
        let Some(post) = self.store.lineage.post.get().cloned() else {
            return Ok(None);
        };
        let audience = post.address(self, channel).await;
        let (receivers, cost_bytes) = (
            audience.receivers,
            Message::cost_bytes(channel, payload, &audience),
        );
        self.trouble.wanted_bytes += cost_bytes;
        let mut charge = Charge::new(self.charge.account().clone());
        charge.resize(cost_bytes)?;
        let mut message = Message::new(channel, payload.len(), audience, charge);
        for piece in payload.chunks(COPIED_AT_ONCE_BYTES) {
            message.bytes.extend_from_slice(piece);
            self.pace(piece.len() / 2).await;
        }
        self.writes.messages.push(message);
        Ok(Some(receivers))
    }

    /// Whether the attempt has messages that depend on what it read. It then commits like a writer
    /// even without writes, so that its messages cannot come after those of a later writer.
    #[inline(always)]
    pub(super) fn publishes_reads(&self) -> bool {
        !self.writes.messages.is_empty() && self.has_read
    }

    /// Directly after a commit, while a writer still has the lock, which keeps commit order.
    #[inline(always)]
    pub(super) fn dispatch_messages(&mut self) {
        if !self.writes.messages.is_empty()
            && let Some(post) = self.store.lineage.post.get()
        {
            let version = self.moment.version.0;
            self.writes
                .messages
                .iter_mut()
                .for_each(|it| it.version = version);
            post.dispatch(&mut self.writes.messages);
        }
    }
}
