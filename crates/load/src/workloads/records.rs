//! Reads and overwrites of records: `GET`, `SET`, the YCSB mixes, and the same through functions.

use fastrand::Rng;
use hither_client::Client;

use super::{
    Library, Workload, store,
    template::{self, Template},
};
use crate::{Distribution, Error, Reply};

const PREFIX: &str = "bench:";

/// Numbered records of one size, and how popular each is.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(super) numbers: Distribution,
    pub(super) key_bytes: usize,
    pub(super) value_bytes: usize,
}

impl Dataset {
    /// The shortest key that holds the prefix and any number.
    pub(super) const SHORTEST_KEY_BYTES: usize = 16;

    /// Records with keys of 30 B and values of 100 B, as in the Splinter paper.
    pub fn new(count: u32, skew: f64) -> Result<Self, Error> {
        let numbers = Distribution::new(count, skew)?;
        Ok(Self {
            numbers,
            key_bytes: 30,
            value_bytes: 100,
        })
    }

    /// The same records in other sizes.
    pub fn sized(self, key_bytes: usize, value_bytes: usize) -> Result<Self, Error> {
        let keys = Self::SHORTEST_KEY_BYTES..=hither_limits::KEY_BYTES;
        let values = 4..=hither_limits::ARGUMENT_BYTES;
        for (what, bytes, range) in [("key", key_bytes, keys), ("value", value_bytes, values)] {
            if !range.contains(&bytes) {
                let (least, most) = range.into_inner();
                return Err(Error::Invalid(format!(
                    "a {what} must have from {least} to {most} bytes, not {bytes}"
                )));
            }
        }
        Ok(Self {
            key_bytes,
            value_bytes,
            ..self
        })
    }

    pub(super) fn key(&self, number: u32) -> Vec<u8> {
        template::key(PREFIX, number, self.key_bytes)
    }

    pub(super) fn writing(&self, command: &[&str]) -> Template {
        Template::new(
            command,
            self.key(0),
            Some(template::value(0, self.value_bytes)),
        )
    }

    /// The requests that read and write a record.
    pub(super) fn templates(&self, access: Access) -> (Template, Template) {
        let (read, write): (&[&str], &[&str]) = match access {
            Access::Plain => (&["GET"], &["SET"]),
            Access::Functions => (&["FCALL", "ycsb_read", "1"], &["FCALL", "ycsb_update", "1"]),
            Access::Get1 => (&["FCALL", "get1", "1"], &["SET"]),
        };
        (Template::new(read, self.key(0), None), self.writing(write))
    }

    /// Whether `reply` is the value of this record.
    pub(super) fn is_record(&self, number: u32, reply: &Reply) -> bool {
        matches!(reply, Reply::Bulk(value) if value.len() == self.value_bytes && value[..4] == number.to_le_bytes())
    }

    pub(super) fn store(&self, client: &mut Client) -> Result<(), Error> {
        let record = |number| (self.key(number), template::value(number, self.value_bytes));
        store(client, (0..self.numbers.count()).map(record))
    }
}

/// How records are reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// `GET` and `SET`.
    Plain,
    /// The functions of the `ycsb` library.
    Functions,
    /// `get1` of the `basics` library, and `SET`.
    Get1,
}

impl Access {
    /// Whether `reply` says that a record was written.
    pub(super) fn is_written(self, reply: &Reply) -> bool {
        match self {
            Self::Functions => matches!(reply, Reply::Integer(1)),
            Self::Plain | Self::Get1 => matches!(reply, Reply::Ok),
        }
    }
}

/// A mix of reads and overwrites.
pub struct Records {
    dataset: Dataset,
    access: Access,
    write_percent: u8,
    read: Template,
    write: Template,
}

const WRITE_TICKET: u64 = u64::MAX;

impl Records {
    /// YCSB's workloads A, B and C write 50, 5 and 0 times in a hundred.
    pub fn new(dataset: Dataset, write_percent: u8, access: Access) -> Self {
        let (read, write) = dataset.templates(access);
        Self {
            dataset,
            access,
            write_percent,
            read,
            write,
        }
    }
}

impl Workload for Records {
    fn prepare(&self, client: &mut Client) -> Result<(), Error> {
        match self.access {
            Access::Plain => {}
            Access::Functions => Library::YCSB.load(client)?,
            Access::Get1 => Library::BASICS.load(client)?,
        }
        self.dataset.store(client)
    }

    fn request(&self, random: &mut Rng, output: &mut Vec<u8>) -> u64 {
        let number = self.dataset.numbers.sample(random);
        if random.u8(..100) < self.write_percent {
            self.write.write(number, output);
            return WRITE_TICKET;
        }
        self.read.write(number, output);
        number.into()
    }

    fn accepts(&self, ticket: u64, reply: &Reply) -> bool {
        match ticket {
            WRITE_TICKET => self.access.is_written(reply),
            number => self.dataset.is_record(number as u32, reply),
        }
    }
}
