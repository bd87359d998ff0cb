//! Libraries and calls: `FUNCTION`, `FCALL` and `FCALL_RO`.
//!
//! The server has one [`Functions`], each tenant one [`Libraries`], and each connection one
//! [`Caller`]. A call is [`Caller::resolve`], then [`Caller::attempt`] inside a transaction for as
//! long as that is retried. A batch of requests ends with [`Caller::release`].
//!
//! A tenant's calls and loads wait only for that tenant's own, and everything that they hold is
//! charged to its account.

mod caller;
mod commands;
mod compile_queue;
mod libraries;
mod log;
mod placed;
mod seats;
mod usage;

use std::{io, sync::Arc};

use hither_calls::data::{self, StoreData};
use hither_limits::functions::COMPILERS;
use hither_runtime::{Compiler, Runtime};

use self::compile_queue::CompileQueue;
pub use self::{
    caller::{Call, Caller, Series},
    libraries::Libraries,
    placed::Verdict,
    usage::FunctionUsage,
};

/// What all tenants' functions share: the sandbox, and the threads that wait for compilers.
pub struct Functions {
    runtime: Arc<Runtime<StoreData>>,
    /// The module of the JavaScript engine and its SHA-256, for clients that finish calls.
    engine: (&'static [u8], [u8; 32]),
    queue: CompileQueue,
    /// JavaScript only waits for the engine, once, and must not keep modules from compiling meanwhile.
    script_queue: CompileQueue,
}

impl Functions {
    /// The `hither` binary passes [`Compiler::this_program`].
    pub fn new(compiler: Compiler, engine: &'static [u8]) -> io::Result<Arc<Self>> {
        let mut engine_hash = [0; 32];
        engine_hash.copy_from_slice(ring::digest::digest(&ring::digest::SHA256, engine).as_ref());
        let runtime = Runtime::new(compiler)?;
        Ok(Arc::new(Self {
            runtime,
            engine: (engine, engine_hash),
            queue: CompileQueue::start(COMPILERS)?,
            script_queue: CompileQueue::start(1)?,
        }))
    }

    /// How many instances exist, busy or idle.
    pub fn instances(&self) -> usize {
        self.runtime.instances()
    }
}
