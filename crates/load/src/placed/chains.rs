//! The data and the calls of the `chains` library, and the right answer to each call.

use std::time::{Duration, Instant};

use hither_client::{AsyncClient, Client, Convert, Placement};

use crate::{Error, workloads::store};

const KEY_BYTES: usize = 30;
const VALUE_BYTES: usize = 100;
const VISITS: std::ops::Range<usize> = 8..16;
/// About 2 ms of computing, which dwarfs a round trip.
const TIMED_ROUNDS: u64 = 1 << 20;

/// Records of 100 B under keys of 30 B, each of which names another.
#[derive(Clone, Copy, Debug)]
pub struct Chains {
    records: u32,
    round_ns: f64,
}

/// A function with its arguments, to be called on records chosen evenly.
#[derive(Clone, Debug)]
pub struct ChainCall {
    function: &'static str,
    records: u32,
    reads: u32,
    rounds: Option<u64>,
    /// The reads that come before the computing, if the function is told.
    position: Option<u32>,
    /// What the rounds make of each single bit. Xorshift is linear, so these give the answer for
    /// any sum in a few nanoseconds, and every reply can be checked.
    images: [u64; 64],
}

impl Chains {
    /// Loads the library and the records, and times a round of computing on the server.
    pub fn prepare(client: &mut Client, records: u32) -> Result<Self, Error> {
        client.function_replace(hither_libraries::CHAINS)?;
        let record = |index: u32| {
            let number = u64::from(index) + 1;
            let mut value = [
                &number.to_le_bytes()[..],
                &[0; 8],
                &key(next(index, records)),
            ]
            .concat();
            value.resize(VALUE_BYTES, b'.');
            (key(index), value)
        };
        store(client, (0..records).map(record))?;
        let (mut client, mut least) = (client.with_placement(Placement::Server), Duration::MAX);
        for _ in 0..10 {
            let started = Instant::now();
            client.fcall("chase", key(0), (1, TIMED_ROUNDS))?;
            least = least.min(started.elapsed());
        }
        let round_ns = least.as_nanos() as f64 / TIMED_ROUNDS as f64;
        Ok(Self { records, round_ns })
    }

    /// Dependent reads and nothing else.
    pub fn walk(&self, reads: u32) -> ChainCall {
        self.call("walk", reads, None)
    }

    /// Dependent reads, and then computing for about this long.
    pub fn chase(&self, reads: u32, compute: Duration) -> ChainCall {
        self.call("chase", reads, Some(compute))
    }

    /// The same, and then a write to the first record.
    pub fn visit(&self, reads: u32, compute: Duration) -> ChainCall {
        self.call("visit", reads, Some(compute))
    }

    /// Dependent reads, with computing after `position` of them.
    pub fn pause(&self, reads: u32, compute: Duration, position: u32) -> ChainCall {
        ChainCall {
            position: Some(position),
            ..self.call("pause", reads, Some(compute))
        }
    }

    /// How many calls of `visit` the records have counted.
    pub fn visits(&self, client: &mut Client) -> Result<u64, Error> {
        let reads =
            (0..self.records).map(|index| ("GETRANGE", key(index), VISITS.start, VISITS.end - 1));
        let counts: Vec<Vec<u8>> = client.pipeline(&reads.collect())?.convert()?;
        let words = counts.iter().flat_map(|count| count.as_chunks().0);
        Ok(words.map(|word| u64::from_le_bytes(*word)).sum())
    }

    fn call(&self, function: &'static str, reads: u32, compute: Option<Duration>) -> ChainCall {
        let rounds = compute.map(|time| (time.as_nanos() as f64 / self.round_ns) as u64);
        let mut images = std::array::from_fn(|bit| 1_u64 << bit);
        for _ in 0..rounds.unwrap_or(0) {
            for state in &mut images {
                *state ^= *state << 13;
                *state ^= *state >> 7;
                *state ^= *state << 17;
            }
        }
        ChainCall {
            function,
            records: self.records,
            reads,
            rounds,
            position: None,
            images,
        }
    }
}

impl ChainCall {
    /// The function's name.
    pub fn function(&self) -> &'static str {
        self.function
    }

    /// Makes one call, and fails unless its answer is right.
    pub(super) async fn make(&self, client: &AsyncClient) -> Result<(), Error> {
        let first = fastrand::u32(..self.records);
        let reply = client.fcall(
            self.function,
            key(first),
            (self.reads, self.rounds, self.position),
        );
        let (answer, expected) = (reply.await?.convert::<i64>()?, self.answer(first));
        match answer == expected {
            true => Ok(()),
            false => Err(Error::Invalid(format!(
                "{} from record {first} gave {answer}, not {expected}",
                self.function
            ))),
        }
    }

    fn answer(&self, first: u32) -> i64 {
        let chain = std::iter::successors(Some(first), |&index| Some(next(index, self.records)));
        let mut numbers = chain.take(self.reads as usize).map(|it| u64::from(it) + 1);
        let earlier = numbers
            .by_ref()
            .take(self.position.unwrap_or(self.reads) as usize);
        let (mut sum, mut answer) = (
            earlier.sum::<u64>() + u64::from(self.position.is_some()),
            0_u64,
        );
        while sum != 0 {
            answer ^= self.images[sum.trailing_zeros() as usize];
            sum &= sum - 1;
        }
        answer.wrapping_add(numbers.sum()) as i64
    }
}

/// A prime factor makes this a permutation, in which neighbours lie far apart.
fn next(index: u32, records: u32) -> u32 {
    ((u64::from(index) * 2_654_435_761 + 1) % u64::from(records)) as u32
}

fn key(index: u32) -> [u8; KEY_BYTES] {
    let (mut key, mut digits) = (*b"bench:chain:000000000000000000", itoa::Buffer::new());
    let digits = digits.format(index).as_bytes();
    key[KEY_BYTES - digits.len()..].copy_from_slice(digits);
    key
}
