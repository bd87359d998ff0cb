//! Calls in a client that is built without the sandbox, which all run on the server.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Call, PlacementCounts};
use crate::{AsyncClient, Error, Result, Value};

/// What a client and its clones share in order to run calls.
#[derive(Default)]
pub(crate) struct Engine {
    calls: AtomicU64,
}

impl Engine {
    pub async fn call(&self, client: &AsyncClient, call: Call<'_>) -> Result<Value> {
        let command = match call.is_read_only {
            true => "FCALL_RO",
            false => "FCALL",
        };
        let words = (command, call.name, call.keys.count(), call.keys, call.args);
        let reply = client.command(words).await;
        let is_answered = matches!(reply, Ok(_) | Err(Error::Server(_)));
        self.calls.fetch_add(is_answered.into(), Relaxed);
        reply
    }

    pub fn counts(&self) -> PlacementCounts {
        PlacementCounts {
            on_server: self.calls.load(Relaxed),
            ..PlacementCounts::default()
        }
    }
}
