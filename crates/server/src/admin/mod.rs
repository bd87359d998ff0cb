//! The commands that are about the server, a tenant or its connections, rather than about data.
//!
//! What they show or change is the caller's own tenant's, unless the caller is the operator.

mod backups;
mod channels;
mod clients;
mod command_stats;
mod config;
mod info;
mod latency;
mod persistence;
mod slow_log;
mod tenant_changes;
mod tenant_reports;

use std::sync::Arc;

use hither_commands::{Error, ServerCommand};
use hither_resp::{Args, Writer};
use hither_store::Transaction;

pub(crate) use self::{clients::client_name, persistence::unsaved};
use crate::{
    channels::Family,
    shared::Shared,
    tenants::{Card, Role, Tenant},
};

/// The version of Redis whose commands these are. Clients choose features by it.
pub(crate) const REDIS_VERSION: &str = "7.2.4";

/// One such command's surroundings.
pub(crate) struct Admin<'a> {
    pub shared: &'a Shared,
    pub tenant: &'a Arc<Tenant>,
    pub card: &'a Arc<Card>,
    pub role: Role,
    /// For pacing, and for paying for long replies.
    pub transaction: &'a mut Transaction,
    pub out: &'a mut Writer,
    /// The store's count of losses when the connection last waited for the disk.
    pub waited_losses: &'a mut u64,
    /// The backup that the connection is reading or sending.
    pub transfer: &'a mut Option<Box<crate::durability::Transfer>>,
}

impl Admin<'_> {
    pub async fn run(mut self, command: ServerCommand, args: Args<'_>) -> Result<(), Error> {
        use ServerCommand::*;
        match command {
            ClientId => self.out.integer(self.card.id as i64),
            ClientSetName => self.client_set_name(args)?,
            ClientGetName => self.client_get_name(),
            ClientSetInfo => self.client_set_info(args)?,
            ClientInfo => self.out.verbatim(&clients::describe(self.card)),
            ClientList => self.client_list(args).await?,
            ClientKill => self.client_kill(args).await?,
            ClientUnblock => self.client_unblock(args).await?,
            PubSubChannels => self.pubsub_channels(Family::Channel, args).await?,
            PubSubShardChannels => self.pubsub_channels(Family::Shard, args).await?,
            PubSubCount => self.pubsub_numsub(Family::Channel, args).await?,
            PubSubShardCount => self.pubsub_numsub(Family::Shard, args).await?,
            PubSubPatternCount => self
                .out
                .integer(self.tenant.channels.count(Family::Pattern) as i64),
            Info => self.info(args).await,
            SlowLogGet => self.slow_log_get(args).await?,
            SlowLogLength => self.slow_log_length(),
            SlowLogReset => self.slow_log_reset(),
            LatencyLatest => self.latency_latest(),
            LatencyHistory => self.latency_history(args),
            LatencyReset => self.latency_reset(args).await,
            LatencyGraph => self.latency_graph(args)?,
            LatencyDoctor => self.latency_doctor(),
            LatencyHistogram => self.latency_histogram(args).await,
            ConfigGet => self.config_get(args).await,
            ConfigSet => self.config_set(args).await?,
            TenantCreate => self.tenant_create(args)?,
            TenantSet => self.tenant_set(args).await?,
            TenantDrop => self.tenant_drop(args).await?,
            TenantLoginSet => self.login_set(args).await?,
            TenantLoginDrop => self.login_drop(args).await?,
            TenantReset => self.tenant_reset(args).await?,
            TenantBackup => self.tenant_backup(args).await?,
            TenantBackupRead => self.tenant_backup_read(args).await?,
            TenantRestoreWrite => self.tenant_restore_write(args).await?,
            TenantRestore => self.tenant_restore(args).await?,
            Save => self.save().await?,
            BgSave => self.background_save(args)?,
            BgRewriteAof => self.rewrite_log()?,
            LastSave => {
                let seconds = self.last_save_seconds();
                self.out.integer(seconds as i64)
            }
            WaitAof => self.wait_for_disk(args).await?,
            Shutdown => self.shutdown(args).await?,
            TenantList => self.tenant_list().await?,
            TenantUsage => self.tenant_usage(args).await?,
            Subscribe | PatternSubscribe | ShardSubscribe | Unsubscribe | PatternUnsubscribe
            | ShardUnsubscribe | Attach | Datagram | WaitKey | Auth | Hello | Quit | Reset
            | Multi | Exec | Discard | Watch | Unwatch | Fcall | FcallRo | FcallPlaced
            | PlacementFetch | PlacementCommit | PlacementFunction | PlacementLibrary
            | PlacementStats | FunctionLoad | FunctionList | FunctionDelete | FunctionFlush
            | FunctionLogs | FunctionStats => {
                return Err(Error::new("ERR Command not allowed inside a transaction"));
            }
        }
        Ok(())
    }

    fn find_tenant(&self, name: &[u8]) -> Result<Arc<Tenant>, Error> {
        let short = Some(name).filter(|name| name.len() <= hither_limits::connections::NAME_BYTES);
        let found = short.and_then(|name| self.shared.tenants.get(str::from_utf8(name).ok()?));
        found.ok_or_else(|| Error::quoting("ERR no such tenant '", name, "'"))
    }
}

/// The error for a subcommand of `command` with more words than it takes.
fn misused(args: Args<'_>, command: &str) -> Error {
    let before = "ERR unknown subcommand or wrong number of arguments for '";
    Error::quoting(before, args.at(1), &format!("'. Try {command} HELP."))
}
