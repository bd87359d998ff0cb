//! Connecting again, with pauses that grow for as long as it fails.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::{Error, Options, Result, transport::Connection};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// The pause grows with every attempt, successful or not, until [`Self::reset`]. So a server that
/// accepts connections and then drops them is spared as well.
#[derive(Default)]
pub(crate) struct Backoff {
    pause: Duration,
    next_attempt: Option<Instant>,
}

impl Backoff {
    /// The connection has been of use, so its replacement need not wait.
    pub fn reset(&mut self) {
        *self = Self::default();
    }

    /// Tries until `patience` ends, and at least once. A refusal that waiting cannot cure ends it early.
    pub async fn connect(&mut self, options: &Options, patience: Instant) -> Result<Connection> {
        loop {
            if let Some(next_attempt) = self.next_attempt {
                sleep_until(next_attempt).await;
            }
            let outcome = Connection::open(options).await;
            self.pause = (self.pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            // The clients of a restarted server should not all return at the same moment.
            let next_attempt = Instant::now() + self.pause.mul_f64(0.5 + fastrand::f64() / 2.0);
            self.next_attempt = Some(next_attempt);
            match outcome {
                Err(error) if may_pass(&error) && next_attempt < patience => {}
                outcome => return outcome,
            }
        }
    }
}

fn may_pass(error: &Error) -> bool {
    matches!(error, Error::Connect { .. }) || error.code() == Some("LOADING")
}
