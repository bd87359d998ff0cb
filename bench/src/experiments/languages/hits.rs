//! Calls of a rate limiter on counters that are inside their windows and far from their limits.

use fastrand::Rng;
use hither_client::Client;
use hither_load::{Error, Reply, Workload};
use hither_resp::encode_request;

const LIMIT: i64 = 1_000_000_000;
const WINDOW_MS: u32 = 3_600_000;
const KEY_PREFIX: &str = "limiter:user:0000000";
const DIGITS: usize = 10;

pub struct Hits {
    counters: u32,
    /// A request for the first counter, and where that counter's digits are in it.
    encoded: Vec<u8>,
    digits_offset: usize,
}

fn key(counter: u32) -> String {
    format!("{KEY_PREFIX}{counter:0DIGITS$}")
}

impl Hits {
    pub fn new(counters: u32) -> Self {
        let (mut encoded, limit, window) = (Vec::new(), LIMIT.to_string(), WINDOW_MS.to_string());
        encode_request(
            &mut encoded,
            &["FCALL", "hit", "1", &key(0), &limit, &window],
        );
        let prefix = encoded
            .windows(KEY_PREFIX.len())
            .position(|it| it == KEY_PREFIX.as_bytes());
        let digits_offset = prefix.expect("the request has the key") + KEY_PREFIX.len();
        Self {
            counters,
            encoded,
            digits_offset,
        }
    }
}

impl Workload for Hits {
    /// The libraries are the experiment's to load.
    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        for first in (0..self.counters).step_by(10_000) {
            let counters = (first..self.counters).take(10_000);
            let batch = counters.map(|counter| ("SET", key(counter), 1, "PX", WINDOW_MS));
            for reply in client.pipeline(&batch.collect())? {
                reply.map_err(hither_client::Error::from)?;
            }
        }
        Ok(())
    }

    fn request(&self, random: &mut Rng, output: &mut Vec<u8>) -> u64 {
        let (start, mut counter) = (
            output.len() + self.digits_offset,
            random.u32(..self.counters),
        );
        output.extend_from_slice(&self.encoded);
        for digit in output[start..][..DIGITS].iter_mut().rev() {
            *digit = b'0' + (counter % 10) as u8;
            counter /= 10;
        }
        0
    }

    /// A counter starts at 1, so a call that did not find it would leave one more than these.
    fn accepts(&self, _: u64, reply: &Reply) -> bool {
        matches!(reply, Reply::Integer(left) if (0..LIMIT - 1).contains(left))
    }
}
