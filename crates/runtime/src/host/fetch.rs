//! Lookups in a store whose values lie elsewhere. One that finds a value missing leaves a job, which
//! waits for the value and then does the lookup again.

use super::{Host, Outcome, jobs::Job};
use crate::{Data, Failure};

/// An import that reads keys, with its parameters. None has any effect before it has all its values.
#[derive(Clone, Copy)]
pub enum Lookup {
    Get([u32; 2]),
    GetInto([u32; 5]),
    GetMany([u32; 3]),
    GetManyInto([u32; 6]),
    Delete([u32; 2]),
}

impl<D: Data> Host<'_, D> {
    /// Runs the import.
    #[inline(always)]
    pub fn read_keys(&mut self, lookup: Lookup) -> Outcome {
        let outcome = match lookup {
            Lookup::Get([key, length]) => self.get(key, length),
            Lookup::GetInto([key, length, offset, destination, capacity]) => {
                self.get_into(key, length, offset, destination, capacity)
            }
            Lookup::GetMany([keys, count, values]) => self.get_many(keys, count, values),
            Lookup::GetManyInto([keys, count, offset, destination, capacity, lengths]) => {
                self.get_many_into(keys, count, offset, destination, capacity, lengths)
            }
            Lookup::Delete([key, length]) => self.delete(key, length),
        };
        if D::IS_REMOTE && outcome == Err(Failure::Missing) {
            self.defer(Job::Fetch(lookup));
            return Ok(0);
        }
        outcome
    }

    /// The job. It may leave another, such as the copying of a large value.
    pub async fn fetch(&mut self, lookup: Lookup) -> Outcome {
        if !D::IS_REMOTE {
            return Err(Failure::Missing);
        }
        let (state, call) = self.parts();
        // SAFETY: A job runs inside its guest.
        let (fetched, _) = unsafe { state.meter.wait_for(D::fetch(call.transaction)) }.await;
        fetched?;
        self.read_keys(lookup)
    }
}
