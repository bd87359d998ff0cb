//! The open connections. Each has a deadline at all times, and one that is not being answered gives
//! way to a newer one, so nobody without a login can keep others out.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use hither_limits::monitoring::{HTTP_CONNECTIONS, HTTP_IDLE_SECONDS};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, timeout_at},
};

#[derive(Clone, Copy)]
struct Stay {
    until: Instant,
    is_busy: bool,
}

impl Stay {
    fn new(seconds: u64, is_busy: bool) -> Self {
        let until = Instant::now() + Duration::from_secs(seconds);
        Self { until, is_busy }
    }
}

#[derive(Default)]
pub(crate) struct Seats {
    taken: Mutex<BTreeMap<u64, watch::Sender<Stay>>>,
    vacated: Notify,
}

impl Seats {
    /// Seats the connection with this new `number`, once another has made way if need be.
    pub async fn take(self: &Arc<Self>, number: u64) -> Seat {
        while self.taken.lock().len() >= HTTP_CONNECTIONS {
            self.end_longest_idle();
            self.vacated.notified().await;
        }
        let stay = watch::Sender::new(Stay::new(HTTP_IDLE_SECONDS, false));
        self.taken.lock().insert(number, stay.clone());
        Seat {
            seats: self.clone(),
            number,
            stay,
        }
    }

    /// The bounds on requests always leave some connections idle.
    fn end_longest_idle(&self) {
        let taken = self.taken.lock();
        let idle = taken.values().filter(|stay| !stay.borrow().is_busy);
        if let Some(stay) = idle.min_by_key(|stay| stay.borrow().until) {
            stay.send_replace(Stay::new(0, false));
        }
    }
}

pub(crate) struct Seat {
    seats: Arc<Seats>,
    number: u64,
    stay: watch::Sender<Stay>,
}

impl Seat {
    /// Returns when the connection has to be closed.
    pub async fn expiry(&self) {
        let mut stay = self.stay.subscribe();
        loop {
            let until = stay.borrow_and_update().until;
            if until <= Instant::now() || timeout_at(until, stay.changed()).await.is_err() {
                return;
            }
        }
    }

    /// Keeps the connection for one answer.
    pub fn occupy(&self, seconds: u64) -> Busy {
        let busy = Busy(self.stay.clone());
        busy.allow(seconds);
        busy
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.seats.taken.lock().remove(&self.number);
        self.seats.vacated.notify_one();
    }
}

/// While this lives, its connection gives way to no other.
pub(crate) struct Busy(watch::Sender<Stay>);

impl Busy {
    /// Sets the deadline anew.
    pub fn allow(&self, seconds: u64) {
        self.0.send_replace(Stay::new(seconds, true));
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.send_replace(Stay::new(HTTP_IDLE_SECONDS, false));
    }
}
