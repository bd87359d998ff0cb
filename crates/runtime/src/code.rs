//! A compiled module, shared by everyone who loads the same bytes.

use std::sync::Arc;

use hither_limits::KIB;
use parking_lot::Mutex;
use wasmtime::InstancePre;

use crate::{Data, Manifest, abi, background::Bulky, config::Image, host::State};

/// A compiled module, or a JavaScript library with the engine that runs it.
pub struct Code<D: Data> {
    pub(crate) hash: [u8; 32],
    pub(crate) manifest: Manifest,
    pub(crate) source: Arc<Bulky<Vec<u8>>>,
    /// For JavaScript, which has no artifact or mapping of its own.
    pub(crate) engine: Option<Arc<Self>>,
    /// The machine code as the compiler wrote it, from which the module is mapped when needed.
    pub(crate) artifact: Bulky<Vec<u8>>,
    /// What the artifact was compiled for.
    pub(crate) image: Image,
    pub(crate) mapped: Mutex<Option<Bulky<InstancePre<State<D>>>>>,
}

impl<D: Data> Code<D> {
    /// The SHA-256 of its source.
    pub fn hash(&self) -> &[u8; 32] {
        &self.hash
    }

    /// Its name and functions.
    #[inline]
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Whether it is JavaScript.
    pub fn is_script(&self) -> bool {
        self.engine.is_some()
    }

    /// The name of the export that runs the function at this position.
    pub(crate) fn entry_name(&self, function: usize) -> String {
        let prefix = abi::ENTRY_PREFIX;
        match self.is_script() {
            true => format!("{prefix}{function:02x}"),
            false => format!("{prefix}{}", self.manifest.functions[function].name),
        }
    }

    /// The library as it was loaded.
    pub fn source(&self) -> &[u8] {
        &self.source
    }

    /// The memory that it takes while mapped. Each user is charged all of it, so that no tenant's
    /// usage depends on what another has loaded.
    pub fn held_bytes(&self) -> usize {
        self.source.len() + 2 * self.artifact.len()
    }

    /// Whether making an instance takes only some tens of microseconds.
    pub(crate) fn is_quick_to_instantiate(&self) -> bool {
        self.source.len() <= 128 * KIB && self.mapped.lock().is_some()
    }
}
