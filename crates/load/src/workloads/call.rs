//! One call of `basics` that needs no data, over and over.

use fastrand::Rng;
use hither_client::Client;
use hither_resp::encode_request;

use super::{Library, Workload};
use crate::{Error, Reply};

/// The same call each time.
pub struct Call {
    encoded: Vec<u8>,
    answer: Option<i64>,
}

impl Call {
    /// `noop`, which shows what a call costs by itself.
    pub fn noop() -> Self {
        Self::new(&["FCALL", "noop", "0"], Some(0))
    }

    /// `burn`, which only computes: for ever, if `rounds` is 0. Any integer is taken for its result.
    pub fn burn(rounds: u64) -> Self {
        Self::new(&["FCALL", "burn", "0", &rounds.to_string()], None)
    }

    fn new(words: &[&str], answer: Option<i64>) -> Self {
        let mut encoded = Vec::new();
        encode_request(&mut encoded, words);
        Self { encoded, answer }
    }
}

impl Workload for Call {
    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        Library::BASICS.load(client)
    }

    fn request(&self, _: &mut Rng, output: &mut Vec<u8>) -> u64 {
        output.extend_from_slice(&self.encoded);
        0
    }

    fn accepts(&self, _: u64, reply: &Reply) -> bool {
        matches!(reply, Reply::Integer(result) if self.answer.is_none_or(|it| it == *result))
    }
}
