//! The rows of the commands that touch no key and need nothing of the server.

use crate::{
    handlers::{keyspace, probes},
    introspection::{docs, getkeys, help, info, list},
};

super::declare::data_commands! {
    /// A command that touches no key.
    KeylessCommand as DataCommand::Keyless;

    Connection {
        Select "select" 2 [FAST] [] => inline(keyspace::select),
            "index", "Chooses one of the tenant's numbered databases.";
        Ping "ping" -1 [FAST] [] => inline(probes::ping),
            "[message]", "Returns PONG, or the message.";
        Echo "echo" 2 [FAST] [] => inline(probes::echo),
            "message", "Returns the message.";
        ReadOnly "readonly" 1 [FAST] [] => inline(probes::accept),
            "", "Does nothing, since there are no replicas. Tools such as valkey-cli --bigkeys send it.";
    }
    Server {
        Time "time" 1 [FAST NO_FUNCTION] [] => inline(probes::time),
            "", "Returns the server's clock as seconds since 1970 and microseconds.";
        Command "command" -1 [NO_FUNCTION] [] => boxed(info::command),
            "", "Describes every command, as COMMAND INFO does.";
        CommandCount "command|count" 2 [NO_FUNCTION] [] => inline(list::count),
            "", "Returns the number of commands.";
        CommandList "command|list" -2 [NO_FUNCTION] [] => boxed(list::list),
            "[FILTERBY <MODULE module|ACLCAT category|PATTERN pattern>]",
            "Returns the names of commands and subcommands.";
        CommandInfo "command|info" -2 [NO_FUNCTION] [] => boxed(info::command),
            "[command ...]", "Returns the arity, flags and key positions of commands.";
        CommandDocs "command|docs" -2 [NO_FUNCTION] [] => boxed(docs::docs),
            "[command ...]", "Returns the summary and arguments of commands.";
        CommandGetKeys "command|getkeys" -3 [NO_FUNCTION] [] => boxed(getkeys::getkeys),
            "command [argument ...]", "Returns the keys in a request, without running it.";
        CommandGetKeysAndFlags "command|getkeysandflags" -3 [NO_FUNCTION] [] => boxed(getkeys::getkeysandflags),
            "command [argument ...]", "Returns the keys in a request, and what it would do to each.";
        Help "command|help" 2 [NO_FUNCTION] [] => inline(help::help),
            "", "Lists the subcommands.";
    }
}
