//! One connection's subscriptions. They end when this is dropped.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use hither_limits::KIB;
use hither_store::{Charge, OutOfMemory, dispose};

use super::{Channels, Family, Inbox, topics::Subscription};
use crate::executor::Task;

/// What a subscription costs beside its name, if it is the only one to its topic.
const SUBSCRIPTION_BYTES: usize = 448;
/// Subscriptions that cost more are ended away from the worker.
const FEW_BYTES: usize = 32 * KIB;

pub(crate) struct Subscriber {
    pub inbox: Arc<Inbox>,
    subscriptions: Subscriptions,
    used_bytes: usize,
}

struct Subscriptions {
    channels: Arc<Channels>,
    families: [BTreeMap<Arc<[u8]>, Subscription>; 3],
    charge: Charge,
}

impl Subscriber {
    pub fn new(channels: Arc<Channels>, task: Arc<Task>) -> Self {
        channels.subscribers.fetch_add(1, Relaxed);
        let charge = Charge::new(channels.account.clone());
        let subscriptions = Subscriptions {
            channels,
            families: Default::default(),
            charge,
        };
        Self {
            inbox: Inbox::new(task),
            subscriptions,
            used_bytes: 0,
        }
    }

    pub fn cost_bytes(name: &[u8]) -> usize {
        SUBSCRIPTION_BYTES + name.len()
    }

    /// Pays for the subscriptions that there are, and for `more_bytes` of new ones.
    pub fn reserve(&mut self, more_bytes: usize) -> Result<(), OutOfMemory> {
        self.subscriptions
            .charge
            .resize(self.used_bytes + more_bytes)
    }

    /// The subscriptions of all families.
    pub fn len(&self) -> usize {
        self.subscriptions.families.iter().map(BTreeMap::len).sum()
    }

    /// The number in a confirmation, in which Redis counts shard channels apart from the rest.
    pub fn reported_count(&self, family: Family) -> usize {
        let shards = self.subscriptions.families[Family::Shard as usize].len();
        match family {
            Family::Shard => shards,
            Family::Channel | Family::Pattern => self.len() - shards,
        }
    }

    /// Any name in `family` that it subscribes to.
    pub fn any(&self, family: Family) -> Option<Arc<[u8]>> {
        self.subscriptions.families[family as usize]
            .keys()
            .next()
            .cloned()
    }

    /// Subscribes, unless it does already. The memory has been reserved.
    pub fn add(&mut self, family: Family, name: &[u8]) {
        let Subscriptions {
            channels, families, ..
        } = &mut self.subscriptions;
        let own = &mut families[family as usize];
        if !own.contains_key(name) {
            let (name, subscription) =
                channels
                    .state
                    .lock()
                    .topics
                    .add(family, name, self.inbox.clone());
            self.used_bytes += Self::cost_bytes(&name);
            own.insert(name, subscription);
            self.inbox.subscriptions[family as usize].store(own.len(), Relaxed);
        }
    }

    /// Unsubscribes. No message for `name` enters the inbox afterwards.
    pub fn remove(&mut self, family: Family, name: &[u8]) {
        let Subscriptions {
            channels, families, ..
        } = &mut self.subscriptions;
        let own = &mut families[family as usize];
        if let Some(subscription) = own.remove(name) {
            channels.state.lock().topics.remove(family, subscription);
            self.used_bytes -= Self::cost_bytes(name);
            self.inbox.subscriptions[family as usize].store(own.len(), Relaxed);
        }
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        self.inbox.close();
        self.inbox
            .subscriptions
            .iter()
            .for_each(|count| count.store(0, Relaxed));
        let Subscriptions {
            channels,
            families,
            charge,
        } = &mut self.subscriptions;
        channels.subscribers.fetch_sub(1, Relaxed);
        if self.used_bytes > FEW_BYTES {
            dispose(Subscriptions {
                channels: channels.clone(),
                families: std::mem::take(families),
                charge: charge.take(),
            });
        }
    }
}

impl Drop for Subscriptions {
    fn drop(&mut self) {
        for family in [Family::Channel, Family::Pattern, Family::Shard] {
            for subscription in std::mem::take(&mut self.families[family as usize]).into_values() {
                self.channels
                    .state
                    .lock()
                    .topics
                    .remove(family, subscription);
            }
        }
    }
}
