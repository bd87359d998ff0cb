//! Finding a function's library at the server, and keeping it compiled.

use std::{collections::HashMap, sync::Arc, time::Duration};

use hither_calls::{
    data::StoreData,
    sandbox::{Library, PerProcess, Sandbox, Source},
};
use hither_limits::placement::CLIENT_LIBRARIES;
use hither_resp::Value;
use parking_lot::Mutex;

use super::Connections;
use crate::{Error, Options, Result};

/// How long the server's answer is used while the libraries stay the same, since the tenant's CPU
/// limit may change.
const FRESH_MS: u64 = 5000;

/// When a function was looked up: the arena's number for the tenant's libraries, and the time.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    pub deployment: u64,
    pub time_ms: u64,
}

impl Stamp {
    #[inline]
    pub fn holds_at(self, now: Self) -> bool {
        self.deployment == now.deployment && self.time_ms.abs_diff(now.time_ms) < FRESH_MS
    }
}

/// A function that can run in this process.
#[derive(Clone)]
pub(super) struct Function {
    pub library: Arc<Library<StoreData>>,
    pub position: usize,
    pub cpu_limit: Duration,
}

/// With no function if it runs on the server.
pub(super) type Found = (Stamp, Option<Function>);

/// Nothing if this process cannot run the library.
type Compiled = Option<Arc<Library<StoreData>>>;

/// One attachment's libraries.
#[derive(Default)]
pub(crate) struct Libraries {
    /// By name, in lower case.
    functions: Mutex<HashMap<String, Found>>,
    /// By hash, the latest last. It is locked while one is compiled, so that happens once.
    compiled: Mutex<Vec<(Vec<u8>, Compiled)>>,
}

impl Libraries {
    /// What is known of a function without asking the server.
    pub(super) fn known(&self, name: &str, now: Stamp) -> Option<Found> {
        let functions = self.functions.lock();
        let found = functions.get(&name.to_ascii_lowercase());
        found.filter(|(stamp, _)| stamp.holds_at(now)).cloned()
    }

    /// Asks the server, and compiles the library if it is new. `now` must be from before this.
    pub(super) fn find(
        &self,
        connections: &Connections,
        options: &Options,
        name: &str,
        now: Stamp,
    ) -> Result<Found> {
        let ask = |what: &[u8], word: &[u8]| connections.ask(options, &[b"PLACEMENT", what, word]);
        let reply = ask(b"FUNCTION", name.as_bytes())?;
        let function = match (&reply, reply.as_slice()) {
            (Value::Error(text), _) => return Err(Error::Command(text.clone())),
            (_, Some([Value::Bulk(hash), Value::Integer(limit_ms), ..])) => {
                let cpu_limit = Duration::from_millis(limit_ms.unsigned_abs());
                let fetch = |hash: &[u8]| ask(b"LIBRARY", hash).map(Source::from_reply);
                self.library(hash, cpu_limit, fetch)?.and_then(|library| {
                    let position = library.manifest().find(name.as_bytes())?;
                    Some(Function {
                        library,
                        position,
                        cpu_limit,
                    })
                })
            }
            _ => None,
        };
        let mut functions = self.functions.lock();
        functions.retain(|_, (stamp, _)| stamp.deployment == now.deployment);
        functions.insert(name.to_ascii_lowercase(), (now, function.clone()));
        Ok((now, function))
    }

    /// Nothing if the library has just been replaced, or if this process cannot compile it.
    fn library(
        &self,
        hash: &[u8],
        cpu_limit: Duration,
        fetch: impl Fn(&[u8]) -> Result<Option<Source>>,
    ) -> Result<Compiled> {
        static SANDBOX: PerProcess<Sandbox<StoreData>> = PerProcess::empty();
        let mut compiled = self.compiled.lock();
        if let Some((_, library)) = compiled.iter().find(|(known, _)| known == hash) {
            return Ok(library.clone());
        }
        let (Ok(sandbox), Some(source)) = (SANDBOX.get(Sandbox::new), fetch(hash)?) else {
            return Ok(None);
        };
        let engine = sandbox.missing_engine(&source).map(fetch).transpose()?;
        let library = sandbox.compile(hash, source, engine.flatten(), cpu_limit);
        let library = library.ok().map(Arc::new);
        let name_of = |it: &Compiled| Some(it.as_ref()?.manifest().library.clone());
        compiled.retain(|(_, other)| name_of(other) != name_of(&library));
        if compiled.len() == CLIENT_LIBRARIES {
            compiled.remove(0);
        }
        compiled.push((hash.to_vec(), library.clone()));
        Ok(library)
    }
}
