//! The subscriptions of one tenant. Each method does a bounded amount of work, since all run under
//! one lock.
//!
//! Subscriptions are numbered in the order in which they were made, and a topic has the number of
//! its first. So a walk can go on from a number, and can leave out whoever came after a commit.

use std::{
    collections::BTreeMap,
    ops::Bound::{Excluded, Unbounded},
    sync::Arc,
};

use hither_store::{Channel, Message};

use super::inbox::{Inbox, Round};

/// About the time for which a survey of patterns may keep the lock.
const SURVEY_NS: usize = 4000;
/// How much of the start of a pattern is compared before it is matched in earnest.
const PREFIX_BYTES: usize = 128;

/// The three kinds of name that can be subscribed to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Channel,
    Pattern,
    Shard,
}

impl Family {
    pub(super) fn of(channel: Channel<'_>) -> Self {
        match channel.is_sharded {
            true => Self::Shard,
            false => Self::Channel,
        }
    }
}

/// A name that has subscribers.
struct Topic {
    name: Arc<[u8]>,
    /// As a pattern, the length of a start that matches only itself.
    literal_bytes: usize,
    subscribers: BTreeMap<u64, Arc<Inbox>>,
}

#[derive(Default)]
struct Names {
    numbers: BTreeMap<Arc<[u8]>, u64>,
    topics: BTreeMap<u64, Topic>,
}

#[derive(Default)]
pub(super) struct Topics {
    families: [Names; 3],
    newest: u64,
}

/// What it takes to end a subscription.
#[derive(Clone, Copy)]
pub(super) struct Subscription {
    topic: u64,
    number: u64,
}

/// A pattern that may match a channel.
pub(super) struct Candidate {
    pub number: u64,
    pub pattern: Arc<[u8]>,
    pub subscribers: usize,
}

/// How far one look through the patterns got.
pub(super) struct Survey {
    pub up_to: u64,
    pub is_complete: bool,
    pub work_ns: usize,
}

impl Topics {
    /// The number of the latest subscription.
    pub fn newest(&self) -> u64 {
        self.newest
    }

    pub fn count(&self, family: Family) -> usize {
        self.names(family).topics.len()
    }

    pub fn number_of(&self, family: Family, name: &[u8]) -> Option<u64> {
        self.names(family).numbers.get(name).copied()
    }

    pub fn subscribers_of(&self, family: Family, name: &[u8]) -> usize {
        self.number_of(family, name)
            .map_or(0, |number| self.size(family, number))
    }

    pub fn name_after(&self, family: Family, name: Option<&[u8]>) -> Option<Arc<[u8]>> {
        let range = (name.map_or(Unbounded, Excluded), Unbounded);
        let (name, _) = self.names(family).numbers.range::<[u8], _>(range).next()?;
        Some(name.clone())
    }

    /// Returns the name too, which all its subscribers share.
    pub fn add(
        &mut self,
        family: Family,
        name: &[u8],
        inbox: Arc<Inbox>,
    ) -> (Arc<[u8]>, Subscription) {
        self.newest += 1;
        let number = self.newest;
        let subscription = Subscription {
            topic: self.number_of(family, name).unwrap_or(number),
            number,
        };
        let Names { numbers, topics } = &mut self.families[family as usize];
        let topic = topics.entry(subscription.topic).or_insert_with(|| {
            let name = Arc::<[u8]>::from(name);
            numbers.insert(name.clone(), number);
            let start = name.iter().take(PREFIX_BYTES);
            let literal_bytes = start.take_while(|byte| !b"*?[\\".contains(byte)).count();
            Topic {
                name,
                literal_bytes,
                subscribers: BTreeMap::new(),
            }
        });
        topic.subscribers.insert(number, inbox);
        (topic.name.clone(), subscription)
    }

    pub fn remove(&mut self, family: Family, subscription: Subscription) {
        let Names { numbers, topics } = &mut self.families[family as usize];
        if let Some(topic) = topics.get_mut(&subscription.topic) {
            topic.subscribers.remove(&subscription.number);
            if topic.subscribers.is_empty() {
                numbers.remove(&topic.name);
                topics.remove(&subscription.topic);
            }
        }
    }

    /// Looks at some of the patterns numbered above `after`, and collects those that may match.
    pub fn survey(
        &self,
        channel: Channel<'_>,
        after: u64,
        candidates: &mut Vec<Candidate>,
    ) -> Survey {
        let mut work_ns = 0;
        for (&number, topic) in self.untried_patterns(channel, after) {
            work_ns += 20;
            if channel.name.starts_with(&topic.name[..topic.literal_bytes]) {
                work_ns += 50;
                let (pattern, subscribers) = (topic.name.clone(), topic.subscribers.len());
                candidates.push(Candidate {
                    number,
                    pattern,
                    subscribers,
                });
            }
            if work_ns > SURVEY_NS {
                return Survey {
                    up_to: number,
                    is_complete: false,
                    work_ns,
                };
            }
        }
        Survey {
            up_to: self.newest,
            is_complete: true,
            work_ns,
        }
    }

    /// Whether all patterns have been tried on `messages`, and they reach no more than `most` inboxes.
    pub fn reach_at_most(&self, messages: &[Message], most: usize) -> bool {
        let reach = |message: &Message| {
            let (channel, audience) = (message.channel(), &message.audience);
            let is_known = audience.patterns.len() <= most
                && self
                    .untried_patterns(channel, audience.tried_up_to)
                    .next()
                    .is_none();
            is_known.then(|| {
                let by_pattern = audience
                    .patterns
                    .iter()
                    .map(|&it| self.size(Family::Pattern, it));
                self.subscribers_of(Family::of(channel), channel.name) + by_pattern.sum::<usize>()
            })
        };
        messages.len() <= most
            && messages
                .iter()
                .map(reach)
                .sum::<Option<usize>>()
                .is_some_and(|sum| sum <= most)
    }

    /// For a message of which [`Self::reach_at_most`] holds.
    pub fn deliver_to_all(&self, message: Message, round: &mut Round) {
        let family = Family::of(message.channel());
        let own = self.number_of(family, message.channel().name);
        if own.is_none() && message.audience.patterns.is_empty() {
            return;
        }
        let message = Arc::new(message);
        let patterns = message
            .audience
            .patterns
            .iter()
            .map(|&it| (Family::Pattern, it));
        for topic in own.map(|it| (family, it)).into_iter().chain(patterns) {
            self.deliver(&message, topic, (0, u64::MAX), usize::MAX, round);
        }
    }

    /// Delivers to at most `most` subscriptions to `topic`, numbered above `after` and up to `newest`.
    /// Returns the number of the last, unless it is certain that no more are left.
    pub fn deliver(
        &self,
        message: &Arc<Message>,
        (family, topic): (Family, u64),
        (after, newest): (u64, u64),
        most: usize,
        round: &mut Round,
    ) -> Option<u64> {
        let topic = self.names(family).topics.get(&topic)?;
        let pattern = (family == Family::Pattern).then_some(&topic.name);
        let due = topic
            .subscribers
            .range(after + 1..)
            .take_while(|(number, _)| **number <= newest);
        for (count, (&number, inbox)) in (1..).zip(due) {
            round.deliver(inbox, message, pattern);
            if count == most {
                return Some(number);
            }
        }
        None
    }

    fn untried_patterns(
        &self,
        channel: Channel<'_>,
        after: u64,
    ) -> impl Iterator<Item = (&u64, &Topic)> {
        let first = if channel.is_sharded {
            u64::MAX
        } else {
            after + 1
        };
        self.names(Family::Pattern).topics.range(first..)
    }

    fn size(&self, family: Family, topic: u64) -> usize {
        self.names(family)
            .topics
            .get(&topic)
            .map_or(0, |it| it.subscribers.len())
    }

    fn names(&self, family: Family) -> &Names {
        &self.families[family as usize]
    }
}
