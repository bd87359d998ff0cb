//! Calls in a client that can finish them itself.

use hither_placement::{Encoded, Lane, Link, Placer, Policy};

use super::{Call, Placement, PlacementCounts};
use crate::{AsyncClient, Error, Result, ServerError, Value, Words};

/// What a client and its clones share in order to run calls.
#[derive(Default)]
pub(crate) struct Engine(Placer);

/// Keeps an internal trait out of the client's public interface.
struct Connections<'a>(&'a AsyncClient);

impl Link for Connections<'_> {
    type Error = Error;

    async fn send(&self, lane: Lane, request: Vec<u8>) -> Result<Value> {
        match lane {
            Lane::Main => self.0.send(request).await,
            Lane::Side => Box::pin(self.0.send_aside(request)).await,
        }
    }
}

fn encoded(words: &Words) -> Encoded<'_> {
    Encoded {
        bytes: words.encoded(),
        count: words.count(),
    }
}

impl Engine {
    pub async fn call(&self, client: &AsyncClient, call: Call<'_>) -> Result<Value> {
        let call = hither_placement::Call {
            name: call.name,
            keys: encoded(&call.keys),
            args: encoded(&call.args),
            must_not_write: call.is_read_only,
            policy: match call.placement {
                Placement::Adaptive => Policy::Adaptive,
                Placement::Server => Policy::Server,
                Placement::Client => Policy::Client,
            },
            ships_reads: call.ships_reads,
        };
        let reply = self.0.call(&Connections(client), call).await?;
        Ok(ServerError::check(reply)?)
    }

    pub fn counts(&self) -> PlacementCounts {
        let counts = self.0.counts();
        PlacementCounts {
            on_server: counts.on_server,
            on_client: counts.on_client,
            aborted: counts.aborted,
            returned: counts.returned,
        }
    }
}
