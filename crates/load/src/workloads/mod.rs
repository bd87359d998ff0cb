//! What is asked of the server. Each workload knows the right reply to each of its requests.

mod aggregate;
mod call;
mod collections;
mod custom;
mod each_own;
mod fill;
mod khop;
mod library;
mod linked_list;
mod records;
mod template;
mod ycsb;

use fastrand::Rng;
use hither_client::{Client, Pipeline, ToWords};

pub use aggregate::Aggregate;
pub use call::Call;
pub use collections::{Collections, Kind, Operation, Shape};
pub use custom::Custom;
pub use each_own::EachOwn;
pub use fill::Fill;
pub use khop::Khop;
pub use library::Library;
pub use linked_list::LinkedList;
pub use records::{Access, Dataset, Records};
pub use ycsb::{Latest, Modify, Scans};

use crate::{Error, Reply};

/// A source of requests.
pub trait Workload: Sync {
    /// Stores the data and loads the functions that the requests need.
    fn prepare(&self, client: &mut Client) -> Result<(), Error>;

    /// Appends one request, and returns a ticket by which [`Self::accepts`] knows it.
    fn request(&self, random: &mut Rng, output: &mut Vec<u8>) -> u64;

    /// Whether `reply` is right for the request with this ticket.
    fn accepts(&self, ticket: u64, reply: &Reply) -> bool;

    /// For an operation of several round trips: appends the request that comes after the right reply
    /// to this one, and returns its ticket. The operation counts once, and is timed to its last reply.
    fn follow_up(&self, _ticket: u64, _output: &mut Vec<u8>) -> Option<u64> {
        None
    }

    /// The workload of the tenant with this index among the logins, if each has its own.
    fn of_tenant(&self, _tenant: usize) -> Option<&dyn Workload> {
        None
    }
}

/// Stores keys and values, in pipelines of about a megabyte.
pub fn store(
    client: &mut Client,
    pairs: impl Iterator<Item = (impl ToWords, Vec<u8>)>,
) -> Result<(), Error> {
    let mut pairs = pairs.peekable();
    while pairs.peek().is_some() {
        let (mut batch, mut bytes) = (Pipeline::new(), 0);
        while let Some((key, value)) = pairs.next_if(|_| bytes < 1 << 20) {
            bytes += value.len() + 64;
            batch.add(("SET", key, value));
        }
        send(client, &batch)?;
    }
    Ok(())
}

/// Sends requests that must all succeed.
pub fn send(client: &mut Client, batch: &Pipeline) -> Result<(), Error> {
    for reply in client.pipeline(batch)? {
        reply.map_err(hither_client::Error::from)?;
    }
    Ok(())
}
