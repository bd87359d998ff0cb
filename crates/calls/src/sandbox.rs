//! The sandbox of a client's process, for libraries that it has fetched from a server.
//!
//! The server has compiled each of them within its limits, so they are compiled here without a child
//! process. Their calls get the same engine, the same meter and the same bounds as on the server.

use std::{io, process, sync::Arc, time::Duration};

use hither_limits::placement::CLIENT_IDLE_BYTES;
use hither_resp::Value;
use hither_runtime::{Budget, Charge, Compiler, Data, Failure, Instance, Manifest, Pool, Runtime};
use hither_store::block_on;
use parking_lot::Mutex;

/// A reply to `PLACEMENT LIBRARY`.
pub struct Source {
    bytes: Vec<u8>,
    /// For JavaScript, the hash of the engine that the server runs it on.
    pub engine_hash: Option<Vec<u8>>,
}

impl Source {
    /// Nothing if the server has no such library.
    pub fn from_reply(reply: Value) -> Option<Self> {
        let Value::Array(parts) = reply else {
            return None;
        };
        let [Value::Bulk(bytes), engine_hash] = <[Value; 2]>::try_from(parts).ok()? else {
            return None;
        };
        let engine_hash = engine_hash.as_bytes().map(<[u8]>::to_vec);
        Some(Self { bytes, engine_hash })
    }
}

/// One value for each process. A child of `fork` makes its own, having none of its parent's threads.
pub struct PerProcess<T>(Mutex<Option<(u32, Arc<T>)>>);

impl<T> PerProcess<T> {
    /// No value yet.
    pub const fn empty() -> Self {
        Self(Mutex::new(None))
    }

    /// This process's value, which `make` makes the first time.
    pub fn get(&self, make: impl FnOnce() -> io::Result<T>) -> io::Result<Arc<T>> {
        // A child may have inherited the lock closed. It then does without sharing.
        let Some(mut slot) = self.0.try_lock_for(Duration::from_millis(100)) else {
            return make().map(Arc::new);
        };
        match &*slot {
            Some((owner, value)) if *owner == process::id() => Ok(value.clone()),
            _ => {
                let value = Arc::new(make()?);
                // The parent's value may wait, when dropped, for threads that are not here.
                std::mem::forget(slot.replace((process::id(), value.clone())));
                Ok(value)
            }
        }
    }
}

/// Compiled code, shared by all of a process's clients.
pub struct Sandbox<D: Data> {
    runtime: Arc<Runtime<D>>,
    /// The hash of the runtime's JavaScript engine. It is locked while a script is bound to it.
    engine_hash: Mutex<Vec<u8>>,
}

/// A client's memory is its own affair, beyond the limit that the sandbox puts on each instance.
struct Free;

impl Charge for Free {
    fn resize(&mut self, _: usize) -> Result<(), Failure> {
        Ok(())
    }
}

impl<D: Data> Sandbox<D> {
    /// Starts the runtime.
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            runtime: Runtime::new(Compiler::InProcess)?,
            engine_hash: Mutex::default(),
        })
    }

    /// The hash of the engine that must be fetched before `source` can be compiled, if any.
    pub fn missing_engine<'a>(&self, source: &'a Source) -> Option<&'a [u8]> {
        let loaded = self.engine_hash.try_lock();
        let is_missing = |hash: &&[u8]| loaded.is_none_or(|loaded| *loaded != *hash);
        source.engine_hash.as_deref().filter(is_missing)
    }

    /// Compiles the library with this hash, and starts it once. It blocks, for JavaScript perhaps for
    /// seconds. The error says why this process cannot run the library.
    pub fn compile(
        &self,
        hash: &[u8],
        source: Source,
        engine: Option<Source>,
        cpu_limit: Duration,
    ) -> Result<Library<D>, String> {
        let mut loaded = None;
        if let Some(wanted) = source.engine_hash {
            let loaded = loaded.insert(self.engine_hash.lock());
            if **loaded != wanted {
                let engine = engine.ok_or("the server sent no JavaScript engine")?;
                let compiled = self.runtime.load_engine(engine.bytes);
                compiled.map_err(|error| error.to_string())?;
                **loaded = wanted;
            }
        }
        let code = self.runtime.load(source.bytes, &mut Duration::default());
        drop(loaded);
        let code = code.map_err(|error| error.to_string())?;
        if code.hash() != hash {
            return Err("the server sent another library than the one asked for".into());
        }
        // The server has seen it start in time, and this machine may be slower or busier.
        let budget = &mut Budget::new(cpu_limit.saturating_mul(10));
        let code = block_on(self.runtime.try_out(&code, Box::new(Free), None, budget));
        Ok(Library {
            runtime: self.runtime.clone(),
            pool: Pool::new(code.map_err(|failure| failure.to_string())?),
            idle: Mutex::default(),
        })
    }
}

/// One tenant's library, ready to be called. Instances keep their globals, so tenants share none.
pub struct Library<D: Data> {
    runtime: Arc<Runtime<D>>,
    pool: Arc<Pool<D>>,
    /// Apart from the pool, which keeps fewer than a client has calls waiting for data.
    idle: Mutex<(Vec<Instance<D>>, usize)>,
}

impl<D: Data> Library<D> {
    /// Its name and functions.
    pub fn manifest(&self) -> &Manifest {
        self.pool.code().manifest()
    }

    /// An idle instance, or a new one at the expense of `budget`.
    pub async fn instance(&self, budget: &mut Budget) -> Result<Instance<D>, Failure> {
        if let Some(instance) = self.idle_instance() {
            return Ok(instance);
        }
        Box::pin(self.runtime.instantiate(&self.pool, Box::new(Free), budget)).await
    }

    fn idle_instance(&self) -> Option<Instance<D>> {
        let (instances, held_bytes) = &mut *self.idle.lock();
        instances.pop().inspect(|it| *held_bytes -= it.held_bytes())
    }

    /// Drops its idle instances.
    pub fn shed(&self) {
        *self.idle.lock() = Default::default();
    }

    /// Keeps an instance for another call, unless it is spoiled or not worth its memory.
    pub fn give_back(&self, instance: Instance<D>) {
        let (instances, held_bytes) = &mut *self.idle.lock();
        let fits = instances.is_empty() || *held_bytes + instance.held_bytes() <= CLIENT_IDLE_BYTES;
        if fits && instance.is_sound() {
            *held_bytes += instance.held_bytes();
            instances.push(instance);
        }
    }
}
