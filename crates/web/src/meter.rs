//! Measuring the thread's time for each connection. It covers all that an answer takes: making its
//! text, passing commands and replies on, encrypting, and the system calls.

use std::{future::poll_fn, pin::pin, sync::Arc, task::ready, time::Duration};

use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};
use tokio::time::sleep_until;

use crate::turns::Turn;

/// About what a request takes before its login is known: its parsing and its password.
pub(crate) const REQUEST_COST: Duration = Duration::from_micros(100);

pub(crate) fn thread_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}

struct Payer {
    turn: Arc<Turn>,
    /// By [`thread_time`].
    since: Duration,
}

/// Who pays for one connection. That lasts for one answer, since a proxy sends many tenants'
/// requests over the same connection.
#[derive(Default)]
pub(crate) struct Meter(Mutex<Option<Payer>>);

impl Meter {
    /// Makes `turn` pay from now until nothing else holds it.
    pub fn start(&self, turn: Arc<Turn>) {
        turn.charge(REQUEST_COST);
        let since = thread_time();
        *self.0.lock() = Some(Payer { turn, since });
    }

    /// Ends the last request's turn, for when the next follows it without a pause.
    pub fn stop(&self) {
        self.charge();
        *self.0.lock() = None;
    }

    /// Runs the connection's `work`, and holds it back while its payer is beyond its part.
    pub async fn run(&self, work: impl Future<Output = ()>) {
        let (mut work, mut pause) = (pin!(work), None);
        poll_fn(|context| {
            // A pause is never extended, so that each of a tenant's connections gets on.
            if pause.is_none() {
                let start = self.0.lock().as_ref().and_then(|it| it.turn.start());
                pause = start.map(|start| Box::pin(sleep_until(start)));
            }
            if let Some(sleep) = &mut pause {
                ready!(sleep.as_mut().poll(context));
                pause = None;
            }
            if let Some(payer) = &mut *self.0.lock() {
                payer.since = thread_time();
            }
            let polled = work.as_mut().poll(context);
            self.charge();
            (self.0.lock()).take_if(|payer| Arc::strong_count(&payer.turn) == 1);
            polled
        })
        .await;
    }

    fn charge(&self) {
        if let Some(payer) = &*self.0.lock() {
            payer.turn.charge(thread_time().saturating_sub(payer.since));
        }
    }
}

/// The result of `work`, and the CPU time that it took, without that of whatever ran in its pauses.
pub(crate) async fn timed<T>(work: impl Future<Output = T>) -> (T, Duration) {
    let (mut work, mut spent) = (pin!(work), Duration::ZERO);
    poll_fn(|context| {
        let before = thread_time();
        let polled = work.as_mut().poll(context);
        spent += thread_time().saturating_sub(before);
        polled.map(|result| (result, spent))
    })
    .await
}
