//! The attached store.

mod attachment;
mod buffer;
mod handle;
mod transaction;
mod view;

pub use buffer::Buffer;
pub use handle::Handle;
pub use transaction::Transaction;
