//! What the table says about one command.

use hither_resp::Args;

use crate::{DataCommand, ServerCommand, keys::Keys};

bitflags::bitflags! {
    /// What a command may do, and who may send it.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u16 {
        /// Touches keys directly. Commands that write keys have it too, since replies reveal data.
        const READ = 1 << 0;
        /// May change the tenant's keys or libraries.
        const WRITE = 1 << 1;
        /// Calls a function, which decides what is read and written.
        const CALL = 1 << 2;
        /// May need more memory, and so may fail at the quota.
        const GROWS = 1 << 3;
        /// Takes about constant time for each key.
        const FAST = 1 << 4;
        /// Can destroy much or take long. It only tells tools so.
        const DANGEROUS = 1 << 5;
        /// Allowed before login.
        const NO_AUTH = 1 << 6;
        /// Allowed only to the user `default`.
        const OPERATOR = 1 << 7;
        /// Refused between `MULTI` and `EXEC`.
        const NO_MULTI = 1 << 8;
        /// Refused inside a function. Every [`Route::Server`] command has it.
        const NO_FUNCTION = 1 << 9;
        /// Sent by itself on a connection, it waits until it has something other than nil to return.
        const BLOCKS = 1 << 10;
    }
}

/// The section of the reference that a command stands in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant is the name of a section")]
pub enum Group {
    String,
    Hash,
    List,
    Set,
    SortedSet,
    PubSub,
    Generic,
    Transactions,
    Scripting,
    Connection,
    Server,
    Tenant,
}

impl Group {
    /// Whether its commands work on hashes, lists, sets or sorted sets.
    #[inline]
    pub fn is_collection(self) -> bool {
        matches!(self, Self::Hash | Self::List | Self::Set | Self::SortedSet)
    }
    /// The name that `COMMAND DOCS` gives.
    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Hash => "hash",
            Self::List => "list",
            Self::Set => "set",
            Self::SortedSet => "sorted-set",
            Self::PubSub => "pubsub",
            Self::Generic => "generic",
            Self::Transactions => "transactions",
            Self::Scripting => "scripting",
            Self::Connection => "connection",
            Self::Server => "server",
            Self::Tenant => "tenant",
        }
    }
}

/// Who runs a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// [`execute`](crate::execute) does, against a transaction.
    Data(DataCommand),
    /// The server does, because the command needs the connection or the tenant.
    Server(ServerCommand),
}

/// One command or subcommand.
#[derive(Clone, Copy, Debug)]
pub struct Spec {
    /// In lower case. A subcommand follows its command after a bar, as in `client|list`.
    pub name: &'static str,
    /// The position in [`all`](crate::all), below [`COMMAND_COUNT`](crate::COMMAND_COUNT).
    pub index: usize,
    /// The number of words, the name included. A negative number means at least that many.
    pub arity: i8,
    /// What it may do, and who may send it.
    pub flags: Flags,
    /// Who runs it.
    pub route: Route,
    /// Its section of the reference.
    pub group: Group,
    /// The arguments, in the notation of Redis's manual.
    pub syntax: &'static str,
    /// What it does, in a sentence.
    pub summary: &'static str,
    pub(crate) keys: &'static [Keys],
}

impl Spec {
    /// Whether a request of `words` words has the right length.
    #[inline]
    pub fn accepts(&self, words: usize) -> bool {
        let least = usize::from(self.arity.unsigned_abs());
        words == least || (self.arity < 0 && words > least)
    }

    /// Whether a function may run it.
    #[inline]
    pub fn allowed_in_function(&self) -> bool {
        !self.flags.contains(Flags::NO_FUNCTION)
    }

    /// The first key of a request, for prefetching.
    #[inline]
    pub fn first_key<'a>(&self, args: Args<'a>) -> Option<&'a [u8]> {
        self.keys.first()?.first(args)
    }

    /// Every key that a request names, apart from the destination of `SORT`.
    pub fn keys<'a>(&self, args: Args<'a>) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let positions = self.keys.iter().flat_map(move |keys| keys.positions(args));
        positions.map(move |position| args.at(position))
    }

    /// Its subcommands, if it has any.
    pub fn subcommands(&self) -> impl Iterator<Item = &'static Spec> + use<> {
        crate::lookup::subcommands(self.index)
    }

    /// Whether it is a subcommand.
    pub fn is_subcommand(&self) -> bool {
        self.name.contains('|')
    }

    /// The command as a user types it, such as `CLIENT SETNAME name`.
    pub fn usage(&self) -> String {
        let name = self.name.replace('|', " ").to_ascii_uppercase();
        format!("{name} {}", self.syntax).trim_end().to_owned()
    }
}
