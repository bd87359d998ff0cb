//! One worker's runnable tasks: a line for each share, and the shares in order of virtual time.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque, hash_map::Entry},
    sync::Arc,
};

use foldhash::HashMap;

use super::Share;

/// Shares whose order is this little out of date are not sorted again.
const TOLERANCE_NS: u64 = 20_000;
const SPARE_LINES: usize = 64;

pub(super) struct Queue<T> {
    /// Each share that has a line, under its virtual time when it was last looked at.
    order: BinaryHeap<Reverse<(u64, usize)>>,
    lines: HashMap<usize, (Arc<Share>, VecDeque<T>)>,
    spare: Vec<VecDeque<T>>,
    length: usize,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self {
            order: BinaryHeap::new(),
            lines: HashMap::default(),
            spare: Vec::new(),
            length: 0,
        }
    }
}

impl<T> Queue<T> {
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn push(&mut self, share: &Arc<Share>, task: T, front_ns: u64) {
        self.length += 1;
        let virtual_ns = share.catch_up(front_ns);
        match self.lines.entry(share.id) {
            Entry::Occupied(line) => line.into_mut().1.push_back(task),
            Entry::Vacant(line) => {
                self.order.push(Reverse((virtual_ns, share.id)));
                let tasks = self.spare.pop().unwrap_or_default();
                line.insert((share.clone(), tasks)).1.push_back(task);
            }
        }
    }

    /// The virtual time of the share that is furthest behind.
    pub fn earliest_ns(&mut self) -> Option<u64> {
        // A share's clock moves while it waits here, since other workers may be running it.
        for _ in 0..self.order.len() {
            let mut first = self.order.peek_mut()?;
            let Reverse((known_ns, id)) = *first;
            let now_ns = self.lines.get(&id)?.0.virtual_ns();
            if now_ns <= known_ns + TOLERANCE_NS {
                break;
            }
            *first = Reverse((now_ns, id));
        }
        self.order.peek().map(|Reverse((known_ns, _))| *known_ns)
    }

    /// The next task of the share that is furthest behind, with that share's virtual time.
    pub fn pop(&mut self) -> Option<(T, u64)> {
        let virtual_ns = self.earliest_ns()?;
        let Reverse((_, id)) = *self.order.peek()?;
        let tasks = &mut self.lines.get_mut(&id)?.1;
        let task = tasks.pop_front()?;
        self.length -= 1;
        if tasks.is_empty() {
            self.order.pop();
            let line = self
                .lines
                .remove(&id)
                .filter(|_| self.spare.len() < SPARE_LINES);
            self.spare.extend(line.map(|(_, tasks)| tasks));
        }
        Some((task, virtual_ns))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs endless tasks for 4,000 slices, and returns how many each share got.
    fn slices(weights_and_tasks: [(u32, usize); 2]) -> [u32; 2] {
        let shares = [0, 1].map(|id| Arc::new(Share::new(id, 0, weights_and_tasks[id].0)));
        let (mut queue, mut counts) = (Queue::default(), [0; 2]);
        for (id, (_, tasks)) in weights_and_tasks.into_iter().enumerate() {
            (0..tasks).for_each(|_| queue.push(&shares[id], id, 0));
        }
        for _ in 0..4000 {
            let (id, front_ns) = queue.pop().unwrap();
            counts[id] += 1;
            shares[id].charge(30_000);
            queue.push(&shares[id], id, front_ns);
        }
        counts
    }

    #[test]
    fn time_follows_weights_and_not_the_number_of_tasks() {
        assert!(slices([(1, 1), (3, 1)])[0].abs_diff(1000) <= 2);
        assert!(slices([(1, 100), (1, 1)])[0].abs_diff(2000) <= 2);
    }

    #[test]
    fn a_share_that_was_idle_goes_first_but_has_saved_up_little() {
        let [busy, idle] = [0, 1].map(|id| Arc::new(Share::new(id, 0, 1)));
        busy.charge(1_000_000_000);
        let mut queue = Queue::default();
        queue.push(&busy, "busy", 1_000_000_000);
        queue.push(&idle, "idle", 1_000_000_000);
        assert_eq!(queue.pop(), Some(("idle", 996_000_000)));
    }
}
