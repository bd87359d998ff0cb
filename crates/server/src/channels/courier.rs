//! The task that delivers what is too much for a commit. It lives for as long as it has work.

use std::sync::{Arc, atomic::Ordering::Release};

use hither_commands::Glob;
use hither_store::{Message, yield_now};

use super::{Channels, Family, inbox::Round};
use crate::executor::Signal;

/// The deliveries for one hold of the lock.
const STRIDE: usize = 64;
/// The deliveries, or work like them, between two yields.
const SLICE: usize = 512;
/// Subscribers are woken once this much waits for each, so that one write takes many messages.
const BATCH_BYTES: usize = 32 * hither_limits::KIB;

pub(super) enum Job {
    Deliver {
        messages: Vec<Message>,
        /// The latest subscription that was made before their commit.
        newest: u64,
        /// What they added to the backlog.
        deliveries: usize,
    },
    /// Says that everything before it is delivered.
    Tell(Arc<Signal<()>>),
}

struct Courier<'a> {
    channels: &'a Channels,
    round: Round,
    unannounced_bytes: usize,
    work: usize,
}

pub(super) async fn run(channels: Arc<Channels>) {
    let round = channels.round();
    let mut courier = Courier {
        channels: &channels,
        round,
        unannounced_bytes: 0,
        work: 0,
    };
    while let Some(job) = courier.next_job().await {
        match job {
            Job::Tell(done) => done.send(()),
            Job::Deliver {
                messages,
                newest,
                deliveries,
            } => {
                for message in messages {
                    courier.deliver(message, newest).await;
                }
                channels.backlog.fetch_sub(deliveries, Release);
            }
        }
        courier.pace(8).await;
    }
}

impl Courier<'_> {
    /// Before it says that there is none, it wakes everybody who has mail.
    async fn next_job(&mut self) -> Option<Job> {
        loop {
            {
                let jobs = &mut self.channels.state.lock().jobs;
                let job = jobs.as_mut()?.pop_front();
                if job.is_some() {
                    return job;
                }
                if self.round.is_done() {
                    *jobs = None;
                    return None;
                }
            }
            self.announce().await;
        }
    }

    async fn deliver(&mut self, mut message: Message, newest: u64) {
        self.try_late_patterns(&mut message, newest).await;
        let message = Arc::new(message);
        let (family, name) = (Family::of(message.channel()), message.channel().name);
        let own = self.channels.state.lock().topics.number_of(family, name);
        if let Some(topic) = own {
            self.deliver_to_topic(&message, (family, topic), newest)
                .await;
        }
        for &topic in &message.audience.patterns {
            self.deliver_to_topic(&message, (Family::Pattern, topic), newest)
                .await;
        }
        self.pace(4 + name.len() / 64).await;
        self.unannounced_bytes += message.held_bytes();
        if self.unannounced_bytes >= BATCH_BYTES.min(self.round.inbox_bytes() / 4) {
            self.announce().await;
        }
    }

    /// A pattern that came between a message's writing and its commit gets the message too.
    async fn try_late_patterns(&mut self, message: &mut Message, newest: u64) {
        let mut candidates = Vec::new();
        while message.audience.tried_up_to < newest {
            let after = message.audience.tried_up_to;
            let survey =
                self.channels
                    .state
                    .lock()
                    .topics
                    .survey(message.channel(), after, &mut candidates);
            message.audience.tried_up_to = survey.up_to;
            for candidate in candidates.drain(..) {
                if Glob::new(&candidate.pattern)
                    .matches_alone(message.channel().name)
                    .await
                {
                    message.audience.patterns.push(candidate.number);
                }
                self.pace(SLICE / 4).await;
            }
            self.pace(STRIDE).await;
        }
    }

    async fn deliver_to_topic(
        &mut self,
        message: &Arc<Message>,
        topic: (Family, u64),
        newest: u64,
    ) {
        let mut next = Some(0);
        while let Some(after) = next {
            next = self.channels.state.lock().topics.deliver(
                message,
                topic,
                (after, newest),
                STRIDE,
                &mut self.round,
            );
            let count = self.round.take_count();
            self.pace(1 + count).await;
        }
    }

    async fn announce(&mut self) {
        const WAKES: usize = 32;
        while !self.round.is_done() {
            self.round.wake(WAKES, &self.channels.overflows);
            self.pace(4 * WAKES).await;
        }
        (self.round, self.unannounced_bytes) = (self.channels.round(), 0);
    }

    async fn pace(&mut self, work: usize) {
        self.work += work;
        if self.work >= SLICE {
            self.work = 0;
            yield_now().await;
        }
    }
}
