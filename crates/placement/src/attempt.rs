//! One attempt at finishing a call: run the function here, and have the server validate its outcome.

use std::{
    io,
    pin::{Pin, pin},
    sync::Arc,
    task::{Context, Poll, Waker},
};

use hither_calls::{
    reply::{HandedBack, decode},
    sandbox::{PerProcess, Sandbox},
};
use hither_limits::{GIB, MIB, functions::CONCURRENT_CALLS};
use hither_resp::{Args, Value, Writer};
use hither_runtime::{Budget, Failure, Usage};
use hither_store::{Account, Store};
use parking_lot::Mutex;

use crate::{
    Lane, Link,
    data::RemoteData,
    libraries::Library,
    replica::{Mail, Replica},
    turns::{Line, Place},
};

/// The sandbox pauses every 25 µs. After this many pauses the task lets its runtime poll the sockets.
const SLICES_PER_YIELD: u32 = 4;
/// And after this many, 2 ms, it lets another call have the core.
const SLICES_PER_TURN: u32 = 80;
/// Commands stage large values in the empty store, where nothing sweeps them up.
const SCRATCH_BYTES: usize = GIB;
const SCRATCH_GARBAGE_BYTES: usize = 32 * MIB;

/// What all clients of a process share.
pub(crate) struct Process {
    pub sandbox: Arc<Sandbox<RemoteData>>,
    pub cores: usize,
    turns: Line,
}

/// What one client needs once calls are handed back to it.
pub(crate) struct Workshop {
    pub process: Arc<Process>,
    /// Bounds the instances, as the server does for a tenant.
    seats: Line,
    scratch: Mutex<Scratch>,
}

struct Scratch {
    store: Arc<Store>,
    idle: Vec<Replica>,
}

impl Scratch {
    fn new() -> io::Result<Self> {
        let store = Store::create(SCRATCH_BYTES, Account::standalone(SCRATCH_BYTES))?;
        let idle = Vec::new();
        Ok(Self { store, idle })
    }
}

/// How an attempt has ended.
pub(crate) enum Ending {
    /// It is validated, and this is the call's reply.
    Finished(Value),
    /// What it read has changed. It has done nothing.
    Stale,
    /// It cannot be finished here. It has done nothing.
    NeedsServer,
}

/// What an attempt runs.
pub(crate) struct Task<'a> {
    pub library: &'a Library,
    pub name: &'a str,
    pub inputs: Args<'a>,
    pub key_count: usize,
    /// The CPU time of all the call's attempts here.
    pub budget: &'a mut Budget,
}

impl Workshop {
    pub fn new() -> io::Result<Self> {
        static PROCESS: PerProcess<Process> = PerProcess::empty();
        let process = PROCESS.get(|| {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            Ok(Process {
                sandbox: Arc::new(Sandbox::new()?),
                cores,
                turns: Line::new(cores),
            })
        })?;
        Ok(Self {
            process,
            seats: Line::new(CONCURRENT_CALLS),
            scratch: Mutex::new(Scratch::new()?),
        })
    }

    /// Whether calls have to wait long before they run.
    pub fn is_behind(&self) -> bool {
        self.seats.is_long() || self.process.turns.is_long()
    }

    /// An error means that a commit with writes has had no reply, and may have taken effect.
    pub async fn attempt<L: Link>(
        &self,
        link: &L,
        call: &mut HandedBack,
        task: Task<'_>,
    ) -> Result<Ending, L::Error> {
        let seat = self.seats.enter().await;
        let mut replica = self.replica();
        let ran = self.run(link, call, task, &mut replica, &seat).await;
        self.give_back(replica);
        drop(seat);
        let (reply, commit, has_writes) = match ran {
            Ok(ran) => ran,
            Err(Failure::Conflict) => return Ok(Ending::Stale),
            Err(_) => return Ok(Ending::NeedsServer),
        };
        Ok(match link.send(Lane::Side, commit).await {
            Ok(Value::Integer(1)) => Ending::Finished(reply),
            Ok(Value::Integer(0)) => Ending::Stale,
            // The call itself would have met this, such as a full tenant, had it run on the server.
            Ok(error @ Value::Error(_)) if has_writes => Ending::Finished(error),
            Ok(_) if has_writes => Ending::Finished(Value::Error(
                "ERR the reply to a commit was not understood; the call may have taken effect"
                    .into(),
            )),
            Err(error) if has_writes => return Err(error),
            _ => Ending::NeedsServer,
        })
    }

    /// Returns the function's reply, the request that commits it, and whether that writes.
    async fn run(
        &self,
        link: &impl Link,
        call: &mut HandedBack,
        task: Task<'_>,
        replica: &mut Replica,
        seat: &Place<'_>,
    ) -> Result<(Value, Vec<u8>, bool), Failure> {
        let manifest = task.library.manifest();
        let function = manifest.find(task.name.as_bytes());
        let function = function.ok_or(Failure::NeedsServer)?;
        replica.begin(call)?;
        let instance = task.library.instance(task.budget).await;
        let mut instance = instance.map_err(|_| Failure::NeedsServer)?;
        let (mut out, mail) = (Writer::new(call.protocol), replica.mail.clone());
        let before_ns = task.budget.spent_ns();
        let outcome = {
            let request = &mut hither_runtime::Call::<RemoteData> {
                function,
                inputs: task.inputs,
                key_count: task.key_count,
                read_only: manifest.functions[function].read_only,
                seed: call.seed,
                transaction: &mut *replica,
                reply: &mut out,
                usage: &mut Usage::default(),
            };
            self.drive(link, pin!(instance.call(request, task.budget)), &mail, seat)
                .await
        };
        task.library.give_back(instance);
        // These say more about this machine than about the call, so the server has the last word.
        if let Err(
            failure @ (Failure::Conflict
            | Failure::NeedsServer
            | Failure::OutOfMemory
            | Failure::TimeLimit { .. }),
        ) = outcome
        {
            return Err(failure);
        }
        let cost_ns = task.budget.spent_ns() - before_ns;
        let commit = replica.commit(&call.hash, task.name, outcome.is_err(), cost_ns);
        let ran = decode(outcome, &mut out).zip(commit);
        let (reply, (commit, has_writes)) = ran.ok_or(Failure::NeedsServer)?;
        Ok((reply, commit, has_writes))
    }

    /// Polls a guest to its end. It pauses only to ask for data or at the end of a slice, so it needs
    /// no waker. Its first slice after each wait needs no turn, which lets a chain of reads go ahead.
    async fn drive(
        &self,
        link: &impl Link,
        mut guest: Pin<&mut impl Future<Output = Result<(), Failure>>>,
        mail: &Mutex<Mail>,
        seat: &Place<'_>,
    ) -> Result<(), Failure> {
        let (mut turn, mut slices) = (None, 0u32);
        loop {
            let poll = guest.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            if let Poll::Ready(outcome) = poll {
                return outcome;
            }
            seat.step();
            let asked = std::mem::take(&mut *mail.lock());
            if let Mail::Request(request) = asked {
                (turn, slices) = (None, 0);
                let reply = link.send(Lane::Side, request).await;
                *mail.lock() = Mail::Reply(reply.map_err(|_| Failure::NeedsServer)?);
                continue;
            }
            slices = slices.wrapping_add(1);
            turn.take_if(|turn: &mut Place<'_>| slices % SLICES_PER_TURN == 0 && turn.is_wanted());
            let turn = match &mut turn {
                Some(turn) => turn,
                none => none.insert(self.process.turns.enter().await),
            };
            if slices % SLICES_PER_YIELD == 0 {
                turn.step();
                tokio::task::yield_now().await;
            }
        }
    }

    fn replica(&self) -> Replica {
        let mut scratch = self.scratch.lock();
        let idle = scratch.idle.pop();
        idle.unwrap_or_else(|| Replica::new(scratch.store.clone()))
    }

    fn give_back(&self, mut replica: Replica) {
        let (is_small, mut scratch) = (replica.clear(), self.scratch.lock());
        if scratch.store.usage().used_bytes > SCRATCH_GARBAGE_BYTES
            && let Ok(fresh) = Scratch::new()
        {
            *scratch = fresh;
        }
        if is_small && Arc::ptr_eq(replica.transaction.store(), &scratch.store) {
            scratch.idle.push(replica);
        }
    }
}
