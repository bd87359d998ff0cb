//! A second shared connection, for the short requests of calls that run in this process. On the
//! first they would wait behind every call that the server is still running.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use super::AsyncClient;
use crate::{Pipeline, Result, Value, channel::Channel};

/// How long the first connection stands in after the server has refused a second.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Side(Mutex<State>);

#[derive(Default)]
enum State {
    #[default]
    Unused,
    /// With the revision of the owner's options from which it was made.
    Open(u64, Arc<Channel>),
    Refused(Instant),
}

#[cfg_attr(not(feature = "sandbox"), expect(dead_code))]
impl AsyncClient {
    /// Sends one encoded request that neither blocks nor changes its connection. An error reply is `Ok`.
    pub(crate) async fn send(&self, request: Vec<u8>) -> Result<Value> {
        self.send_on(&self.shared.channel, request).await
    }

    /// The same on the second connection, if there can be one.
    pub(crate) async fn send_aside(&self, request: Vec<u8>) -> Result<Value> {
        let side = &self.shared.side;
        if let Some(channel) = side.channel(&self.shared.channel) {
            match self.send_on(&channel, request.clone()).await {
                Err(error) if !error.outcome_is_unknown() => {
                    *side.state() = State::Refused(Instant::now());
                }
                outcome => return outcome,
            }
        }
        self.send(request).await
    }

    async fn send_on(&self, channel: &Channel, request: Vec<u8>) -> Result<Value> {
        let replies = channel.exchange(Pipeline::plain(request), self.ticket.clone());
        Ok(replies.await?.swap_remove(0))
    }
}

impl Side {
    fn channel(&self, main: &Channel) -> Option<Arc<Channel>> {
        let revision = main.revision();
        let mut state = self.state();
        match &*state {
            State::Open(made_from, channel) if *made_from == revision && channel.is_open() => {
                Some(channel.clone())
            }
            State::Refused(when) if when.elapsed() < PAUSE => None,
            _ if !main.is_open() => None,
            _ => {
                // It makes one attempt, and waiting for a server that is down is left to the first.
                let channel = Arc::new(Channel::lazy(main.options().auto_reconnect(false)));
                *state = State::Open(revision, channel.clone());
                Some(channel)
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
