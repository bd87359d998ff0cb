//! The messages that wait for one subscriber. All receivers share one copy of each.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
};

use hither_limits::KIB;
use hither_resp::Writer;
use hither_store::{Message, Transaction, dispose};
use parking_lot::Mutex;

use super::Family;
use crate::executor::Task;

/// A longer payload is sent from where it lies.
const LONGEST_COPY_BYTES: usize = 4 * KIB;
/// What is moved to the output at once.
const PORTION_BYTES: usize = 64 * KIB;
/// A longer queue gives its memory back when it empties, and is freed away from the worker.
const KEPT_MESSAGES: usize = 256;

pub(crate) struct Inbox {
    queue: Mutex<Queue>,
    /// The subscriptions in each family, for `CLIENT LIST`.
    pub(super) subscriptions: [AtomicUsize; 3],
    task: Arc<Task>,
}

#[derive(Default)]
struct Queue {
    deliveries: VecDeque<Delivery>,
    held_bytes: usize,
    is_closed: bool,
}

struct Delivery {
    message: Arc<Message>,
    /// What the subscription names, if not the channel itself.
    pattern: Option<Arc<[u8]>>,
}

impl Inbox {
    pub(super) fn new(task: Arc<Task>) -> Arc<Self> {
        Arc::new(Self {
            queue: Mutex::default(),
            subscriptions: Default::default(),
            task,
        })
    }

    pub fn subscriptions(&self, family: Family) -> usize {
        self.subscriptions[family as usize].load(Relaxed)
    }

    pub fn is_subscribed(&self) -> bool {
        self.subscriptions
            .iter()
            .any(|count| count.load(Relaxed) > 0)
    }

    /// The messages that wait.
    pub fn len(&self) -> usize {
        self.queue.lock().deliveries.len()
    }

    pub fn held_bytes(&self) -> usize {
        self.queue.lock().held_bytes
    }

    /// Moves some of the oldest `most` messages to `out`, and returns how many of those are left. The
    /// task is nudged only by a message that finds the inbox empty. `reader` learns which commits they tell of.
    pub fn write_some(&self, mut most: usize, reader: &mut Transaction, out: &mut Writer) -> usize {
        let (mut queue, mut moved_bytes) = (self.queue.lock(), 0);
        while most > 0 && moved_bytes < PORTION_BYTES {
            let Some(delivery) = queue.deliveries.pop_front() else {
                return 0;
            };
            queue.held_bytes -= delivery.held_bytes();
            (most, moved_bytes) = (most - 1, moved_bytes + delivery.held_bytes());
            reader.note_shown(delivery.message.version);
            delivery.write(out);
        }
        if queue.deliveries.is_empty() && queue.deliveries.capacity() > KEPT_MESSAGES {
            queue.deliveries = VecDeque::new();
        }
        most
    }

    /// Drops what waits, and takes no more.
    pub(super) fn close(&self) {
        let closed = Queue {
            is_closed: true,
            ..Queue::default()
        };
        let queue = std::mem::replace(&mut *self.queue.lock(), closed);
        if queue.deliveries.len() > KEPT_MESSAGES {
            dispose(queue);
        }
    }
}

impl Delivery {
    fn held_bytes(&self) -> usize {
        self.message.held_bytes() + self.pattern.as_ref().map_or(0, |it| it.len())
    }

    fn write(self, out: &mut Writer) {
        let channel = self.message.channel();
        out.push(3 + usize::from(self.pattern.is_some()));
        match &self.pattern {
            Some(pattern) => {
                out.bulk("pmessage");
                out.bulk(pattern);
            }
            None if channel.is_sharded => out.bulk("smessage"),
            None => out.bulk("message"),
        }
        out.bulk(channel.name);
        match self.message.payload() {
            short if short.len() <= LONGEST_COPY_BYTES => out.bulk(short),
            _ => out.bulk_attached(Box::new(Payload(self.message))),
        }
    }
}

struct Payload(Arc<Message>);

impl AsRef<[u8]> for Payload {
    fn as_ref(&self) -> &[u8] {
        self.0.payload()
    }
}

/// Deliveries whose receivers have not been woken yet.
pub(super) struct Round {
    inbox_bytes: usize,
    sleepers: Vec<Arc<Task>>,
    overflowed: Vec<Arc<Inbox>>,
    count: usize,
}

impl Round {
    /// An inbox that holds `inbox_bytes` already overflows, so any one message fits an empty one.
    pub fn new(inbox_bytes: usize) -> Self {
        Self {
            inbox_bytes,
            sleepers: Vec::new(),
            overflowed: Vec::new(),
            count: 0,
        }
    }

    pub fn inbox_bytes(&self) -> usize {
        self.inbox_bytes
    }

    pub fn deliver(
        &mut self,
        inbox: &Arc<Inbox>,
        message: &Arc<Message>,
        pattern: Option<&Arc<[u8]>>,
    ) {
        self.count += 1;
        let mut queue = inbox.queue.lock();
        if queue.is_closed {
            return;
        }
        if queue.held_bytes >= self.inbox_bytes {
            // It must never get a later message without this one.
            queue.is_closed = true;
            return self.overflowed.push(inbox.clone());
        }
        if queue.deliveries.is_empty() {
            self.sleepers.push(inbox.task.clone());
        }
        let delivery = Delivery {
            message: message.clone(),
            pattern: pattern.cloned(),
        };
        queue.held_bytes += delivery.held_bytes();
        queue.deliveries.push_back(delivery);
    }

    /// The deliveries since the last call.
    pub fn take_count(&mut self) -> usize {
        std::mem::take(&mut self.count)
    }

    pub fn is_done(&self) -> bool {
        self.sleepers.is_empty() && self.overflowed.is_empty()
    }

    /// Wakes up to `most` receivers, and closes as many that have fallen too far behind.
    pub fn wake(&mut self, most: usize, overflows: &AtomicU64) {
        for task in self
            .sleepers
            .drain(self.sleepers.len().saturating_sub(most)..)
        {
            task.nudge();
        }
        for inbox in self
            .overflowed
            .drain(self.overflowed.len().saturating_sub(most)..)
        {
            overflows.fetch_add(1, Relaxed);
            inbox.task.cancel();
        }
    }
}
