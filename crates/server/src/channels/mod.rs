//! One tenant's channels: who subscribes to what, and getting each message to them.
//!
//! Every subscriber gets the tenant's messages in the one order in which they were committed. A
//! message for a few is delivered by whoever commits it. Anything more goes to the courier, a task
//! at the tenant's own cost, and so does whatever is committed while the courier is busy.

mod courier;
mod inbox;
mod subscriber;
mod topics;

use std::{
    collections::VecDeque,
    pin::Pin,
    sync::{
        Arc, Weak,
        atomic::{
            AtomicU64, AtomicUsize,
            Ordering::{Acquire, Relaxed, Release},
        },
    },
};

use hither_commands::Glob;
use hither_limits::waits::{INBOX_BYTES, INBOXES_IN_QUOTA, PENDING_DELIVERIES};
use hither_store::{Account, Audience, Channel, Message, Post, Transaction};
use parking_lot::Mutex;

use self::{courier::Job, inbox::Round, topics::Topics};
pub(crate) use self::{inbox::Inbox, subscriber::Subscriber, topics::Family};
use crate::executor::{Executor, Share, Signal};

/// The most deliveries that a commit makes by itself.
const DIRECT_DELIVERIES: usize = 16;

pub(crate) struct Channels {
    state: Mutex<State>,
    /// About the deliveries that the courier has yet to make. It is zero only if there are none.
    backlog: AtomicUsize,
    subscribers: AtomicUsize,
    overflows: AtomicU64,
    account: Arc<Account>,
    executor: Arc<Executor>,
    share: Arc<Share>,
    this: Weak<Self>,
}

#[derive(Default)]
struct State {
    topics: Topics,
    /// What the courier has not started on. There is a queue exactly while there is a courier.
    jobs: Option<VecDeque<Job>>,
}

impl Channels {
    pub fn new(account: Arc<Account>, executor: Arc<Executor>, share: Arc<Share>) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            state: Mutex::default(),
            backlog: AtomicUsize::new(0),
            subscribers: AtomicUsize::new(0),
            overflows: AtomicU64::new(0),
            account,
            executor,
            share,
            this: this.clone(),
        })
    }

    /// The connections that subscribe to anything.
    pub fn subscribers(&self) -> usize {
        self.subscribers.load(Relaxed)
    }

    /// The connections that were closed for falling too far behind.
    pub fn overflows(&self) -> u64 {
        self.overflows.load(Relaxed)
    }

    /// The names in `family` that have a subscriber.
    pub fn count(&self, family: Family) -> usize {
        self.state.lock().topics.count(family)
    }

    /// The connections that subscribe to `name` itself.
    pub fn subscribers_of(&self, family: Family, name: &[u8]) -> usize {
        self.state.lock().topics.subscribers_of(family, name)
    }

    /// The name that comes after `name`, so that a long walk can yield in between.
    pub fn name_after(&self, family: Family, name: Option<&[u8]>) -> Option<Arc<[u8]>> {
        self.state.lock().topics.name_after(family, name)
    }

    /// Whether a message that has been committed may not be in its inboxes yet.
    pub fn is_behind(&self) -> bool {
        self.backlog.load(Acquire) > 0
    }

    /// Waits until every message that has been committed so far is in its inboxes.
    pub async fn catch_up(&self) {
        let done = Arc::new(Signal::default());
        match &mut self.state.lock().jobs {
            Some(jobs) => jobs.push_back(Job::Tell(done.clone())),
            None => return,
        }
        done.receive().await;
    }

    fn round(&self) -> Round {
        Round::new(INBOX_BYTES.min(self.account.quota_bytes() / INBOXES_IN_QUOTA))
    }

    async fn audience(&self, transaction: &mut Transaction, channel: Channel<'_>) -> Audience {
        if self.backlog.load(Relaxed) > PENDING_DELIVERIES {
            transaction.unlock();
            self.catch_up().await;
        }
        let (mut audience, mut candidates) = (Audience::default(), Vec::new());
        let mut own = Some(Family::of(channel));
        loop {
            let survey = {
                let topics = &self.state.lock().topics;
                audience.receivers += own
                    .take()
                    .map_or(0, |it| topics.subscribers_of(it, channel.name));
                topics.survey(channel, audience.tried_up_to, &mut candidates)
            };
            audience.tried_up_to = survey.up_to;
            for candidate in candidates.drain(..) {
                if Glob::new(&candidate.pattern)
                    .matches(transaction, channel.name)
                    .await
                {
                    audience.patterns.push(candidate.number);
                    audience.receivers += candidate.subscribers;
                }
            }
            let deliveries = audience.receivers.min(DIRECT_DELIVERIES);
            transaction
                .pace(200 + survey.work_ns + 100 * deliveries)
                .await;
            if survey.is_complete {
                return audience;
            }
        }
    }
}

impl Post for Channels {
    fn address<'a>(
        &'a self,
        transaction: &'a mut Transaction,
        channel: Channel<'a>,
    ) -> Pin<Box<dyn Future<Output = Audience> + Send + 'a>> {
        Box::pin(self.audience(transaction, channel))
    }

    fn dispatch(&self, messages: &mut Vec<Message>) {
        let mut state = self.state.lock();
        let State { topics, jobs } = &mut *state;
        if jobs.is_none() && topics.reach_at_most(messages, DIRECT_DELIVERIES) {
            let mut round = self.round();
            for message in messages.drain(..) {
                topics.deliver_to_all(message, &mut round);
            }
            drop(state);
            return round.wake(usize::MAX, &self.overflows);
        }
        // One message stands for all, since there may be too many to look at.
        let deliveries =
            messages.len() * (1 + messages.last().map_or(0, |it| it.audience.receivers));
        self.backlog.fetch_add(deliveries, Release);
        let needs_courier = jobs.is_none();
        jobs.get_or_insert_default().push_back(Job::Deliver {
            messages: std::mem::take(messages),
            newest: topics.newest(),
            deliveries,
        });
        drop(state);
        if let Some(this) = self.this.upgrade().filter(|_| needs_courier) {
            self.executor
                .spawn(self.share.clone(), |_| courier::run(this));
        }
    }
}
