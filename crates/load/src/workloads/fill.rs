//! Inserts of a dataset's records in order, which make the server's index grow.

use std::sync::atomic::{AtomicU32, Ordering};

use fastrand::Rng;
use hither_client::Client;

use super::{Dataset, Workload, template::Template};
use crate::{Error, Reply};

/// Each request sets the next record. As many requests as the dataset has records store all of it.
pub struct Fill {
    set: Template,
    next: AtomicU32,
}

impl Fill {
    /// Starts with the first record.
    pub fn new(dataset: &Dataset) -> Self {
        Self {
            set: dataset.writing(&["SET"]),
            next: AtomicU32::new(0),
        }
    }
}

impl Workload for Fill {
    fn prepare(&self, _: &mut Client) -> Result<(), Error> {
        Ok(())
    }

    fn request(&self, _: &mut Rng, output: &mut Vec<u8>) -> u64 {
        self.set
            .write(self.next.fetch_add(1, Ordering::Relaxed), output);
        0
    }

    fn accepts(&self, _: u64, reply: &Reply) -> bool {
        matches!(reply, Reply::Ok)
    }
}
