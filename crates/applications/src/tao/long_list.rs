//! Each kind of call on one list of associations, however long, at places that are chosen evenly.

use fastrand::Rng;
use hither_client::Client;
use hither_load::Error;
use hither_resp::encode_request;

use super::{KIND, LIMIT, prepare};
use crate::{Application, Reply, Step, Way};

/// What is asked of the list.
#[derive(Clone, Copy, Debug)]
pub enum ListQuery {
    /// Its length.
    Count,
    /// One association.
    Get,
    /// Ten, by position.
    Range,
    /// Ten, by time.
    TimeRange,
    /// To add an association, and then to delete it. The others are wrong once this has run.
    AddAndDelete,
}

/// The list of the object whose id is its length. Its association number n has the far end and the time n.
#[derive(Clone, Copy, Debug)]
pub struct LongList {
    /// At least ten.
    pub length: u32,
    /// What each operation does, always through functions.
    pub query: ListQuery,
}

/// The association that is wanted first or is being written, and whether it has been added.
pub struct Operation(i64, bool);

impl LongList {
    fn call(&self, output: &mut Vec<u8>, function: &str, numbers: &[i64]) {
        let mut digits = [itoa::Buffer::new(); 4];
        let [owner, digits @ ..] = &mut digits;
        let mut words = vec!["FCALL", function, "0", owner.format(self.length), KIND];
        words.extend(
            digits
                .iter_mut()
                .zip(numbers)
                .map(|(text, &it)| text.format(it)),
        );
        encode_request(output, &words);
    }
}

impl Application for LongList {
    type Operation = Operation;

    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        prepare(client, self.length, |batch, edge| {
            batch.add(("FCALL", "tao_assoc_add", 0, self.length, KIND, edge, edge));
        })
    }

    fn begin(&self, _: Way, random: &mut Rng, output: &mut Vec<u8>) -> Operation {
        let (length, limit) = (i64::from(self.length), i64::from(LIMIT));
        let edge = random.i64(limit..=length);
        match self.query {
            ListQuery::Count => self.call(output, "tao_assoc_count", &[]),
            ListQuery::Get => self.call(output, "tao_assoc_get", &[edge]),
            ListQuery::Range => self.call(output, "tao_assoc_range", &[length - edge, limit]),
            ListQuery::TimeRange => self.call(output, "tao_assoc_time_range", &[edge, 0, limit]),
            ListQuery::AddAndDelete => {
                let stranger = random.i64(length + 1..);
                self.call(output, "tao_assoc_add", &[stranger, edge]);
                return Operation(stranger, false);
            }
        }
        Operation(edge, false)
    }

    fn resume(
        &self,
        _: Way,
        Operation(edge, is_added): &mut Operation,
        mut reply: Reply,
        output: &mut Vec<u8>,
    ) -> Option<Step> {
        let count = match self.query {
            ListQuery::Count => return Step::finish(reply.integer()? == self.length.into()),
            ListQuery::AddAndDelete if *is_added => return Step::finish(reply.integer()? == 1),
            ListQuery::AddAndDelete => {
                *is_added = true;
                self.call(output, "tao_assoc_delete", &[*edge]);
                return Step::ASKED.filter(|_| reply.integer() == Some(1));
            }
            ListQuery::Get => 1,
            ListQuery::Range | ListQuery::TimeRange => LIMIT,
        };
        let edges = (0..reply.array()?).map(|_| {
            reply.array()?;
            Some((reply.integer()?, reply.integer()?, reply.map()?))
        });
        let expected = (0..count.into()).map(|older: i64| Some((*edge - older, *edge - older, 0)));
        Step::finish(edges.eq(expected))
    }
}
