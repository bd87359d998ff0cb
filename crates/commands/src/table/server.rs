//! The rows of the commands that the server runs itself.

use crate::{Spec, keys::*};

pub(super) const CONTAINERS: &[Spec] = super::declare::containers! {
    Connection "client" "Names, lists and closes the tenant's connections.";
    Server "config" "Shows and changes the server's settings.";
    Server "slowlog" "Shows the tenant's slow commands.";
    Server "latency" "Shows how long the tenant's commands take.";
    Generic "object" "Tells how a value is stored.";
    Server "memory" "Tells how much memory a value takes.";
    PubSub "pubsub" "Shows the tenant's channels.";
    Scripting "function" "Manages the tenant's libraries.";
    Scripting "placement" "Serves clients that finish calls themselves.";
    Tenant "tenant" "Manages tenants and their logins.";
};

super::declare::server_commands! {
    Connection {
        Auth "auth" -2 [NO_AUTH FAST NO_MULTI] [],
            "[username] password", "Logs in. Tools without a user name can send name:password as the password.";
        Hello "hello" -1 [NO_AUTH FAST NO_MULTI] [],
            "[protocol [AUTH username password] [SETNAME name]]",
            "Chooses RESP2 or RESP3, may log in, and describes the server.";
        Quit "quit" -1 [NO_AUTH FAST] [],
            "", "Closes the connection once its replies are sent.";
        Reset "reset" 1 [NO_AUTH FAST] [],
            "", "Returns the connection to the state that it started in.";
        Attach "attach" 3 [READ WRITE NO_MULTI] [],
            "layout <mpk|hidden>", "Hands the tenant's memory to a process on the Unix socket. Client libraries send it.";
        Datagram "datagram" 1 [NO_MULTI] [],
            "", "Returns a token with which this connection's requests may come in UDP packets. Client libraries send it.";
        WaitAof "waitaof" 4 [BLOCKS NO_MULTI] [],
            "numlocal numreplicas milliseconds", "With a numlocal of 1, waits until this connection's writes are on disk. A time of 0 never ends.";
        ClientId "client|id" 2 [] [],
            "", "Returns the connection's number.";
        ClientSetName "client|setname" 3 [] [],
            "name", "Names the connection.";
        ClientGetName "client|getname" 2 [] [],
            "", "Returns the connection's name, or nil.";
        ClientSetInfo "client|setinfo" 4 [] [],
            "<LIB-NAME name|LIB-VER version>", "Records which client library the connection uses.";
        ClientInfo "client|info" 2 [] [],
            "", "Describes the connection.";
        ClientList "client|list" -2 [DANGEROUS] [],
            "[TYPE type] [ID id [id ...]]", "Describes the tenant's connections, one on each line.";
        ClientKill "client|kill" -3 [DANGEROUS NO_MULTI] [],
            "<address|[ID id] [TYPE type] [USER username] [ADDR address] [LADDR address] [SKIPME <YES|NO>]>",
            "Closes those of the tenant's connections that match.";
        ClientUnblock "client|unblock" -3 [DANGEROUS NO_MULTI] [],
            "id [TIMEOUT|ERROR]", "Ends the blocking command of one of the tenant's connections.";
    }
    PubSub {
        Subscribe "subscribe" -2 [READ NO_MULTI] [],
            "channel [channel ...]", "Listens to channels.";
        PatternSubscribe "psubscribe" -2 [READ NO_MULTI] [],
            "pattern [pattern ...]", "Listens to the channels that match glob patterns.";
        ShardSubscribe "ssubscribe" -2 [READ NO_MULTI] [every(1, NOT_A_KEY)],
            "shardchannel [shardchannel ...]", "Listens to shard channels.";
        Unsubscribe "unsubscribe" -1 [READ NO_MULTI] [],
            "[channel ...]", "Stops listening to these channels, or to all.";
        PatternUnsubscribe "punsubscribe" -1 [READ NO_MULTI] [],
            "[pattern ...]", "Stops listening to these patterns, or to all.";
        ShardUnsubscribe "sunsubscribe" -1 [READ NO_MULTI] [every(1, NOT_A_KEY)],
            "[shardchannel ...]", "Stops listening to these shard channels, or to all.";
        PubSubChannels "pubsub|channels" -2 [READ] [],
            "[pattern]", "Returns the channels that have a subscriber.";
        PubSubCount "pubsub|numsub" -2 [READ] [],
            "[channel ...]", "Returns the number of subscribers of each channel.";
        PubSubPatternCount "pubsub|numpat" 2 [READ] [],
            "", "Returns the number of patterns that have a subscriber.";
        PubSubShardChannels "pubsub|shardchannels" -2 [READ] [],
            "[pattern]", "Returns the shard channels that have a subscriber.";
        PubSubShardCount "pubsub|shardnumsub" -2 [READ] [],
            "[shardchannel ...]", "Returns the number of subscribers of each shard channel.";
    }
    Generic {
        WaitKey "waitkey" 3 [READ] [every(1, INSPECTS)],
            "key timeout", "Sleeps until the key exists and returns 1, or returns 0 after timeout seconds. A timeout of 0 never ends.";
    }
    Server {
        Info "info" -1 [DANGEROUS] [],
            "[section ...]", "Returns figures about the server and the tenant.";
        ConfigGet "config|get" -3 [DANGEROUS] [],
            "pattern [pattern ...]", "Returns the settings whose names match a glob pattern.";
        ConfigSet "config|set" -4 [DANGEROUS NO_MULTI] [],
            "name value [name value ...]", "Changes settings until the server stops, or the tenant's quotas. If one is bad, none changes.";
        SlowLogGet "slowlog|get" -2 [DANGEROUS] [],
            "[count]", "Returns the latest slow commands: 10, or count, or all for -1.";
        SlowLogLength "slowlog|len" 2 [DANGEROUS] [],
            "", "Returns the number of entries in the slow log.";
        SlowLogReset "slowlog|reset" 2 [DANGEROUS] [],
            "", "Empties the slow log.";
        LatencyLatest "latency|latest" 2 [DANGEROUS] [],
            "", "Returns the latest spike of each event, with the largest, their sum and their number.";
        LatencyHistory "latency|history" 3 [DANGEROUS] [],
            "event", "Returns the times and milliseconds of an event's spikes.";
        LatencyGraph "latency|graph" 3 [DANGEROUS] [],
            "event", "Draws an event's spikes as text.";
        LatencyDoctor "latency|doctor" 2 [DANGEROUS] [],
            "", "Sums up the spikes, and says where to look for their cause.";
        LatencyReset "latency|reset" -2 [DANGEROUS NO_MULTI] [],
            "[event ...]", "Forgets the spikes of these events, or of all, and returns how many had any.";
        LatencyHistogram "latency|histogram" -2 [DANGEROUS] [],
            "[command ...]", "Returns how many calls of each command took up to 1, 2, 4 or more microseconds.";
        Save "save" 1 [OPERATOR DANGEROUS NO_MULTI] [],
            "", "Writes a snapshot of all tenants, and replies once it is on disk. Other connections go on.";
        BgSave "bgsave" -1 [OPERATOR DANGEROUS NO_MULTI] [],
            "[SCHEDULE]", "Starts a snapshot of all tenants.";
        BgRewriteAof "bgrewriteaof" 1 [OPERATOR DANGEROUS NO_MULTI] [],
            "", "Starts a snapshot, which replaces the log so far.";
        LastSave "lastsave" 1 [DANGEROUS FAST] [],
            "", "Returns when the last snapshot was finished, or else when the server started, in seconds since 1970.";
        Shutdown "shutdown" -1 [OPERATOR DANGEROUS NO_MULTI] [],
            "[NOSAVE|SAVE] [NOW] [FORCE]", "Puts every write on disk and stops the server. SAVE makes a snapshot first.";
    }
    Transactions {
        Multi "multi" 1 [NO_MULTI FAST] [],
            "", "Queues the commands that follow, until EXEC or DISCARD.";
        Exec "exec" 1 [] [],
            "", "Runs the queued commands as one transaction, or returns nil if a watched key has changed.";
        Discard "discard" 1 [FAST] [],
            "", "Drops the queued commands and stops watching keys.";
        Watch "watch" -2 [READ NO_MULTI FAST] [every(1, INSPECTS)],
            "key [key ...]", "Makes the next EXEC depend on these keys staying as they are.";
        Unwatch "unwatch" 1 [FAST] [],
            "", "Stops watching keys.";
    }
    Scripting {
        Fcall "fcall" -3 [CALL] [counted(2, EXCHANGES)],
            "function numkeys [key ...] [argument ...]", "Calls a function as one transaction.";
        FcallRo "fcall_ro" -3 [CALL] [counted(2, READS)],
            "function numkeys [key ...] [argument ...]", "Calls a function that never writes.";
        FcallPlaced "fcall_placed" -4 [CALL NO_MULTI] [counted(3, EXCHANGES)],
            "terms function numkeys [key ...] [argument ...]",
            "Calls a function, which the server may hand back for the client to finish. Client libraries send it.";
        PlacementFetch "placement|fetch" -5 [READ NO_MULTI] [],
            "life index key [key ...]", "Returns values and their versions to a client that is finishing a call.";
        PlacementCommit "placement|commit" -8 [READ WRITE GROWS NO_MULTI] [],
            "life hash function <OK|FAILED> cost count [word ...]",
            "Applies the writes of a call that a client has finished and returns 1, or returns 0 if what it read has changed.";
        PlacementFunction "placement|function" 3 [READ NO_MULTI] [],
            "function", "Returns the hash of a function's library and the CPU limit in milliseconds, or nil if it runs only on the server.";
        PlacementLibrary "placement|library" 3 [READ NO_MULTI] [],
            "hash", "Returns the library with this SHA-256, for a client to run.";
        PlacementStats "placement|stats" 2 [] [],
            "", "Counts where each function's calls have run, and gives the costs by which they are placed.";
        FunctionLoad "function|load" -3 [WRITE GROWS NO_MULTI] [],
            "[REPLACE] payload", "Compiles a library, makes its functions callable and returns its name.";
        FunctionList "function|list" -2 [] [],
            "[LIBRARYNAME pattern] [WITHCODE]", "Describes the tenant's libraries and their functions.";
        FunctionDelete "function|delete" 3 [WRITE NO_MULTI] [],
            "library", "Removes a library.";
        FunctionFlush "function|flush" -2 [WRITE NO_MULTI] [],
            "[ASYNC|SYNC]", "Removes all the tenant's libraries.";
        FunctionLogs "function|logs" -2 [] [],
            "[AFTER id] [COUNT count]", "Returns the latest lines that the tenant's functions have logged.";
        FunctionStats "function|stats" 2 [] [],
            "", "Counts the tenant's libraries and functions.";
    }
    Tenant {
        TenantCreate "tenant|create" -3 [OPERATOR DANGEROUS NO_MULTI] [],
            "name [PASSWORD password] [MEMORY size] [WEIGHT weight] [CPU-LIMIT milliseconds] [CONNECTIONS count] [ATTACH <yes|no>] [EVICTION <noeviction|allkeys-lru|volatile-lru>]",
            "Adds a tenant with its own keys, libraries and quotas.";
        TenantSet "tenant|set" -3 [OPERATOR DANGEROUS NO_MULTI] [],
            "name [PASSWORD password] [MEMORY size] [WEIGHT weight] [CPU-LIMIT milliseconds] [CONNECTIONS count] [ATTACH <yes|no>] [EVICTION <noeviction|allkeys-lru|volatile-lru>]",
            "Changes a tenant's password or quotas while it runs.";
        TenantDrop "tenant|drop" 3 [OPERATOR DANGEROUS NO_MULTI] [],
            "name", "Removes a tenant with its connections, keys and libraries.";
        TenantReset "tenant|reset" 3 [OPERATOR DANGEROUS NO_MULTI] [],
            "name", "Gives a tenant new, empty memory, even if a client has corrupted the old. Its libraries and logins stay.";
        TenantList "tenant|list" 2 [OPERATOR DANGEROUS] [],
            "", "Describes every tenant.";
        TenantUsage "tenant|usage" -2 [] [],
            "[name]", "Returns what a tenant has used. Only the operator may name another tenant.";
        TenantLoginSet "tenant|login-set" -6 [OPERATOR DANGEROUS NO_MULTI] [],
            "tenant login ROLE <full|read-only|call-only> [PASSWORD password]",
            "Adds a further login to a tenant, or changes one.";
        TenantLoginDrop "tenant|login-drop" 4 [OPERATOR DANGEROUS NO_MULTI] [],
            "tenant login", "Removes one of a tenant's further logins.";
        TenantBackup "tenant|backup" 3 [OPERATOR DANGEROUS NO_MULTI] [],
            "name", "Makes a backup of a tenant for this connection to read, and returns its bytes and keys. hither backup sends it.";
        TenantBackupRead "tenant|backup-read" 4 [OPERATOR DANGEROUS NO_MULTI] [],
            "offset length", "Returns a piece of this connection's backup.";
        TenantRestoreWrite "tenant|restore-write" 4 [OPERATOR DANGEROUS NO_MULTI] [],
            "offset bytes", "Takes the next piece of a backup of one tenant. Offset 0 starts a new one.";
        TenantRestore "tenant|restore" -3 [OPERATOR DANGEROUS NO_MULTI] [],
            "name [REPLACE]", "Makes a tenant what the backup that this connection has sent says. hither restore sends it.";
    }
}
