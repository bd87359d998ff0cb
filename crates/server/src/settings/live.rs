//! Settings that `CONFIG SET` may change while the server runs.

use std::{
    fmt,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use clap::builder::TypedValueParser;
use crossbeam_utils::atomic::AtomicCell;

/// A value that its clones share. One that fits a machine word is read with a single load.
#[derive(Clone)]
pub struct Live<T>(Arc<AtomicCell<T>>);

impl<T: Copy> Live<T> {
    /// A value that nothing shares yet.
    pub fn new(value: T) -> Self {
        Self(Arc::new(AtomicCell::new(value)))
    }

    /// The value now.
    #[inline]
    pub fn get(&self) -> T {
        self.0.load()
    }

    pub(super) fn set(&self, value: T) {
        self.0.store(value);
    }
}

impl<T: Copy + fmt::Debug> fmt::Debug for Live<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(formatter)
    }
}

/// Makes a flag's parser one for a [`Live`] field.
pub(super) fn live<T>(
    parser: impl TypedValueParser<Value = T>,
) -> impl TypedValueParser<Value = Live<T>>
where
    T: Copy + Send + Sync + 'static,
{
    parser.map(Live::new)
}

/// A path that its clones share.
#[derive(Clone, Debug)]
pub struct LivePath(Arc<Mutex<PathBuf>>);

impl LivePath {
    pub(super) fn new(path: PathBuf) -> Self {
        Self(Arc::new(Mutex::new(path)))
    }

    /// The path now.
    pub fn get(&self) -> PathBuf {
        self.lock().clone()
    }

    pub(super) fn set(&self, path: PathBuf) {
        *self.lock() = path;
    }

    fn lock(&self) -> MutexGuard<'_, PathBuf> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
