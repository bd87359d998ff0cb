//! Write Hither storage functions in Rust.
//!
//! A storage function is an ordinary function with one attribute. Each call is one transaction: it
//! sees one snapshot, and if it returns an error or panics it leaves no writes.
//!
//! ```ignore
//! use hither::{Key, Result, db};
//!
//! #[hither::function]
//! fn hit(counter: Key, step: Option<i64>) -> Result<i64> {
//!     let count = db::get_as::<i64>(&counter)?.unwrap_or(0) + step.unwrap_or(1);
//!     db::put(&counter, count);
//!     Ok(count)
//! }
//! ```
//!
//! Parameters are any [`Parameter`], the result is any [`Reply`], and [`db`] reaches the data.

#[doc(hidden)]
pub mod abi;
mod batch;
mod bytes;
mod collections;
pub mod db;
mod entry;
mod error;
mod key;
pub mod log;
mod parameter;
mod reply;
mod response;
mod value;

pub use batch::Head;
pub use bytes::{Decode, Encode, Scratch};
#[doc(hidden)]
pub use entry::enter;
pub use error::{Error, Result};
pub use hither_guest_macros::function;
pub use key::Key;
pub use parameter::{Inputs, Keys, Parameter, Rest};
pub use reply::{Bytes, Reply, Status, Verbatim};
pub use response::Response;
pub use value::Value;

/// Keeps every call of this library on the server, whatever placement a client asks for. Write
/// `hither::server_only!();` anywhere in the crate.
#[macro_export]
macro_rules! server_only {
    () => {
        #[cfg(target_family = "wasm")]
        const _: () = {
            #[unsafe(link_section = "hither")]
            #[used]
            static __HITHER_PLACEMENT: [u8; 17] = *b"placement server\n";
        };
    };
}
