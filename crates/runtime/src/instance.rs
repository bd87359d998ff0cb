//! One instance of a library, which runs one call at a time.
//!
//! An instance whose guest did not return normally is spoiled, and never runs again. That covers a
//! trap, a kill, and a call whose future was dropped or forgotten midway.

use std::{
    pin::pin,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use wasmtime::{InstancePre, Store, TypedFunc};

use crate::{
    Background, Budget, Call, Charge, Code, Data, Failure, Log, Manifest, Sequel, abi,
    background::Bulky,
    host::{self, CallPointer, SequelPointer, State, Voice},
    meter::Meter,
    pool::Ticket,
};

type Entry = TypedFunc<(u32, u32), ()>;

/// An instance. Dropping it is quick: its memory is unmapped in the background.
pub struct Instance<D: Data>(Box<Parts<D>>);

struct Parts<D: Data> {
    store: Bulky<Store<State<D>>>,
    meter: Arc<Meter>,
    /// By position in the manifest, each looked up on first use.
    entries: Vec<Option<Entry>>,
    is_sound: bool,
    exports: wasmtime::Instance,
    code: Arc<Code<D>>,
    _ticket: Ticket,
}

impl<D: Data> Instance<D> {
    /// Lays out memory, data and table. No code of the guest's runs yet.
    pub(crate) fn new(
        module: &InstancePre<State<D>>,
        code: Arc<Code<D>>,
        charge: Box<dyn Charge>,
        ticket: Ticket,
        reaper: &Background,
    ) -> Result<Self, Failure> {
        let meter = Arc::new(Meter::new());
        let state = State::new(charge, meter.clone(), reaper.clone());
        let mut store = Store::new(module.module().engine(), state);
        store.limiter(State::limiter);
        // Fuel only paces the guest. This much lasts for decades.
        store.set_fuel(u64::MAX).map_err(Failure::caught)?;
        let exports = finish(module.instantiate_async(&mut store)).map_err(Failure::caught)?;
        let memory = exports.get_memory(&mut store, abi::MEMORY);
        let base = memory
            .ok_or(Failure::Misuse("has no memory"))?
            .data_ptr(&store);
        // SAFETY: This is the store's only memory, which its limiter follows, and it never moves.
        unsafe { store.data_mut().set_memory(base) };
        Ok(Self(Box::new(Parts {
            store: reaper.adopt(store),
            meter,
            entries: vec![None; code.manifest.functions.len()],
            is_sound: false,
            exports,
            code,
            _ticket: ticket,
        })))
    }

    /// Runs the start function and the initialiser, metered like a call but with no data in reach.
    /// For JavaScript it also runs the top level, and returns the manifest that this reveals.
    pub(crate) async fn initialize(
        &mut self,
        budget: &mut Budget,
    ) -> Result<Option<Manifest>, Failure> {
        let parts = &mut *self.0;
        let (store, exports, code) = (&mut *parts.store, parts.exports, &*parts.code);
        let guest = pin!(async {
            host::adapt_to_memory(&mut *store).await?;
            for name in [abi::START, abi::INITIALIZE] {
                if let Some(function) = exports.get_func(&mut *store, name) {
                    let function = function.typed::<(), ()>(&*store)?;
                    function.call_async(&mut *store, ()).await?;
                }
            }
            match code.is_script() {
                true => host::start_script(store, exports, code).await.map(Some),
                false => Ok(None),
            }
        });
        let manifest = parts.meter.drive(guest, budget, || Ok(())).await?;
        parts.is_sound = true;
        Ok(manifest)
    }

    /// Sends the lines that it writes from now on to `log`.
    pub(crate) fn log_to(&mut self, log: Option<Arc<dyn Log>>) {
        let code = self.0.code.clone();
        self.0.store.data_mut().voice = log.map(|log| Voice { log, code });
    }

    /// Whether it can run another call.
    #[inline]
    pub fn is_sound(&self) -> bool {
        self.0.is_sound
    }

    /// The memory that it is charged for.
    #[inline]
    pub fn held_bytes(&self) -> usize {
        self.0.store.data().held_bytes()
    }

    /// Runs one attempt. After a failure, discard the transaction's writes and take back the reply.
    ///
    /// # Panics
    /// If the instance is not sound, or the manifest has no such function.
    #[inline]
    pub fn call(
        &mut self,
        call: &mut Call<'_, D>,
        budget: &mut Budget,
    ) -> impl Future<Output = Result<(), Failure>> {
        self.call_on(call, None, budget)
    }

    /// The same, and then the calls that `sequel` makes of it, for at most a slice of time. The result is
    /// that of the last, which `budget` also charges with the others' time.
    #[inline]
    pub async fn call_on<'a>(
        &mut self,
        call: &mut Call<'a, D>,
        sequel: Option<&mut Sequel<'_, 'a, D>>,
        budget: &mut Budget,
    ) -> Result<(), Failure> {
        let parts = &mut *self.0;
        assert!(parts.is_sound, "a spoiled instance must be dropped");
        budget.check()?;
        let entry = match &mut parts.entries[call.function] {
            Some(entry) => entry,
            unknown => {
                let name = &parts.code.entry_name(call.function);
                unknown.insert(find_entry(parts.exports, &mut parts.store, name)?)
            }
        };
        let counts = call.counts();

        parts.is_sound = false;
        let pointer = CallPointer::new(call);
        // SAFETY: `call` and `sequel` outlive `guest` and are reached only through the pointers until then. If
        // `end_call` is not reached, the instance stays spoiled and no host call follows.
        unsafe {
            parts
                .store
                .data_mut()
                .begin_call(pointer, sequel.map(SequelPointer::new))
        };
        let outcome = {
            let guest = pin!(entry.call_async(&mut *parts.store, counts));
            // SAFETY: The meter runs this only while the guest is suspended outside the transaction.
            let check = move || unsafe { pointer.check() };
            parts.meter.drive(guest, budget, check).await
        };
        outcome.map_err(|failure| parts.store.data_mut().abandon_call(failure))?;
        parts.is_sound = true;
        parts.store.data_mut().end_call(call.reply)
    }
}

impl<D: Data> Drop for Instance<D> {
    fn drop(&mut self) {
        // At once, so that the next call is not refused for memory that is on its way out.
        self.0.store.data_mut().refund();
        self.0.store.data_mut().voice = None;
    }
}

#[cold]
fn find_entry<D: Data>(
    exports: wasmtime::Instance,
    store: &mut Store<State<D>>,
    name: &str,
) -> Result<Entry, Failure> {
    exports.get_typed_func(store, name).map_err(Failure::caught)
}

/// Runs a future that has nothing to wait for.
fn finish<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            return output;
        }
    }
}
