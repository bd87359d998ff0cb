//! The one table of commands, in a file for each family. It is complete at compile time.
//!
//! A new family needs a file here, a variant of [`DataCommand`], an arm in [`execute`] and a place
//! in `FAMILIES`.

mod declare;
mod generic;
mod hashes;
mod keyless;
mod lists;
mod pubsub;
mod server;
mod sets;
mod sorted_sets;
mod strings;

use hither_resp::{Args, Writer};
use hither_store::Transaction;

pub use self::{
    generic::GenericCommand, hashes::HashCommand, keyless::KeylessCommand, lists::ListCommand,
    pubsub::PubSubCommand, server::ServerCommand, sets::SetCommand, sorted_sets::SortedSetCommand,
    strings::StringCommand,
};
use crate::{
    Error, Spec,
    handlers::{get, set},
};

const FAMILIES: &[&[Spec]] = &[
    strings::SPECS,
    hashes::SPECS,
    lists::SPECS,
    sets::SPECS,
    sorted_sets::SPECS,
    generic::SPECS,
    keyless::SPECS,
    pubsub::SPECS,
    server::SPECS,
    server::CONTAINERS,
];

/// A command that needs nothing but a transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataCommand {
    /// Works on strings.
    String(StringCommand),
    /// Works on hashes.
    Hash(HashCommand),
    /// Works on lists.
    List(ListCommand),
    /// Works on sets.
    Set(SetCommand),
    /// Works on sorted sets.
    SortedSet(SortedSetCommand),
    /// Works on keys of any kind.
    Generic(GenericCommand),
    /// Touches no key.
    Keyless(KeylessCommand),
    /// Publishes a message. Only the server can.
    PubSub(PubSubCommand),
}

/// Runs `command`, which [`lookup`](crate::lookup) found for `args`, and writes its one reply.
///
/// After an error the caller takes back what was written to `out` and to `transaction`, and then
/// sends [`Error::reply`].
#[inline]
pub async fn execute(
    command: DataCommand,
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Result<(), Error> {
    if let Some(outcome) = execute_at_once(command, transaction, args, out) {
        return outcome;
    }
    match command {
        DataCommand::String(command) => command.execute(transaction, args, out).await,
        DataCommand::Hash(command) => command.execute(transaction, args, out).await,
        DataCommand::List(command) => command.execute(transaction, args, out).await,
        DataCommand::Set(command) => command.execute(transaction, args, out).await,
        DataCommand::SortedSet(command) => command.execute(transaction, args, out).await,
        DataCommand::Generic(command) => command.execute(transaction, args, out).await,
        DataCommand::Keyless(command) => command.execute(transaction, args, out).await,
        DataCommand::PubSub(command) => command.execute(transaction, args, out).await,
    }
}

/// Whether [`execute_at_once`] takes any request of this command.
#[inline(always)]
pub fn may_run_at_once(command: DataCommand) -> bool {
    matches!(
        command,
        DataCommand::String(StringCommand::Get | StringCommand::Set)
    )
}

/// Does what [`execute`] does for `GET`, and for a plain `SET` of a small value, without the cost of a
/// future. For any other request it returns `None` and has written nothing.
#[inline(always)]
pub fn execute_at_once(
    command: DataCommand,
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Option<Result<(), Error>> {
    match command {
        DataCommand::String(StringCommand::Get) => Some(get::at_once(transaction, args, out)),
        DataCommand::String(StringCommand::Set) => set::at_once(transaction, args, out),
        _ => None,
    }
}

/// Runs such a `SET` and commits it, in an attempt that has done nothing else. If it returns false, nothing
/// has happened.
#[inline(always)]
pub fn commit_at_once(
    command: DataCommand,
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> bool {
    matches!(command, DataCommand::String(StringCommand::Set)) && set::alone(transaction, args, out)
}

/// The number of rows in the table, subcommands included.
pub const COMMAND_COUNT: usize = {
    let (mut count, mut family) = (0, 0);
    while family < FAMILIES.len() {
        count += FAMILIES[family].len();
        family += 1;
    }
    count
};

pub(crate) static TABLE: [Spec; COMMAND_COUNT] = {
    let mut table = [FAMILIES[0][0]; COMMAND_COUNT];
    let (mut index, mut family) = (0, 0);
    while family < FAMILIES.len() {
        let mut row = 0;
        while row < FAMILIES[family].len() {
            table[index] = Spec {
                index,
                ..FAMILIES[family][row]
            };
            index += 1;
            row += 1;
        }
        family += 1;
    }
    table
};

/// Every command and subcommand, in the order of [`Spec::index`].
pub fn all() -> std::slice::Iter<'static, Spec> {
    TABLE.iter()
}
