//! Internal to Hither, with no stable API: the table of commands, and every data command.
//!
//! [`lookup`] finds a request's [`Spec`], whose [`Route`] says who runs it. [`execute`] runs a data
//! command against a transaction, so the same code serves a connection, `EXEC` and a function.
//! This crate knows no socket, tenant or login.
//!
//! Whatever the request, a command yields after a bounded amount of work, and the memory that it
//! holds is bounded or charged to the tenant.

#![forbid(unsafe_code)]

mod blocking;
mod error;
mod glob;
mod handlers;
mod introspection;
mod keys;
mod long_double;
mod lookup;
mod options;
mod pile;
mod reply;
mod sorting;
mod spec;
mod table;
#[cfg(test)]
mod tests;
mod work;

pub use blocking::{Wait, timeout};
pub use error::Error;
pub use glob::Glob;
pub use handlers::publish::channel_name;
pub use introspection::{help::reply_help, reference::reference_page};
pub use lookup::{find, lookup};
pub use options::{Keyword, Options, flush_mode, integer};
pub use reply::{Budget, reply_entry, reply_range};
pub use spec::{Flags, Group, Route, Spec};
pub use table::{
    COMMAND_COUNT, DataCommand, GenericCommand, HashCommand, KeylessCommand, ListCommand,
    PubSubCommand, ServerCommand, SetCommand, SortedSetCommand, StringCommand, all, commit_at_once,
    execute, execute_at_once, may_run_at_once,
};

/// How a command ended. On success it has written its reply.
type Outcome = Result<(), Error>;
