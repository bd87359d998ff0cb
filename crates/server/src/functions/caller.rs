//! One connection's calls.
//!
//! From a batch's first call until [`Caller::release`] the connection keeps the library, an instance
//! and its counts to itself, so further calls into that library take no lock and allocate nothing.

use std::{sync::Arc, time::Duration};

use hither_commands::Error;
use hither_resp::{Args, Writer, parse_integer};
use hither_runtime::{Budget, Failure, Instance};
use hither_store::Transaction;

use super::{
    FunctionUsage, Libraries,
    data::{StoreData, error},
    libraries::Library,
    seats::{Seat, seated},
};

/// The words of `FCALL` before its keys.
const HEADER_WORDS: usize = 3;

/// One connection's way into its tenant's functions. Dropping it releases what it holds.
pub struct Caller {
    pub(super) libraries: Arc<Libraries>,
    pub(super) library: Option<Arc<Library>>,
    pub(super) instance: Option<Instance<StoreData>>,
    seat: Option<Seat>,
    /// What `library`'s functions have used and nobody has been told of, the latest first.
    pub(super) tallies: Vec<(usize, FunctionUsage)>,
    seeds: fastrand::Rng,
}

/// Requests behind a call that name the same function.
pub trait Series<'a>: Send {
    /// The next of them.
    fn peek(&self) -> Option<Args<'a>>;

    /// Commits the call that has just succeeded and begins an attempt at the next, or returns false.
    fn turn(&mut self, transaction: &mut Transaction, out: &Writer) -> bool;
}

/// One call, from its first attempt to its last.
#[derive(Debug)]
pub struct Call {
    library_id: u64,
    pub(super) function: usize,
    key_count: usize,
    read_only: bool,
    seed: u64,
    budget: Budget,
    pub(super) is_counted: bool,
    has_failed: bool,
    has_shed: bool,
}

impl Call {
    /// Whether the function has promised not to write.
    #[inline]
    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// How many of its inputs are keys.
    #[inline]
    pub fn key_count(&self) -> usize {
        self.key_count
    }

    /// Decides its random numbers, wherever it runs.
    #[inline]
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The CPU time of its attempts so far. A short call never yields, so pace with this afterwards.
    #[inline]
    pub fn spent_ns(&self) -> u64 {
        self.budget.spent_ns()
    }
}

impl Caller {
    /// A caller that holds nothing yet.
    pub fn new(libraries: Arc<Libraries>) -> Self {
        use std::hash::{BuildHasher, RandomState};
        Self {
            libraries,
            library: None,
            instance: None,
            seat: None,
            tallies: Vec::new(),
            // A keyed hash, so that one connection's numbers say nothing about another's.
            seeds: fastrand::Rng::with_seed(RandomState::new().hash_one(0)),
        }
    }

    /// Checks a whole `FCALL` request, or with `must_not_write` an `FCALL_RO`, and finds its function.
    #[inline]
    pub fn resolve(
        &mut self,
        args: Args<'_>,
        must_not_write: bool,
        cpu_limit: Duration,
    ) -> Result<Call, Error> {
        if self.libraries.seats.has_queue() {
            self.release();
        }
        let (library, function) = self.find(args.at(1))?;
        let (library_id, read_only) =
            (library.id, library.manifest().functions[function].read_only);
        let key_count = key_count(args).map_err(Error::new)?;
        if must_not_write && !read_only {
            return Err(Error::new(
                "ERR Can not execute a script with write flag using *_ro command.",
            ));
        }
        Ok(Call {
            library_id,
            function,
            key_count,
            read_only,
            seed: self.seeds.u64(..),
            budget: Budget::new(cpu_limit),
            is_counted: false,
            has_failed: false,
            has_shed: false,
        })
    }

    /// Whether an attempt at the call just resolved can start without [`Self::prepare`].
    #[inline]
    pub fn is_ready(&self) -> bool {
        self.instance.as_ref().is_some_and(Instance::is_sound)
    }

    /// Gets an instance for the call just resolved if that needs no waiting.
    #[inline]
    pub fn try_prepare(&mut self) -> bool {
        if !self.is_ready() {
            self.seat = self
                .seat
                .take()
                .or_else(|| self.libraries.seats.take().ok());
            let library = self.library.as_ref().filter(|_| self.seat.is_some());
            self.instance = library.and_then(|library| library.pool.take());
        }
        self.instance.is_some()
    }

    /// Waits for a turn and an instance for the call just resolved. An attempt does that by itself,
    /// but with its snapshot open.
    pub async fn prepare(&mut self, call: &mut Call) -> Result<(), Error> {
        let before_ns = call.spent_ns();
        let outcome = self.get_instance(&mut call.budget).await;
        if let Some(profile) = self.profile(call).filter(|_| call.spent_ns() > before_ns) {
            profile.add_instance(call.spent_ns() - before_ns);
        }
        self.account_for(call, before_ns, outcome)
    }

    /// Runs the function once in `transaction`, which has begun, and writes its reply. After an
    /// error, take back what was written to `out` and to the transaction.
    #[inline]
    pub fn attempt(
        &mut self,
        call: &mut Call,
        transaction: &mut Transaction,
        args: Args<'_>,
        out: &mut Writer,
    ) -> impl Future<Output = Result<(), Error>> {
        self.attempt_on(call, transaction, args, None, out)
    }

    /// The same, and `call` goes on to become as many of `series` as follow at once. The result is the last one's.
    #[inline]
    pub async fn attempt_on<'a>(
        &mut self,
        call: &mut Call,
        transaction: &mut Transaction,
        args: Args<'a>,
        series: Option<&mut dyn Series<'a>>,
        out: &mut Writer,
    ) -> Result<(), Error> {
        transaction.unlock();
        if !(self.is_ready() && self.holds_library_of(call)) {
            Box::pin(self.prepare_within(call, transaction, args)).await?;
        }
        let (before_ns, keyspace) = (call.spent_ns(), transaction.keyspace());
        let instance = self.instance.as_mut().expect("it was prepared above");
        let request = &mut hither_runtime::Call {
            function: call.function,
            inputs: args.skip(HEADER_WORDS),
            key_count: call.key_count,
            read_only: call.read_only,
            seed: call.seed,
            transaction: &mut *transaction,
            reply: out,
            usage: &mut tally(&mut self.tallies, call.function).data,
        };
        let mut turns = 0;
        let mut sequel = series.map(|series| {
            let (turns, seed, seeds) = (&mut turns, &mut call.seed, &mut self.seeds);
            move |request: &mut _| {
                // Drawing changes the request's seed, and another attempt needs the first.
                let next = turn(request, series, keyspace, seeds);
                next.map(|it| (*turns, *seed) = (*turns + 1, it)).is_some()
            }
        });
        let sequel = sequel.as_mut().map(|it| it as _);
        let mut outcome = instance.call_on(request, sequel, &mut call.budget).await;
        call.key_count = request.key_count;
        self.tallies[0].1.calls += turns;
        // As in Redis, a `SELECT` inside a function lasts only as long as the function.
        transaction.select(keyspace);
        if outcome.is_err()
            && transaction.verdict() == Err(hither_store::Error::Conflict)
            && call.budget.check().is_ok()
        {
            // The function may have failed only because of what it read.
            outcome = Err(Failure::Conflict);
        }
        self.account_for(call, before_ns, outcome)
    }

    /// Ends a batch. It must come before the connection waits for anything but its own call.
    #[inline]
    pub fn release(&mut self) {
        if let Some(library) = self.library.take() {
            self.hand_back(&library);
        }
    }

    fn hand_back(&mut self, library: &Library) {
        if let Some(instance) = self.instance.take() {
            library
                .pool
                .give_back(instance, &self.libraries.functions.runtime);
        }
        // After the instance, which whoever gets the seat will look for.
        self.seat = None;
        for (function, usage) in self.tallies.drain(..) {
            *library.usage[function].lock() += &usage;
            *self.libraries.total.lock() += &usage;
        }
    }

    #[inline]
    fn holds_library_of(&self, call: &Call) -> bool {
        self.library
            .as_ref()
            .is_some_and(|library| library.id == call.library_id)
    }

    #[inline]
    pub(super) fn find(&mut self, name: &[u8]) -> Result<(&Library, usize), Error> {
        let held = self
            .library
            .as_ref()
            .filter(|library| !library.is_retired());
        let function = held.and_then(|library| {
            let manifest = library.manifest();
            let latest = self.tallies.first().map(|&(function, _)| function);
            let latest =
                latest.filter(|&function| manifest.functions[function].name.as_bytes() == name);
            latest.or_else(|| manifest.find(name))
        });
        let function = function.or_else(|| {
            self.release();
            self.library = self.libraries.find(name);
            self.library.as_ref()?.manifest().find(name)
        });
        let found = self.library.as_deref().zip(function);
        found.ok_or_else(|| Error::new("ERR Function not found"))
    }

    async fn prepare_within(
        &mut self,
        call: &mut Call,
        transaction: &mut Transaction,
        args: Args<'_>,
    ) -> Result<(), Error> {
        // Another call has come in between, as when `EXEC` is retried.
        if !self.holds_library_of(call) {
            let (library, function) = self.find(args.at(1))?;
            (call.library_id, call.function) = (library.id, function);
            call.read_only |= library.manifest().functions[function].read_only;
        }
        if !self.try_prepare() {
            self.prepare(call).await?;
            transaction.check()?;
        }
        Ok(())
    }

    /// Where there is no room or no memory for an instance, waits for one of the tenant's other
    /// calls to end. It never waits for another tenant.
    async fn get_instance(&mut self, budget: &mut Budget) -> Result<(), Failure> {
        let libraries = &*self.libraries;
        let pool = &self.library.as_ref().expect("a call was resolved").pool;
        self.instance = None;
        let mut offer = self.seat.take().map_or_else(|| libraries.seats.take(), Ok);
        loop {
            let seat = seated(offer).await;
            let is_alone = libraries.seats.taken() == 1;
            let instance = match pool.take() {
                Some(instance) => Ok(instance),
                None if libraries.functions.runtime.make_room() || is_alone => {
                    libraries.instantiate(pool, budget).await
                }
                None => Err(Failure::OutOfMemory),
            };
            offer = match instance {
                Err(Failure::OutOfMemory) if libraries.shed() => Ok(seat),
                Err(Failure::OutOfMemory) if !is_alone => libraries.seats.step_aside(seat),
                instance => {
                    (self.instance, self.seat) = (Some(instance?), Some(seat));
                    return Ok(());
                }
            };
            budget.check()?;
        }
    }

    #[inline]
    fn account_for(
        &mut self,
        call: &mut Call,
        before_ns: u64,
        outcome: Result<(), Failure>,
    ) -> Result<(), Error> {
        let usage = tally(&mut self.tallies, call.function);
        usage.calls += u64::from(!std::mem::replace(&mut call.is_counted, true));
        usage.cpu_ns += call.spent_ns() - before_ns;
        if outcome.is_ok() && std::mem::take(&mut call.has_failed) {
            // The server made room, and tried again.
            usage.errors = usage.errors.saturating_sub(1);
        }
        outcome.map_err(|failure| self.fail(call, failure))
    }

    #[cold]
    fn fail(&mut self, call: &mut Call, failure: Failure) -> Error {
        self.instance.take_if(|instance| !instance.is_sound());
        // Idle instances are only a cache, so they go before a call is refused for lack of memory.
        let may_fit_now = failure == Failure::OutOfMemory
            && !std::mem::replace(&mut call.has_shed, true)
            && self.libraries.shed();
        if failure == Failure::Conflict || may_fit_now {
            return error(Failure::Conflict);
        }
        if !std::mem::replace(&mut call.has_failed, true) {
            let usage = tally(&mut self.tallies, call.function);
            usage.errors += 1;
            usage.kills += u64::from(failure.is_kill());
        }
        error(failure)
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        self.release();
    }
}

/// Makes `request`, which has succeeded, the next of `series` if that is a valid call, and returns its seed.
#[inline(always)]
fn turn<'r, 'a: 'r>(
    request: &mut hither_runtime::Call<'r, StoreData>,
    series: &mut dyn Series<'a>,
    keyspace: usize,
    seeds: &mut fastrand::Rng,
) -> Option<u64> {
    let next = series
        .peek()
        .and_then(|args| Some((args, key_count(args).ok()?)));
    request.transaction.select(keyspace);
    let (args, key_count) = next.filter(|_| series.turn(request.transaction, request.reply))?;
    request.transaction.unlock();
    (request.inputs, request.key_count) = (args.skip(HEADER_WORDS), key_count);
    request.seed = seeds.u64(..);
    Some(request.seed)
}

#[inline(always)]
fn key_count(args: Args<'_>) -> Result<usize, &'static str> {
    match parse_integer(args.at(2)) {
        None => Err("ERR Bad number of keys provided"),
        Some(..0) => Err("ERR Number of keys can't be negative"),
        Some(count) if count as usize > args.len() - HEADER_WORDS => {
            Err("ERR Number of keys can't be greater than number of args")
        }
        Some(count) => Ok(count as usize),
    }
}

/// The tally of `function`, which moves to the front.
#[inline]
pub(super) fn tally(
    tallies: &mut Vec<(usize, FunctionUsage)>,
    function: usize,
) -> &mut FunctionUsage {
    let position = tallies.iter().position(|&(other, _)| other == function);
    let position = position.unwrap_or_else(|| {
        tallies.push((function, FunctionUsage::default()));
        tallies.len() - 1
    });
    if position > 0 {
        tallies.swap(0, position);
    }
    &mut tallies[0].1
}
