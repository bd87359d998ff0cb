//! A tenant's libraries as the journal keeps them: by their sources, which are compiled again after a start.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use hither_journal::{Ledger, Library};
use hither_runtime::Code;
use hither_store::Charge;

use super::{Libraries, StoreData};

#[derive(Default)]
pub(super) struct Stored {
    ledger: OnceLock<Weak<Ledger>>,
    /// The calls of [`Libraries::restore`] whose compiling has not ended.
    restoring: AtomicUsize,
}

struct Source(Arc<Code<StoreData>>);

impl AsRef<[u8]> for Source {
    fn as_ref(&self) -> &[u8] {
        self.0.source()
    }
}

/// Counts as restoring until it is dropped, even if that is because its task was.
struct Restoring(Arc<Libraries>);

impl Drop for Restoring {
    fn drop(&mut self) {
        self.0.stored.restoring.fetch_sub(1, SeqCst);
    }
}

impl Libraries {
    /// Names who is told of each change from now on.
    pub(crate) fn report_to(&self, ledger: &Arc<Ledger>) {
        let _ = self.stored.ledger.set(Arc::downgrade(ledger));
    }

    pub(super) fn note_change(&self) {
        if let Some(ledger) = self.stored.ledger.get().and_then(Weak::upgrade) {
            ledger.catalog_changed();
        }
    }

    /// Every library, whether or not it has been compiled.
    pub(crate) fn sources(&self) -> BTreeMap<String, Library> {
        let catalog = self.catalog.lock();
        let compiled = catalog.by_name.iter().map(|(name, library)| {
            let code = library.pool.code();
            let (hash, source) = (*code.hash(), Arc::new(Source(code.clone())));
            (name.clone(), Library { hash, source })
        });
        catalog
            .dormant
            .clone()
            .into_iter()
            .chain(compiled)
            .collect()
    }

    /// Whether a function that is not found may be about to be.
    #[inline]
    pub(crate) fn is_restoring(&self) -> bool {
        self.stored.restoring.load(SeqCst) > 0
    }

    /// Puts saved libraries in the place of all others. The future compiles them, and returns why any
    /// did not. Those stay in the journal, for a start with more memory or a mended release.
    pub(crate) fn restore(
        self: &Arc<Self>,
        libraries: BTreeMap<String, Library>,
        cpu_limit: Duration,
    ) -> impl Future<Output = Vec<String>> + Send + use<> {
        self.stored.restoring.fetch_add(1, SeqCst);
        let restoring = Restoring(self.clone());
        self.replace_all(libraries.clone());
        async move {
            let (own, mut failures) = (&restoring.0, Vec::new());
            for (name, library) in libraries {
                let source = (*library.source).as_ref();
                let mut module = Vec::with_capacity(source.len());
                for piece in source.chunks(64 * hither_limits::KIB) {
                    module.extend_from_slice(piece);
                    hither_store::yield_now().await;
                }
                let charge = Charge::new(own.account.clone());
                if let Err(error) = own.load(module, charge, true, cpu_limit).await {
                    failures.push(format!("the library '{name}' does not load: {error}"));
                }
            }
            failures
        }
    }
}
