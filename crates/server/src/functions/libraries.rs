//! One tenant's libraries. A change is atomic, and a call that has started keeps its library.

mod stored;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use hither_commands::Error;
use hither_limits::functions::{LIBRARIES, NAME_BYTES, QUEUED_LOADS};
use hither_runtime::{Budget, Code, Failure, Instance, Log, Manifest, Pool, handoff, script_name};
use hither_store::{Account, Charge};
use parking_lot::Mutex;

use super::{
    FunctionUsage, Functions,
    data::{InstanceCharge, StoreData},
    log::FunctionLog,
    seats::{Seats, seated},
};
use crate::placement::{Costs, Profile};

fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

/// One tenant's libraries, and what its functions have used.
pub struct Libraries {
    id: u64,
    pub(super) functions: Arc<Functions>,
    pub(super) account: Arc<Account>,
    pub(super) seats: Arc<Seats>,
    pub(super) total: Mutex<FunctionUsage>,
    pub(super) log: Arc<FunctionLog>,
    pub(crate) costs: Costs,
    catalog: Mutex<Catalog>,
    stored: stored::Stored,
    compile_ns: AtomicU64,
}

#[derive(Default)]
struct Catalog {
    by_name: BTreeMap<String, Arc<Library>>,
    /// By the name of each function, in lower case.
    by_function: HashMap<Vec<u8>, Arc<Library>>,
    /// Those that came from the disk and have not been compiled.
    dormant: BTreeMap<String, hither_journal::Library>,
}

/// One version of one library.
pub(super) struct Library {
    pub id: u64,
    pub pool: Arc<Pool<StoreData>>,
    /// For each function. A replacement shares those of the functions that it keeps.
    pub usage: Vec<Arc<Mutex<FunctionUsage>>>,
    /// For each function.
    pub profiles: Vec<Arc<Profile>>,
    is_retired: AtomicBool,
    _charge: Charge,
}

impl Library {
    #[inline]
    pub fn manifest(&self) -> &Manifest {
        self.pool.code().manifest()
    }

    /// Whether it has been replaced or deleted.
    #[inline]
    pub fn is_retired(&self) -> bool {
        self.is_retired.load(Relaxed)
    }
}

fn lowered_names(manifest: &Manifest) -> impl Iterator<Item = Vec<u8>> {
    manifest
        .functions
        .iter()
        .map(|function| function.name.as_bytes().to_ascii_lowercase())
}

impl Catalog {
    fn remove(&mut self, name: &str) -> Option<Arc<Library>> {
        let library = self.by_name.remove(name)?;
        for function in lowered_names(library.manifest()) {
            self.by_function.remove(&function);
        }
        library.is_retired.store(true, Relaxed);
        Some(library)
    }

    fn admits(&self, manifest: &Manifest, replace: bool) -> Result<(), Error> {
        let name = &manifest.library;
        match self.by_name.contains_key(name) {
            true if !replace => {
                return Err(Error::new(format!("ERR Library '{name}' already exists")));
            }
            false if self.by_name.len() == LIBRARIES => {
                return Err(Error::new(format!(
                    "ERR A tenant can have at most {LIBRARIES} libraries"
                )));
            }
            _ => {}
        }
        for (function, lowered) in manifest.functions.iter().zip(lowered_names(manifest)) {
            if self
                .by_function
                .get(&lowered)
                .is_some_and(|owner| owner.manifest().library != *name)
            {
                return Err(Error::new(format!(
                    "ERR Function {} already exists",
                    function.name
                )));
            }
        }
        Ok(())
    }
}

impl Libraries {
    /// No libraries yet. Code and instances will be charged to `account`.
    pub fn new(functions: Arc<Functions>, account: Arc<Account>) -> Arc<Self> {
        Arc::new(Self {
            id: next_id(),
            functions,
            log: Arc::new(FunctionLog::new(account.clone())),
            account,
            seats: Arc::default(),
            total: Mutex::default(),
            costs: Costs::default(),
            catalog: Mutex::default(),
            stored: Default::default(),
            compile_ns: AtomicU64::new(0),
        })
    }

    /// The use of all functions so far, deleted ones included. A batch counts once it has ended.
    pub fn total_usage(&self) -> FunctionUsage {
        *self.total.lock()
    }

    /// The name and the use of each function that is loaded, library by library.
    pub fn usage(&self) -> impl Iterator<Item = (String, FunctionUsage)> + Send + use<> {
        self.list().into_iter().flat_map(|library| {
            (0..library.usage.len()).map(move |index| {
                let name = library.manifest().functions[index].name.clone();
                (name, *library.usage[index].lock())
            })
        })
    }

    /// Calls `visit` with the library, the name and the use of each function, and allocates little.
    pub fn visit_usage(&self, mut visit: impl FnMut(&str, &str, &FunctionUsage)) {
        for library in self.list() {
            let manifest = library.manifest();
            for (function, usage) in manifest.functions.iter().zip(&library.usage) {
                let usage = *usage.lock();
                visit(&manifest.library, &function.name, &usage);
            }
        }
    }

    /// How many libraries are loaded, and how many functions they have.
    pub fn counts(&self) -> (usize, usize) {
        let catalog = self.catalog.lock();
        (catalog.by_name.len(), catalog.by_function.len())
    }

    /// The CPU time that compiling has taken since the last call of this. No worker spent it, and
    /// it counts even for a load that failed or whose connection has gone.
    pub fn take_compile_time(&self) -> Duration {
        Duration::from_nanos(self.compile_ns.swap(0, Relaxed))
    }

    /// Drops the idle instances, for when memory is short. Returns whether there were any.
    pub fn shed(&self) -> bool {
        self.list()
            .iter()
            .filter(|library| library.pool.clear())
            .count()
            > 0
    }

    /// Removes every library, and what they have logged.
    pub fn flush(&self) {
        self.replace_all(BTreeMap::new());
    }

    fn replace_all(&self, dormant: BTreeMap<String, hither_journal::Library>) {
        self.log.clear();
        let mut catalog = self.catalog.lock();
        let Catalog {
            by_name,
            by_function,
            ..
        } = std::mem::take(&mut *catalog);
        catalog.dormant = dormant;
        self.note_change();
        by_name
            .values()
            .for_each(|library| library.is_retired.store(true, Relaxed));
        drop(catalog);
        match by_function.len() {
            // Dropped here, the memory is off the account by the time that the reply is sent.
            ..=1024 => drop((by_name, by_function)),
            _ => self
                .functions
                .runtime
                .reaper()
                .discard((by_name, by_function)),
        }
    }

    pub(super) fn delete(&self, name: &str) -> bool {
        let mut catalog = self.catalog.lock();
        let removed = (catalog.remove(name), catalog.dormant.remove(name));
        let is_found = removed.0.is_some() || removed.1.is_some();
        if is_found {
            self.note_change();
        }
        drop(catalog);
        is_found
    }

    /// The libraries in the order of their names.
    pub(super) fn list(&self) -> Vec<Arc<Library>> {
        self.catalog.lock().by_name.values().cloned().collect()
    }

    /// The library that has a function of this name.
    pub(super) fn find(&self, function: &[u8]) -> Option<Arc<Library>> {
        let mut lowered = [0; NAME_BYTES];
        let lowered = lowered.get_mut(..function.len())?;
        lowered.copy_from_slice(function);
        lowered.make_ascii_lowercase();
        self.catalog.lock().by_function.get(&*lowered).cloned()
    }

    pub(super) async fn instantiate(
        &self,
        pool: &Pool<StoreData>,
        budget: &mut Budget,
    ) -> Result<Instance<StoreData>, Failure> {
        self.functions
            .runtime
            .instantiate(pool, self.instance_charge(), budget)
            .await
    }

    /// Compiles a module, whose memory `charge` pays for, and makes it a library. Returns its name.
    pub(super) async fn load(
        self: &Arc<Self>,
        module: Vec<u8>,
        charge: Charge,
        replace: bool,
        cpu_limit: Duration,
    ) -> Result<String, Error> {
        let (code, mut charge) = self.compile(module, charge).await?;
        self.catalog.lock().admits(code.manifest(), replace)?;
        let out_of_memory = |_| hither_store::Error::OutOfMemory;
        charge.resize(code.held_bytes()).map_err(out_of_memory)?;

        // A library that cannot start is refused now, while the version before it still serves.
        let _seat = seated(self.seats.take()).await;
        let runtime = &self.functions.runtime;
        runtime.make_room();
        let budget = &mut Budget::new(cpu_limit);
        let mut started = runtime
            .try_out(&code, self.instance_charge(), self.log(), budget)
            .await;
        if matches!(started, Err(Failure::OutOfMemory)) && self.shed() {
            *budget = Budget::new(cpu_limit);
            started = runtime
                .try_out(&code, self.instance_charge(), self.log(), budget)
                .await;
        }
        let pool = Pool::with_log(started.map_err(super::data::error)?, self.log());
        self.install(pool, charge, replace)
    }

    fn log(&self) -> Option<Arc<dyn Log>> {
        Some(self.log.clone())
    }

    fn instance_charge(&self) -> Box<InstanceCharge> {
        Box::new(InstanceCharge(Charge::new(self.account.clone())))
    }

    async fn compile(
        self: &Arc<Self>,
        module: Vec<u8>,
        charge: Charge,
    ) -> Result<(Arc<Code<StoreData>>, Charge), Error> {
        let (libraries, (promise, compiled)) = (self.clone(), handoff());
        let queue = match script_name(&module) {
            Ok(Some(_)) => &self.functions.script_queue,
            _ => &self.functions.queue,
        };
        let job = move || {
            if promise.is_wanted() {
                let mut cpu_time = Duration::ZERO;
                let code = libraries.functions.runtime.load(module, &mut cpu_time);
                libraries
                    .compile_ns
                    .fetch_add(cpu_time.as_nanos() as u64, Relaxed);
                promise.keep((code, charge));
            }
        };
        if !queue.submit(self.id, job) {
            let text = format!(
                "BUSY {QUEUED_LOADS} of this tenant's libraries are waiting to be compiled"
            );
            return Err(Error::new(text));
        }
        match compiled.await {
            Some((Ok(code), charge)) => Ok((code, charge)),
            Some((Err(refusal), _)) => Err(Error::new(format!("ERR {refusal}"))),
            None => Err(Error::new("ERR The compiler has stopped")),
        }
    }

    fn install(
        &self,
        pool: Arc<Pool<StoreData>>,
        charge: Charge,
        replace: bool,
    ) -> Result<String, Error> {
        let manifest = pool.code().manifest();
        let mut catalog = self.catalog.lock();
        // Again, since another load may have finished meanwhile.
        catalog.admits(manifest, replace)?;
        let earlier = catalog.remove(&manifest.library);
        let usage = manifest.functions.iter().map(|function| {
            let kept = earlier.as_ref().and_then(|earlier| {
                let index = earlier.manifest().find(function.name.as_bytes())?;
                Some(earlier.usage[index].clone())
            });
            kept.unwrap_or_default()
        });
        let library = Arc::new(Library {
            id: next_id(),
            pool: pool.clone(),
            usage: usage.collect(),
            profiles: manifest.functions.iter().map(|_| Arc::default()).collect(),
            is_retired: AtomicBool::new(false),
            _charge: charge,
        });
        let functions = lowered_names(manifest).map(|name| (name, library.clone()));
        catalog.by_function.extend(functions);
        catalog.by_name.insert(manifest.library.clone(), library);
        catalog.dormant.remove(&manifest.library);
        self.note_change();
        drop(catalog);
        Ok(manifest.library.clone())
    }
}
