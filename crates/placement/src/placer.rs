//! One client's calls, from the offer to the reply.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed},
};

use hither_calls::reply::{Answer, HandedBack};
use hither_limits::placement::CLIENT_ATTEMPTS;
use hither_resp::Value;
use hither_runtime::Budget;

use crate::{
    Call, Lane, Link, Policy,
    attempt::{Ending, Task, Workshop},
    libraries::{Libraries, State},
};

/// For each core, the calls that may be here beyond as many as are at the server.
const LEAD_CALLS: usize = 4;

/// Where a client's calls have run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Calls that the server finished.
    pub on_server: u64,
    /// Calls that were finished here.
    pub on_client: u64,
    /// Attempts here that had read something out of date.
    pub aborted: u64,
    /// Calls that were handed back and went to the server after all.
    pub returned: u64,
}

/// Places the calls of one client. It starts nothing until one is handed back.
#[derive(Default)]
pub struct Placer {
    /// Nothing inside if this process cannot have a sandbox.
    workshop: OnceLock<Option<Workshop>>,
    libraries: Arc<Libraries>,
    /// Set for a server that has no placement.
    is_unsupported: AtomicBool,
    /// Adaptive calls in progress, and those of any policy that have been handed back.
    adaptive: AtomicUsize,
    here: AtomicUsize,
    on_server: AtomicU64,
    on_client: AtomicU64,
    aborted: AtomicU64,
    returned: AtomicU64,
}

/// Counts a call for as long as its future lives.
struct Counted<'a>(&'a AtomicUsize);

impl<'a> Counted<'a> {
    #[inline]
    fn new(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, Relaxed);
        Self(count)
    }
}

impl Drop for Counted<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

/// What becomes of a call that was handed back.
enum Next {
    Reply(Value),
    Send(Vec<u8>),
}

impl Placer {
    /// Where its calls have run so far.
    pub fn counts(&self) -> Counts {
        Counts {
            on_server: self.on_server.load(Relaxed),
            on_client: self.on_client.load(Relaxed),
            aborted: self.aborted.load(Relaxed),
            returned: self.returned.load(Relaxed),
        }
    }

    /// Runs a call, and returns its reply, which may be an error reply. The future may be dropped at
    /// any time, and needs a Tokio runtime with timers.
    pub async fn call<L: Link>(&self, link: &L, call: Call<'_>) -> Result<Value, L::Error> {
        let _counted = (call.policy == Policy::Adaptive).then(|| Counted::new(&self.adaptive));
        let Some(request) = self.offer(&call) else {
            return self.run_on_server(link, &call).await;
        };
        match Answer::of(link.send(Lane::Main, request).await?) {
            Answer::Finished(reply) if !self.is_refusal(&reply) => {
                self.on_server.fetch_add(1, Relaxed);
                Ok(reply)
            }
            Answer::HandedBack(handed) => Box::pin(self.finish(link, &call, handed)).await,
            _ => self.run_on_server(link, &call).await,
        }
    }

    /// The request that lets the server hand the call back, if this client would take it.
    #[inline]
    fn offer(&self, call: &Call<'_>) -> Option<Vec<u8>> {
        match call.policy {
            _ if self.is_unsupported.load(Relaxed) => None,
            Policy::Adaptive if self.has_room() => Some(call.placed(b'a')),
            Policy::Client => Some(call.placed(b'c')),
            _ => None,
        }
    }

    /// A call joins the shorter line. If this process is the slower of the two, calls gather here,
    /// and new ones are no longer offered until the server has as many.
    #[inline]
    fn has_room(&self) -> bool {
        let Some(workshop) = self.workshop.get() else {
            return true;
        };
        workshop.as_ref().is_some_and(|workshop| {
            let here = self.here.load(Relaxed);
            let at_server = self.adaptive.load(Relaxed).saturating_sub(here);
            here < at_server + LEAD_CALLS * workshop.process.cores
                && !workshop.is_behind()
                && !self.libraries.is_loading()
        })
    }

    /// Whether the reply says that the server, which is not Hither, does not take the command.
    #[inline]
    fn is_refusal(&self, reply: &Value) -> bool {
        let Value::Error(text) = reply else {
            return false;
        };
        let is_refusal = (text.starts_with("ERR unknown command") || text.starts_with("NOPERM"))
            && text.to_ascii_lowercase().contains("fcall_placed");
        self.is_unsupported.fetch_or(is_refusal, Relaxed);
        is_refusal
    }

    async fn run_on_server<L: Link>(&self, link: &L, call: &Call<'_>) -> Result<Value, L::Error> {
        let reply = link.send(Lane::Main, call.plain()).await?;
        self.on_server.fetch_add(1, Relaxed);
        Ok(reply)
    }

    async fn finish<L: Link>(
        &self,
        link: &L,
        call: &Call<'_>,
        mut handed: Box<HandedBack>,
    ) -> Result<Value, L::Error> {
        let budget = &mut Budget::new(handed.cpu_limit);
        for attempt in 1..=CLIENT_ATTEMPTS {
            let is_last = attempt == CLIENT_ATTEMPTS;
            let request = match self
                .try_here(link, call, &mut handed, budget, is_last)
                .await?
            {
                Some(Next::Reply(reply)) => return Ok(reply),
                Some(Next::Send(request)) => request,
                None => break,
            };
            match Answer::of(link.send(Lane::Main, request).await?) {
                Answer::Finished(reply) => {
                    self.returned.fetch_add(1, Relaxed);
                    self.on_server.fetch_add(1, Relaxed);
                    return Ok(reply);
                }
                Answer::HandedBack(again) => handed = again,
                Answer::Unknown => break,
            }
        }
        self.returned.fetch_add(1, Relaxed);
        self.run_on_server(link, call).await
    }

    /// Nothing if the call is to go back for a reason that is only this client's.
    async fn try_here<L: Link>(
        &self,
        link: &L,
        call: &Call<'_>,
        handed: &mut HandedBack,
        budget: &mut Budget,
        is_last: bool,
    ) -> Result<Option<Next>, L::Error> {
        let (_counted, must) = (Counted::new(&self.here), call.policy == Policy::Client);
        let workshop = self.workshop.get_or_init(|| Workshop::new().ok()).as_ref();
        let Some(workshop) = workshop.filter(|workshop| must || !workshop.is_behind()) else {
            return Ok(None);
        };
        // These terms also keep the function's next calls on the server for a while.
        let give_up = || Some(Next::Send(call.placed(b's')));
        let library = match self
            .libraries
            .get(&workshop.process.sandbox, link, handed, must)
            .await
        {
            State::Ready(library) => library,
            State::Unusable => return Ok(give_up()),
            _ => return Ok(None),
        };
        let inputs = call.inputs();
        let task = Task {
            library: &library,
            name: call.name,
            inputs: inputs.args(),
            key_count: call.keys.count,
            budget,
        };
        Ok(match workshop.attempt(link, handed, task).await? {
            Ending::Finished(reply) => {
                self.on_client.fetch_add(1, Relaxed);
                Some(Next::Reply(reply))
            }
            Ending::Stale => {
                self.aborted.fetch_add(1, Relaxed);
                match is_last {
                    true => give_up(),
                    false => self.offer(call).map(Next::Send),
                }
            }
            Ending::NeedsServer => give_up(),
        })
    }
}
