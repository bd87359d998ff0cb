//! The libraries that a client has fetched, by their hash and the life of their tenant's arena.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use hither_calls::{
    reply::HandedBack,
    sandbox::{Sandbox, Source},
};
use hither_limits::placement::CLIENT_LIBRARIES;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{Lane, Link, data::RemoteData, request::Request};

pub(crate) type Library = hither_calls::sandbox::Library<RemoteData>;

/// How long a call waits for another's fetch, which may be in a future that nobody polls.
const FETCH_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) enum State {
    Absent,
    Fetching,
    Compiling,
    Ready(Arc<Library>),
    /// This process cannot run it, as when the server is of a later release.
    Unusable,
}

struct Slot {
    life: i64,
    hash: Vec<u8>,
    state: watch::Sender<State>,
}

#[derive(Default)]
pub(crate) struct Libraries {
    /// The most recently used is last.
    slots: Mutex<Vec<Arc<Slot>>>,
    loading: AtomicUsize,
}

/// One try at loading a library. If it is given up, the next call tries again.
struct Loading(Arc<Libraries>, Arc<Slot>);

impl Drop for Loading {
    fn drop(&mut self) {
        self.0.loading.fetch_sub(1, Relaxed);
        self.1.state.send_modify(|state| match state {
            State::Fetching => *state = State::Absent,
            // Only a panic in the compiler leaves this.
            State::Compiling if thread::panicking() => *state = State::Unusable,
            _ => {}
        });
    }
}

impl Libraries {
    /// Whether a library is on its way, so that a call that is handed back might have to go back.
    #[inline]
    pub fn is_loading(&self) -> bool {
        self.loading.load(Relaxed) > 0
    }

    /// The library of `call`, which starts to load if need be. Only with `waits` does this wait for it.
    pub async fn get(
        self: &Arc<Self>,
        sandbox: &Arc<Sandbox<RemoteData>>,
        link: &impl Link,
        call: &HandedBack,
        waits: bool,
    ) -> State {
        let slot = self.slot(call);
        let state = slot.state.borrow().clone();
        match state {
            State::Ready(_) | State::Unusable => state,
            _ => Box::pin(self.load(sandbox, link, &slot, call.cpu_limit, waits)).await,
        }
    }

    fn slot(&self, call: &HandedBack) -> Arc<Slot> {
        let mut slots = self.slots.lock();
        let is_it = |slot: &Arc<Slot>| slot.life == call.life && slot.hash == call.hash;
        let slot = match slots.iter().rposition(is_it) {
            Some(position) => slots.remove(position),
            None => Arc::new(Slot {
                life: call.life,
                hash: call.hash.clone(),
                state: watch::Sender::new(State::Absent),
            }),
        };
        if slots.len() == CLIENT_LIBRARIES {
            slots.remove(0);
        }
        slots.push(slot.clone());
        slot
    }

    async fn load(
        self: &Arc<Self>,
        sandbox: &Arc<Sandbox<RemoteData>>,
        link: &impl Link,
        slot: &Arc<Slot>,
        cpu_limit: Duration,
        waits: bool,
    ) -> State {
        let mut changes = slot.state.subscribe();
        if waits {
            let fetched = changes.wait_for(|state| !matches!(state, State::Fetching));
            drop(tokio::time::timeout(FETCH_PATIENCE, fetched).await);
        }
        let is_ours = slot.state.send_if_modified(|state| {
            let is_ours = matches!(
                (&*state, waits),
                (State::Absent, _) | (State::Fetching, true)
            );
            if is_ours {
                *state = State::Fetching;
            }
            is_ours
        });
        if is_ours {
            self.loading.fetch_add(1, Relaxed);
            let loading = Loading(self.clone(), slot.clone());
            if let Some((source, engine)) = fetch_with_engine(sandbox, link, &slot.hash).await {
                loading.compile(sandbox.clone(), source, engine, cpu_limit);
            }
        }
        if waits {
            drop(
                changes
                    .wait_for(|state| !matches!(state, State::Compiling))
                    .await,
            );
        }
        slot.state.borrow().clone()
    }
}

impl Loading {
    fn compile(
        self,
        sandbox: Arc<Sandbox<RemoteData>>,
        source: Source,
        engine: Option<Source>,
        cpu_limit: Duration,
    ) {
        let slot = self.1.clone();
        slot.state.send_replace(State::Compiling);
        let compile = move || {
            let compiled = sandbox.compile(&self.1.hash, source, engine, cpu_limit);
            self.install(compiled.ok());
        };
        let thread = thread::Builder::new().name("hither-compiler".to_owned());
        if thread.spawn(compile).is_err() {
            slot.state.send_replace(State::Absent);
        }
    }

    /// Also forgets the version that this one replaces, with its instances.
    fn install(self, library: Option<Library>) {
        let Some(library) = library else {
            self.1.state.send_replace(State::Unusable);
            return;
        };
        let is_replaced = |slot: &Arc<Slot>| match &*slot.state.borrow() {
            State::Ready(other) if other.manifest().library == library.manifest().library => {
                // Another life is most likely over, but it may be another tenant's.
                other.shed();
                slot.life == self.1.life
            }
            _ => false,
        };
        self.0.slots.lock().retain(|slot| !is_replaced(slot));
        self.1.state.send_replace(State::Ready(Arc::new(library)));
    }
}

async fn fetch_with_engine(
    sandbox: &Sandbox<RemoteData>,
    link: &impl Link,
    hash: &[u8],
) -> Option<(Source, Option<Source>)> {
    let source = fetch(link, hash).await?;
    let engine = match sandbox.missing_engine(&source) {
        Some(hash) => Some(fetch(link, hash).await?),
        None => None,
    };
    Some((source, engine))
}

async fn fetch(link: &impl Link, hash: &[u8]) -> Option<Source> {
    let mut request = Request::new(3, 0);
    for word in [b"PLACEMENT", &b"LIBRARY"[..], hash] {
        request.word(word);
    }
    Source::from_reply(link.send(Lane::Side, request.0).await.ok()?)
}
