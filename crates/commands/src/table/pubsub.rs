//! The rows of the commands that publish. Those that subscribe need a connection, and are the server's.
//!
//! To logins and functions, publishing is writing. To `COMMAND` it is not, as in Redis.

use crate::{handlers::publish, keys::*};

super::declare::data_commands! {
    /// A command that publishes a message when its transaction commits.
    PubSubCommand as DataCommand::PubSub;

    PubSub {
        Publish "publish" 3 [READ WRITE FAST] [] => boxed(publish::publish),
            "channel message", "Sends a message to the tenant's subscribers, and returns how many it reaches.";
        ShardPublish "spublish" 3 [READ WRITE FAST] [key(1, NOT_A_KEY)] => boxed(publish::spublish),
            "shardchannel message", "Does the same on a shard channel.";
    }
}
