//! Runs the async client on the threads that call it.
//!
//! There is no background thread, so a request costs no hand-over. When several threads call at
//! once, one of them does the reading and writing for all.

use std::{io, sync::Arc};

use tokio::runtime::{Builder, EnterGuard};

#[derive(Clone)]
pub(super) struct Runtime(Arc<Owner>);

struct Owner(Option<tokio::runtime::Runtime>);

impl Runtime {
    pub fn new() -> io::Result<Self> {
        let runtime = Builder::new_current_thread()
            .enable_io()
            .enable_time()
            .build()?;
        Ok(Self(Arc::new(Owner(Some(runtime)))))
    }

    pub fn run<T>(&self, work: impl Future<Output = T>) -> T {
        self.tokio().block_on(async {
            // Nobody has watched the sockets since the last call. This turn notices one that the
            // server has closed meanwhile, while the request can still go to a new one.
            tokio::task::yield_now().await;
            work.await
        })
    }

    pub fn enter(&self) -> EnterGuard<'_> {
        self.tokio().enter()
    }

    fn tokio(&self) -> &tokio::runtime::Runtime {
        self.0.0.as_ref().expect("it is taken only when dropped")
    }
}

impl Drop for Owner {
    /// A plain drop would wait for a look-up of a name, and panic within async code.
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
