//! Bounds how many of one tenant's calls run at a time. The others wait, first come first served.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use hither_limits::functions::CONCURRENT_CALLS;
use hither_runtime::{Awaited, Promise, handoff};
use parking_lot::Mutex;

#[derive(Default)]
pub struct Seats {
    room: Mutex<Room>,
    has_queue: AtomicBool,
}

#[derive(Default)]
struct Room {
    taken: usize,
    /// Never waits for nobody: while this is not empty, a seat is taken.
    queue: VecDeque<Promise<Seat>>,
}

/// The right to run one call. Dropping it passes it to whoever has waited longest.
pub struct Seat(Option<Arc<Seats>>);

impl Seats {
    /// A seat, or a place in the queue.
    pub fn take(self: &Arc<Self>) -> Result<Seat, Awaited<Seat>> {
        let mut room = self.room.lock();
        if room.taken == CONCURRENT_CALLS {
            return Err(self.join_queue(&mut room));
        }
        room.taken += 1;
        Ok(Seat(Some(self.clone())))
    }

    /// Gives up a seat that cannot be used until another call ends. It is kept if there is no other.
    pub fn step_aside(&self, mut seat: Seat) -> Result<Seat, Awaited<Seat>> {
        let mut room = self.room.lock();
        if room.taken == 1 {
            return Ok(seat);
        }
        seat.0 = None;
        room.taken -= 1;
        Err(self.join_queue(&mut room))
    }

    pub fn taken(&self) -> usize {
        self.room.lock().taken
    }

    #[inline]
    pub fn has_queue(&self) -> bool {
        self.has_queue.load(Relaxed)
    }

    fn join_queue(&self, room: &mut Room) -> Awaited<Seat> {
        // Connections that close while they wait leave their places behind.
        if room.queue.len() == room.queue.capacity() {
            room.queue.retain(Promise::is_wanted);
        }
        let (promise, place) = handoff();
        room.queue.push_back(promise);
        self.has_queue.store(true, Relaxed);
        place
    }
}

/// The seat, once it has come.
pub async fn seated(offer: Result<Seat, Awaited<Seat>>) -> Seat {
    match offer {
        Ok(seat) => seat,
        Err(place) => place
            .await
            .expect("a place is given up only by whoever waits in it"),
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let Some(seats) = self.0.take() else { return };
        let mut room = seats.room.lock();
        let next = std::iter::from_fn(|| room.queue.pop_front()).find(Promise::is_wanted);
        seats.has_queue.store(!room.queue.is_empty(), Relaxed);
        room.taken -= usize::from(next.is_none());
        drop(room);
        if let Some(next) = next {
            next.keep(Seat(Some(seats)));
        }
    }
}

#[cfg(test)]
mod tests {
    use hither_store::block_on;

    use super::*;

    #[test]
    fn a_seat_goes_to_the_first_who_still_waits() {
        let seats = Arc::<Seats>::default();
        let mut taken: Vec<_> = (0..CONCURRENT_CALLS)
            .map(|_| seats.take().ok().unwrap())
            .collect();
        let [gone, first, second] = [(); 3].map(|()| seats.take().err().unwrap());
        drop((gone, taken.pop()));
        let seat = block_on(first).unwrap();
        assert!(seats.has_queue());
        // A seat that is handed over and never collected is not lost.
        drop((seat, second));
        assert_eq!(
            (seats.taken(), seats.has_queue()),
            (CONCURRENT_CALLS - 1, false)
        );
    }

    #[test]
    fn only_a_call_with_company_steps_aside() {
        let seats = Arc::<Seats>::default();
        let [first, second] = [(); 2].map(|()| seats.take().ok().unwrap());
        let place = seats.step_aside(first).err().unwrap();
        drop(seats.step_aside(second).ok().unwrap());
        drop(block_on(place).unwrap());
        assert_eq!(seats.taken(), 0);
    }
}
