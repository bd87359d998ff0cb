//! The commands that subscribe and unsubscribe, and sending a subscriber its messages.
//!
//! Messages go out between replies. A request is answered after every message that was published
//! before it was sent, and no message follows the confirmation that ends its subscription.

use std::{io, sync::Arc};

use hither_commands::{
    DataCommand, Error, KeylessCommand, Route, ServerCommand, Spec, channel_name,
};
use hither_limits::waits::{CHANNEL_BYTES, SUBSCRIPTIONS};
use hither_resp::{Args, Protocol};

use super::{Connection, member::Member, session::Session};
use crate::channels::{Family, Subscriber};

/// What a command does to a connection's subscriptions.
#[derive(Clone, Copy)]
pub(super) enum Change {
    Add(Family),
    Remove(Family),
}

impl Change {
    #[inline]
    pub fn of(spec: &Spec) -> Option<Self> {
        let Route::Server(command) = spec.route else {
            return None;
        };
        Some(match command {
            ServerCommand::Subscribe => Self::Add(Family::Channel),
            ServerCommand::PatternSubscribe => Self::Add(Family::Pattern),
            ServerCommand::ShardSubscribe => Self::Add(Family::Shard),
            ServerCommand::Unsubscribe => Self::Remove(Family::Channel),
            ServerCommand::PatternUnsubscribe => Self::Remove(Family::Pattern),
            ServerCommand::ShardUnsubscribe => Self::Remove(Family::Shard),
            _ => return None,
        })
    }
}

pub(super) fn is_ping(spec: &Spec) -> bool {
    spec.route == Route::Data(DataCommand::Keyless(KeylessCommand::Ping))
}

impl Session {
    #[inline]
    pub(super) fn is_subscribed(&self) -> bool {
        self.subscriber().is_some()
    }

    /// RESP2 cannot tell a message from a reply, so a subscriber may do little but listen.
    #[inline]
    pub(super) fn only_listens(&self) -> bool {
        self.is_subscribed() && self.out.protocol() == Protocol::Resp2
    }

    /// Checks a command for a connection that only listens.
    pub(super) fn permit_listener(spec: &Spec) -> Result<(), Error> {
        let leaves = matches!(
            spec.route,
            Route::Server(ServerCommand::Quit | ServerCommand::Reset)
        );
        if leaves || is_ping(spec) || Change::of(spec).is_some() {
            return Ok(());
        }
        Err(Error::new(format!(
            "ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context",
            spec.name
        )))
    }

    #[inline]
    fn subscriber(&self) -> Option<&Subscriber> {
        self.member.as_ref()?.subscriber.as_deref()
    }

    fn subscriber_mut(&mut self) -> Option<&mut Subscriber> {
        self.member.as_mut()?.subscriber.as_deref_mut()
    }

    fn confirm(&mut self, spec: &Spec, family: Family, name: Option<&[u8]>) {
        let count = self.subscriber().map_or(0, |it| it.reported_count(family));
        self.out.push(3);
        self.out.bulk(spec.name);
        match name {
            Some(name) => self.out.bulk(name),
            None => self.out.null(),
        }
        self.out.integer(count as i64);
    }
}

impl Member {
    /// `PING` for a connection that only listens, whose reply has the shape of a message.
    pub(super) async fn ping_listener(
        &mut self,
        args: Args<'_>,
        out: &mut hither_resp::Writer,
    ) -> Result<(), Error> {
        if args.len() > 2 {
            return Err(Error::arity("ping"));
        }
        let (mark, mut budget) = (out.mark(), hither_commands::Budget::new(out));
        out.array(2);
        out.bulk("pong");
        let echo = budget.bulk(&mut self.transaction, args.get(1).unwrap_or_default(), out);
        echo.await.inspect_err(|_| out.rewind(mark))
    }

    /// Checks a whole request and pays for it, since its confirmations cannot be taken back.
    async fn prepare_subscriptions(
        &mut self,
        change: Change,
        names: Args<'_>,
    ) -> Result<(), Error> {
        let mut more_bytes = 0;
        for name in names {
            more_bytes += Subscriber::cost_bytes(channel_name(name)?);
            self.transaction.pace(10).await;
        }
        if let Change::Remove(_) = change {
            return Ok(());
        }
        if self.subscriber.as_ref().map_or(0, |it| it.len()) + names.len() > SUBSCRIPTIONS {
            return Err(Error::new(format!(
                "ERR a connection can have at most {SUBSCRIPTIONS} subscriptions"
            )));
        }
        let mut round = 0;
        while self.become_subscriber().reserve(more_bytes).is_err() {
            round += 1;
            if !self.make_room(more_bytes, round).await {
                return Err(hither_store::Error::OutOfMemory.into());
            }
        }
        Ok(())
    }

    fn become_subscriber(&mut self) -> &mut Subscriber {
        self.subscriber.get_or_insert_with(|| {
            let subscriber =
                Subscriber::new(self.seat.tenant.channels.clone(), self.card.task.clone());
            self.card.details.lock().inbox = Arc::downgrade(&subscriber.inbox);
            Box::new(subscriber)
        })
    }

    /// Gives back what was reserved and is not used.
    fn settle_subscriptions(&mut self) {
        self.subscriber.take_if(|subscriber| {
            let _ = subscriber.reserve(0);
            subscriber.len() == 0
        });
    }
}

impl Connection {
    pub(super) async fn change_subscriptions(
        &mut self,
        spec: &Spec,
        change: Change,
        index: usize,
    ) -> io::Result<Result<(), Error>> {
        let names = self.requests.get(index).skip(1);
        let Some(member) = &mut self.session.member else {
            return Ok(Ok(()));
        };
        let (count, prepared) = (
            names.len(),
            member.prepare_subscriptions(change, names).await,
        );
        match change {
            _ if prepared.is_err() => {}
            Change::Add(family) => {
                for position in 1..=count {
                    let name = self.requests.get(index).at(position);
                    if let Some(subscriber) = self.session.subscriber_mut() {
                        subscriber.add(family, name);
                    }
                    self.session.confirm(spec, family, Some(name));
                    self.pace_output(name.len()).await?;
                    self.write_messages().await?;
                }
            }
            Change::Remove(family) if count == 0 => self.unsubscribe_from_all(spec, family).await?,
            Change::Remove(family) => {
                for position in 1..=count {
                    let name = self.requests.get(index).at(position).to_vec();
                    self.unsubscribe(spec, family, &name).await?;
                }
            }
        }
        if let Some(member) = &mut self.session.member {
            member.settle_subscriptions();
            if member.subscriber.is_none() {
                // Its last messages are unsent, and wait for the disk only if it has seen their commits.
                member.end_batch();
                member.transaction.begin(hither_store::Mode::ReadOnly).await;
            }
        }
        // What the next request reads must be no older than the subscription.
        self.session.end_batch();
        hither_store::yield_now().await;
        Ok(prepared)
    }

    async fn unsubscribe_from_all(&mut self, spec: &Spec, family: Family) -> io::Result<()> {
        let mut had_any = false;
        while let Some(name) = self.session.subscriber().and_then(|it| it.any(family)) {
            self.unsubscribe(spec, family, &name).await?;
            had_any = true;
        }
        if !had_any {
            self.session.confirm(spec, family, None);
        }
        Ok(())
    }

    async fn unsubscribe(&mut self, spec: &Spec, family: Family, name: &[u8]) -> io::Result<()> {
        if let Some(subscriber) = self.session.subscriber_mut() {
            subscriber.remove(family, name);
        }
        self.write_messages().await?;
        self.session.confirm(spec, family, Some(name));
        self.pace_output(name.len()).await
    }

    /// After one name of a request that may have any number.
    async fn pace_output(&mut self, name_bytes: usize) -> io::Result<()> {
        if self.buffers.must_send(&self.session) {
            return self.send_and_yield().await;
        }
        self.session.pace(500 + name_bytes.min(CHANNEL_BYTES)).await;
        Ok(())
    }

    /// Before a subscriber's request: writes every message that was published before it.
    pub(super) async fn catch_up(&mut self) -> io::Result<()> {
        if let Some(member) = &mut self.session.member
            && member.seat.tenant.channels.is_behind()
        {
            member.end_batch();
            member.seat.tenant.channels.catch_up().await;
        }
        self.write_messages().await
    }

    /// Writes the messages that are in the inbox now, and sends them if they are many.
    pub(super) async fn write_messages(&mut self) -> io::Result<()> {
        let Some(inbox) = self.session.subscriber().map(|it| it.inbox.clone()) else {
            return Ok(());
        };
        let mut left = inbox.len();
        if left == 0 {
            return Ok(());
        }
        while left > 0
            && let Some(member) = &mut self.session.member
        {
            left = inbox.write_some(left, &mut member.transaction, &mut self.session.out);
            if left > 0 || self.buffers.must_send(&self.session) {
                self.send_and_yield().await?;
            }
        }
        // Those that came meanwhile found the inbox in use, and woke nobody.
        if inbox.len() > 0 {
            self.session.card.task.nudge();
            self.send_and_yield().await?;
        }
        Ok(())
    }
}
