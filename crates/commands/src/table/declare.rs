//! The notation of the table. A row reads:
//!
//! ```text
//! Variant "name" arity [FLAGS] [keys] => inline(handler),
//!     "arguments", "Summary.";
//! ```
//!
//! The future of an `inline` handler is part of every command's future. A handler that is rare and
//! holds much across a yield is `boxed` instead. A handler that serves several rows takes further
//! arguments, as in `inline(push, Front)`. Rows of server commands have no handler.

use std::pin::Pin;

pub(super) type Boxed<'a> = Pin<Box<dyn Future<Output = crate::Outcome> + Send + 'a>>;

/// The future of one row's handler.
macro_rules! start {
    (inline($handler:path $(, $extra:expr)*), $transaction:ident, $args:ident, $out:ident) => {
        $handler($transaction, $args, $out $(, $extra)*)
    };
    (boxed($handler:path $(, $extra:expr)*), $transaction:ident, $args:ident, $out:ident) => {{
        // Behind this function the handler is compiled once, and not in each crate that runs commands.
        #[inline(never)]
        fn start<'a>(
            transaction: &'a mut hither_store::Transaction,
            args: hither_resp::Args<'a>,
            out: &'a mut hither_resp::Writer,
        ) -> super::declare::Boxed<'a> {
            Box::pin($handler(transaction, args, out $(, $extra)*))
        }
        start($transaction, $args, $out)
    }};
}

macro_rules! spec {
    (
        $route:expr, $group:ident, $name:expr, $arity:literal, [$($flag:ident)*], [$($keys:expr),*],
        $syntax:expr, $summary:expr
    ) => {
        $crate::Spec {
            name: $name,
            index: 0,
            arity: $arity,
            flags: $crate::Flags::empty()$(.union($crate::Flags::$flag))*,
            route: $route,
            group: $crate::Group::$group,
            syntax: $syntax,
            summary: $summary,
            keys: &[$($keys),*],
        }
    };
}

/// Declares one family of data commands: its enum, its `SPECS` and its dispatch.
macro_rules! data_commands {
    (
        $(#[$doc:meta])* $family:ident as DataCommand::$wrapper:ident;
        $($group:ident {$(
            $variant:ident $name:literal $arity:literal [$($flag:ident)*] [$($keys:expr),*]
                => $storage:ident($handler:path $(, $extra:expr)*), $syntax:literal, $summary:literal;
        )*})*
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $family {$($(#[doc = $summary] $variant,)*)*}

        pub(super) const SPECS: &[$crate::Spec] = &[$($(super::declare::spec!(
            $crate::Route::Data($crate::DataCommand::$wrapper($family::$variant)),
            $group, $name, $arity, [$($flag)*], [$($keys),*], $syntax, $summary
        ),)*)*];

        impl $family {
            #[inline]
            pub(super) async fn execute(
                self,
                transaction: &mut hither_store::Transaction,
                args: hither_resp::Args<'_>,
                out: &mut hither_resp::Writer,
            ) -> Result<(), $crate::Error> {
                match self {$($(
                    Self::$variant => {
                        super::declare::start!($storage($handler $(, $extra)*), transaction, args, out).await
                    }
                )*)*}
            }
        }
    };
}

/// Declares `ServerCommand` and its `SPECS`.
macro_rules! server_commands {
    ($($group:ident {$(
        $variant:ident $name:literal $arity:literal [$($flag:ident)*] [$($keys:expr),*],
            $syntax:literal, $summary:literal;
    )*})*) => {
        /// A command that needs the connection or the tenant, and not only the data.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ServerCommand {$($(#[doc = $summary] $variant,)*)*}

        pub(super) const SPECS: &[$crate::Spec] = &[$($(super::declare::spec!(
            $crate::Route::Server(ServerCommand::$variant),
            $group, $name, $arity, [NO_FUNCTION $($flag)*], [$($keys),*], $syntax, $summary
        ),)*)*];
    };
}

/// The rows of commands that only hold subcommands, each with its `HELP`.
macro_rules! containers {
    ($($group:ident $name:literal $summary:literal;)*) => {{
        const HELP: $crate::Route =
            $crate::Route::Data($crate::DataCommand::Keyless($crate::KeylessCommand::Help));
        &[$(
            super::declare::spec!(HELP, $group, $name, -2, [NO_FUNCTION], [], "", $summary),
            super::declare::spec!(
                HELP, $group, concat!($name, "|help"), 2, [NO_FUNCTION], [], "",
                "Lists the subcommands."
            ),
        )*]
    }};
}

pub(super) use {containers, data_commands, server_commands, spec, start};
