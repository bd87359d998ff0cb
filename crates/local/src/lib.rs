//! Hither at memory speed, for processes on the server's machine.
//!
//! A process attaches over the server's Unix socket and then reads and writes its tenant's keys in
//! shared memory, normally without a system call. They are the same keys that remote clients and
//! functions see, and every operation is strictly serializable with theirs. The process may die at
//! any instruction: the server repairs what it was doing and frees what it held.
//!
//! ```no_run
//! # fn main() -> hither_local::Result<()> {
//! let store = hither_local::attach("/run/hither.sock")?;
//! store.put("greeting", b"hello")?;
//! let view = store.view("greeting")?.expect("it was just written");
//! store.delete("greeting")?;
//! assert_eq!(&*view, b"hello");
//!
//! let mut buffer = store.create("weights", 1 << 30)?;
//! buffer.fill(0);
//! buffer.seal()?;
//! # Ok(())
//! # }
//! ```
//!
//! A [`Store`] can be cloned, shared between threads, and used in a child of `fork`, which attaches
//! by itself.

#![forbid(unsafe_code)]

mod attachment;
mod batch;
mod blocking;
mod buffer;
mod calls;
mod collections;
mod error;
mod handshake;
mod lane;
mod options;
mod publishing;
mod store;
#[doc(hidden)]
pub mod testing;
mod transaction;
mod view;
#[doc(hidden)]
pub mod waiting;

use std::path::PathBuf;

pub use buffer::Buffer;
pub use error::{Error, Result};
pub use hither_resp::Value;
pub use hither_store::Protection;
pub use options::Options;
pub use store::Store;
pub use transaction::Transaction;
pub use view::View;

/// Attaches as the operator of a server without a password. [`Options`] has the other ways.
pub fn attach(socket: impl Into<PathBuf>) -> Result<Store> {
    Options::new(socket).attach()
}
