//! What placement needs to know of a connection's calls and of its tenant's libraries.

use std::{sync::Arc, time::Duration};

use hither_commands::Error;
use hither_resp::Writer;

use super::{Call, Caller, FunctionUsage, Libraries, caller::tally, libraries::Library};
use crate::{
    net::Transport,
    placement::{Costs, Profile, Sample},
};

/// How a commit from a client has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Committed,
    /// The call ended in an error, and rightly so.
    Failed,
    Stale,
}

impl Caller {
    /// The library of the call just resolved.
    #[inline]
    fn held(&self) -> &Library {
        self.library.as_deref().expect("a call was resolved")
    }

    #[inline]
    pub(crate) fn costs(&self) -> &Costs {
        &self.libraries.costs
    }

    /// The record of the call just resolved, unless its library keeps its calls on the server.
    #[inline]
    pub(crate) fn profile(&self, call: &Call) -> Option<&Profile> {
        let library = self.held();
        (!library.manifest().server_only).then(|| &*library.profiles[call.function])
    }

    pub(crate) fn library_hash(&self) -> &[u8; 32] {
        self.held().pool.code().hash()
    }

    /// Counts a call that leaves, whether or not it was started.
    pub(crate) fn count_handed_back(&mut self, call: &Call) {
        let usage = tally(&mut self.tallies, call.function);
        usage.calls = usage.calls.saturating_sub(call.is_counted.into());
        usage.pushed_back += 1;
    }

    /// Books an attempt that was dropped midway, before which the call had spent `before_ns`.
    pub(crate) fn count_stopped(&mut self, call: &Call, before_ns: u64) {
        self.instance.take_if(|instance| !instance.is_sound());
        tally(&mut self.tallies, call.function).cpu_ns += call.spent_ns() - before_ns;
    }

    pub(crate) fn count_returned(&mut self, call: &Call) {
        tally(&mut self.tallies, call.function).returned += 1;
    }

    /// Finds the function that a commit names. Returns its position and whether it only reads, if a
    /// client could still have run it from the library with this hash.
    pub(crate) fn find_deployed(&mut self, name: &[u8], hash: &[u8]) -> Option<(usize, bool)> {
        let (library, function) = self.find(name).ok()?;
        let manifest = library.manifest();
        (library.pool.code().hash() == hash && !manifest.server_only)
            .then(|| (function, manifest.functions[function].read_only))
    }

    /// Books a commit for the function just found.
    pub(crate) fn count_commit(&mut self, function: usize, verdict: Verdict, sample: Sample) {
        if verdict != Verdict::Stale {
            let profile = &self.held().profiles[function];
            profile.add(sample, 0);
            profile.note_finished();
        }
        let usage = tally(&mut self.tallies, function);
        usage.aborted += u64::from(verdict == Verdict::Stale);
        usage.on_client += u64::from(verdict != Verdict::Stale);
        usage.errors += u64::from(verdict == Verdict::Failed);
    }
}

/// A library's source, which is sent from where it lies.
struct Source(Arc<Library>);

impl AsRef<[u8]> for Source {
    fn as_ref(&self) -> &[u8] {
        self.0.pool.code().source()
    }
}

impl Libraries {
    /// The record of the function with this name, or an empty one if it has gone.
    pub(crate) fn profile_of(&self, name: &[u8]) -> Arc<Profile> {
        let profile =
            |library: Arc<Library>| Some(library.profiles[library.manifest().find(name)?].clone());
        self.find(name).and_then(profile).unwrap_or_default()
    }

    /// `PLACEMENT FUNCTION`.
    pub(crate) fn locate(
        &self,
        name: &[u8],
        cpu_limit: Duration,
        out: &mut Writer,
    ) -> Result<(), Error> {
        let library = self
            .find(name)
            .ok_or_else(|| Error::new("ERR Function not found"))?;
        if library.manifest().server_only {
            out.null();
            return Ok(());
        }
        out.array(2);
        out.bulk(library.pool.code().hash());
        out.integer(cpu_limit.as_millis() as i64);
        Ok(())
    }

    /// `PLACEMENT LIBRARY`. JavaScript comes with the hash of the engine, which is fetched likewise.
    pub(crate) fn send_library(&self, hash: &[u8], out: &mut Writer) -> Result<(), Error> {
        let (engine, engine_hash) = &self.functions.engine;
        if hash == engine_hash {
            out.array(2);
            out.bulk_attached(Box::new(*engine));
            out.null();
            return Ok(());
        }
        let travels = |library: &Arc<Library>| {
            library.pool.code().hash() == hash && !library.manifest().server_only
        };
        let library = self.list().into_iter().find(travels);
        let library = library.ok_or_else(|| Error::new("ERR Library not found"))?;
        let is_script = library.pool.code().is_script();
        out.array(2);
        out.bulk_attached(Box::new(Source(library)));
        match is_script {
            true => out.bulk(engine_hash),
            false => out.null(),
        }
        Ok(())
    }

    /// `PLACEMENT STATS`.
    pub(crate) async fn placement_stats(
        &self,
        transaction: &mut hither_store::Transaction,
        out: &mut Writer,
    ) -> Result<(), Error> {
        let (libraries, mut budget) = (self.list(), hither_commands::Budget::new(out));
        out.map(3);
        out.bulk("read_cost_ns");
        out.map(Transport::ALL.len());
        for transport in Transport::ALL {
            out.bulk(transport.name());
            out.integer(self.costs.read_ns(transport) as i64);
        }
        out.bulk("start_cost_ns");
        out.integer(self.costs.start_ns() as i64);
        out.bulk("functions");
        out.map(libraries.iter().map(|library| library.usage.len()).sum());
        for library in libraries {
            for index in 0..library.usage.len() {
                out.bulk(&library.manifest().functions[index].name);
                let usage = *library.usage[index].lock();
                describe(&usage, &library.profiles[index], out);
                budget.cover(transaction, out, 0)?;
                transaction.pace(500).await;
            }
        }
        Ok(())
    }
}

fn describe(usage: &FunctionUsage, profile: &Profile, out: &mut Writer) {
    let counts = usage.placement_counts();
    out.map(counts.len() + 1);
    for (name, count) in counts.into_iter().chain([("cost_ns", profile.cost_ns())]) {
        out.bulk(name);
        out.integer(count as i64);
    }
}
