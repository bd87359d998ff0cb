//! What all libraries of a process share: the engine, compiled code, and the room for instances.

use std::{
    collections::{HashMap, VecDeque},
    io,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use hither_limits::functions::{INSTANCES, MAPPED_MODULES};
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};
use wasmtime::{InstancePre, Linker, Module};

use crate::{
    Background, Budget, Charge, Code, Compiler, Data, Failure, Instance, LoadError, Log, Manifest,
    Pool,
    background::Bulky,
    check_format,
    clock::Rate,
    compile::{Compiled, script_manifest},
    config::{self, Image},
    handoff,
    host::{self, State},
    pool::Census,
};

/// The sandbox of one process.
pub struct Runtime<D: Data> {
    /// For each kind of [`Image`], which is a setting of a whole Wasmtime engine.
    linkers: [Linker<State<D>>; 2],
    compiler: Compiler,
    codes: Mutex<HashMap<[u8; 32], Weak<Code<D>>>>,
    /// The JavaScript engine, once someone has needed it.
    engine: Mutex<Option<Arc<Code<D>>>>,
    /// The code that is mapped, oldest first.
    mapped: Mutex<VecDeque<Weak<Code<D>>>>,
    pub(crate) census: Census<D>,
    builder: Background,
    reaper: Background,
}

impl<D: Data> Runtime<D> {
    /// Starts a runtime and its two background threads.
    pub fn new(compiler: Compiler) -> io::Result<Arc<Self>> {
        Self::with_room(compiler, INSTANCES)
    }

    pub(crate) fn with_room(compiler: Compiler, instances: usize) -> io::Result<Arc<Self>> {
        let linker = |image| {
            let linker = config::engine(image).and_then(|engine| host::linker(&engine));
            linker.map_err(|error| io::Error::other(format!("{error:#}")))
        };
        // Measured now, so that no call waits for it.
        Rate::get();
        Ok(Arc::new(Self {
            linkers: [linker(Image::Copied)?, linker(Image::Shared)?],
            compiler,
            codes: Mutex::default(),
            engine: Mutex::default(),
            mapped: Mutex::default(),
            census: Census::new(instances),
            builder: Background::start("instance-builder")?,
            reaper: Background::start("instance-reaper")?,
        }))
    }

    /// The code for a module, compiled now unless someone has it loaded. Adds the CPU time that
    /// this took to `cpu_time`, even if it fails. It blocks, so call it on a thread of its own.
    ///
    /// JavaScript has no functions until it has been through [`Self::try_out`].
    pub fn load(
        &self,
        source: Vec<u8>,
        cpu_time: &mut Duration,
    ) -> Result<Arc<Code<D>>, LoadError> {
        let started = Instant::now();
        let mut hash = [0; 32];
        hash.copy_from_slice(digest(&SHA256, &source).as_ref());
        *cpu_time += started.elapsed();
        check_format(&source)?;
        if let Some(manifest) = script_manifest(&source)? {
            let (source, engine) = (Arc::new(self.reaper.adopt(source)), self.engine()?);
            return Ok(self.script(hash, manifest, source, engine));
        }
        if let Some(code) = self.codes.lock().get(&hash).and_then(Weak::upgrade) {
            return Ok(code);
        }
        let compiled = self.compiler.compile(&source, cpu_time)?;
        let code = self.module(hash, source, compiled, Image::Copied)?;

        let mut codes = self.codes.lock();
        if let Some(earlier) = codes.get(&hash).and_then(Weak::upgrade) {
            return Ok(earlier);
        }
        // Sweeping only when the table would grow keeps the cost per load constant.
        if codes.len() == codes.capacity() {
            codes.retain(|_, code| code.strong_count() > 0);
        }
        codes.insert(hash, Arc::downgrade(&code));
        Ok(code)
    }

    fn module(
        &self,
        hash: [u8; 32],
        source: Vec<u8>,
        compiled: Compiled,
        image: Image,
    ) -> Result<Arc<Code<D>>, LoadError> {
        let code = Arc::new(Code {
            hash,
            manifest: compiled.manifest,
            source: Arc::new(self.reaper.adopt(source)),
            engine: None,
            artifact: self.reaper.adopt(compiled.artifact),
            image,
            mapped: Mutex::default(),
        });
        let mapped = self.map(&code);
        mapped.map_err(|error| format!("The compiled module could not be mapped: {error:#}"))?;
        Ok(code)
    }

    fn script(
        &self,
        hash: [u8; 32],
        manifest: Manifest,
        source: Arc<Bulky<Vec<u8>>>,
        engine: Arc<Code<D>>,
    ) -> Arc<Code<D>> {
        Arc::new(Code {
            hash,
            manifest,
            source,
            image: engine.image,
            engine: Some(engine),
            artifact: self.reaper.adopt(Vec::new()),
            mapped: Mutex::default(),
        })
    }

    /// Compiles the engine the first time, at no tenant's expense. Others who need it wait here.
    fn engine(&self) -> Result<Arc<Code<D>>, LoadError> {
        let mut engine = self.engine.lock();
        if let Some(engine) = &*engine {
            return Ok(engine.clone());
        }
        let compiled = self.compiler.compile_engine()?;
        let code = self.module([0; 32], Vec::new(), compiled, Image::Shared)?;
        Ok(engine.insert(code).clone())
    }

    /// Compiles `module` as the JavaScript engine, for a process that has none of its own. It blocks.
    pub fn load_engine(&self, module: Vec<u8>) -> Result<(), LoadError> {
        let code = self.load(module, &mut Duration::default())?;
        if code.is_script() {
            return Err("The JavaScript engine must be a WebAssembly module".into());
        }
        *self.engine.lock() = Some(code);
        Ok(())
    }

    /// Drops idle instances, least recently used first, until there is room for one more. Returns
    /// false if too many are busy for that.
    pub fn make_room(&self) -> bool {
        self.census.make_room()
    }

    /// How many instances exist, busy or idle.
    pub fn instances(&self) -> usize {
        self.census.count()
    }

    /// A thread on which to drop what is slow to drop.
    pub fn reaper(&self) -> &Background {
        &self.reaper
    }

    /// A new instance for `pool`, initialised at the expense of `budget`, whose memory is held in
    /// `charge`. It is made even if there is no room, so ask [`Self::make_room`] first.
    pub async fn instantiate(
        self: &Arc<Self>,
        pool: &Pool<D>,
        charge: Box<dyn Charge>,
        budget: &mut Budget,
    ) -> Result<Instance<D>, Failure> {
        // What the initialiser logs was heard once, when the library was tried out.
        let (mut instance, _) = self.start(pool.code(), charge, None, budget).await?;
        instance.log_to(pool.log.clone());
        Ok(instance)
    }

    /// Starts an instance as [`Self::instantiate`] does, only to see that it can. Returns the code
    /// with its whole manifest, which for JavaScript is known only now.
    pub async fn try_out(
        self: &Arc<Self>,
        code: &Arc<Code<D>>,
        charge: Box<dyn Charge>,
        log: Option<Arc<dyn Log>>,
        budget: &mut Budget,
    ) -> Result<Arc<Code<D>>, Failure> {
        let (_, manifest) = self.start(code, charge, log, budget).await?;
        Ok(match manifest.zip(code.engine.clone()) {
            Some((manifest, engine)) => {
                self.script(code.hash, manifest, code.source.clone(), engine)
            }
            None => code.clone(),
        })
    }

    async fn start(
        self: &Arc<Self>,
        code: &Arc<Code<D>>,
        charge: Box<dyn Charge>,
        log: Option<Arc<dyn Log>>,
        budget: &mut Budget,
    ) -> Result<(Instance<D>, Option<Manifest>), Failure> {
        let is_quick = code.is_quick_to_instantiate();
        let (runtime, code) = (self.clone(), code.clone());
        let ticket = self.census.ticket();
        let build = move || {
            let started = Instant::now();
            let module = runtime.map(&code).map_err(Failure::caught);
            let instance = module
                .and_then(|module| Instance::new(&module, code, charge, ticket, &runtime.reaper));
            (instance, started.elapsed())
        };
        let (instance, elapsed) = if is_quick {
            build()
        } else {
            let (promise, built) = handoff();
            self.builder.run(move || {
                if promise.is_wanted() {
                    promise.keep(build());
                }
            });
            let lost = || Failure::Error("ERR the function's instance could not be made".into());
            built.await.ok_or_else(lost)?
        };
        budget.spend(elapsed.as_nanos() as u64);
        let mut instance = instance?;
        instance.log_to(log);
        let manifest = instance.initialize(budget).await?;
        Ok((instance, manifest))
    }

    /// Maps `code` unless it is mapped, and forgets the oldest mapping if there are too many.
    fn map(&self, code: &Arc<Code<D>>) -> wasmtime::Result<InstancePre<State<D>>> {
        let code = code.engine.as_ref().unwrap_or(code);
        if let Some(module) = code.mapped.lock().as_deref() {
            return Ok(module.clone());
        }
        let linker = &self.linkers[code.image as usize];
        // SAFETY: An artifact comes only from this program's own compiler, never from a tenant.
        let module = unsafe { Module::deserialize(linker.engine(), &*code.artifact) }?;
        let module = linker.instantiate_pre(&module)?;
        *code.mapped.lock() = Some(self.reaper.adopt(module.clone()));

        let mut mapped = self.mapped.lock();
        mapped.push_back(Arc::downgrade(code));
        if mapped.len() > MAPPED_MODULES
            && let Some(oldest) = mapped.pop_front().and_then(|code| code.upgrade())
        {
            *oldest.mapped.lock() = None;
        }
        Ok(module)
    }
}
