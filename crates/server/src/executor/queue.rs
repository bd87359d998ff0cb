//! One worker's runnable tasks: a line for each share, and the shares in order of virtual time.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque, hash_map::Entry},
    sync::Arc,
};

use foldhash::HashMap;

use super::Share;

/// Shares that have run this little since they were sorted are not sorted again.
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

    pub fn push(&mut self, share: &Arc<Share>, task: T, floor_ns: u64) {
        self.length += 1;
        let virtual_ns = share.catch_up(floor_ns);
        match self.lines.entry(share.id) {
            Entry::Occupied(line) => line.into_mut().1.push_back(task),
            Entry::Vacant(line) => {
                self.order.push(Reverse((virtual_ns, share.id)));
                let tasks = self.spare.pop().unwrap_or_default();
                line.insert((share.clone(), tasks)).1.push_back(task);
            }
        }
    }

    /// The share that is furthest behind.
    pub fn earliest(&mut self) -> Option<&Share> {
        let id = self.earliest_id()?;
        Some(&self.lines.get(&id)?.0)
    }

    fn earliest_id(&mut self) -> Option<usize> {
        // A share's clock moves while it waits here, since other workers may be running it.
        for _ in 0..self.order.len() {
            let mut first = self.order.peek_mut()?;
            let Reverse((known_ns, id)) = *first;
            let share = &self.lines.get(&id)?.0;
            let now_ns = share.virtual_ns();
            if now_ns <= known_ns + share.weigh(TOLERANCE_NS) {
                break;
            }
            *first = Reverse((now_ns, id));
        }
        self.order.peek().map(|Reverse((_, id))| *id)
    }

    /// The next task of the share that is furthest behind.
    pub fn pop(&mut self) -> Option<T> {
        let id = self.earliest_id()?;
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
        Some(task)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    use super::*;

    /// Two shares whose tasks never end.
    struct Contest {
        shares: [Arc<Share>; 2],
        queue: Queue<usize>,
        floor: AtomicU64,
    }

    impl Contest {
        fn new(weights: [u32; 2]) -> Self {
            Self {
                shares: [0, 1].map(|id| Arc::new(Share::new(id, 0, weights[id]))),
                queue: Queue::default(),
                floor: AtomicU64::new(0),
            }
        }

        fn add(&mut self, id: usize) {
            self.queue
                .push(&self.shares[id], id, self.floor.load(Relaxed));
        }

        /// Runs one slice of 30 µs, and returns whose it was.
        fn slice(&mut self) -> usize {
            let id = self.queue.pop().unwrap();
            self.shares[id].raise(&self.floor);
            self.shares[id].charge(30_000);
            self.add(id);
            id
        }
    }

    /// How many of 4,000 slices the first share gets.
    fn slices(weights: [u32; 2], tasks: [usize; 2]) -> usize {
        let mut contest = Contest::new(weights);
        for (id, count) in tasks.into_iter().enumerate() {
            (0..count).for_each(|_| contest.add(id));
        }
        (0..4000).filter(|_| contest.slice() == 0).count()
    }

    #[test]
    fn time_follows_weights_and_not_the_number_of_tasks() {
        assert!(slices([1, 3], [1, 1]).abs_diff(1000) <= 2);
        assert!(slices([300, 900], [7, 50]).abs_diff(1000) <= 10);
        assert!(slices([1, 1], [100, 1]).abs_diff(2000) <= 2);
    }

    #[test]
    fn a_share_that_was_idle_goes_first_for_four_milliseconds_whatever_the_scale_of_weights() {
        for weight in [1, 30, 1000] {
            let mut contest = Contest::new([weight; 2]);
            contest.add(0);
            (0..10_000).for_each(|_| _ = contest.slice());
            contest.add(1);
            let lead_us = 30 * (0..10_000).take_while(|_| contest.slice() == 1).count();
            assert!((4000..4300).contains(&lead_us), "{weight}: {lead_us}");
        }
    }
}
