//! Where the calls of one kind ran, among calls of other kinds.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use hither_client::AsyncClient;

use super::{ChainCall, PlacedCall};
use crate::Error;

/// A call that counts itself and its clones.
#[derive(Clone, Debug)]
pub struct Tallied(Arc<Tally>);

#[derive(Debug)]
struct Tally {
    call: ChainCall,
    finished: AtomicU64,
    on_client: AtomicU64,
}

impl Tallied {
    /// Starts at none.
    pub fn new(call: ChainCall) -> Self {
        Self(Arc::new(Tally {
            call,
            finished: 0.into(),
            on_client: 0.into(),
        }))
    }

    /// Calls that have been answered.
    pub fn finished(&self) -> u64 {
        self.0.finished.load(Relaxed)
    }

    /// Those of them that ran in this process.
    pub fn on_client(&self) -> u64 {
        self.0.on_client.load(Relaxed)
    }
}

impl PlacedCall for Tallied {
    async fn make(&self, client: &AsyncClient) -> Result<(), Error> {
        let mut call = pin!(self.0.call.make(client));
        // The client counts all calls together. They share one thread, so what it counts while this
        // one is polled is this one.
        poll_fn(|context| {
            let before = client.placement_counts().on_client;
            let outcome = call.as_mut().poll(context);
            (self.0.on_client).fetch_add(client.placement_counts().on_client - before, Relaxed);
            outcome
        })
        .await?;
        self.0.finished.fetch_add(1, Relaxed);
        Ok(())
    }
}
