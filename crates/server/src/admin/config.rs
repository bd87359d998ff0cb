//! `CONFIG GET`. A tenant sees its own quotas under Redis's names; the operator also sees how the
//! server was started. Nobody sees a password.

use std::path::PathBuf;

use hither_commands::Glob;
use hither_limits::{ARGUMENT_BYTES, KEYSPACES};
use hither_resp::Args;

use super::Admin;
use crate::tenants::{Role, eviction_name};

impl Admin<'_> {
    pub(super) async fn config_get(&mut self, args: Args<'_>) {
        let mut matched = Vec::new();
        for (name, value) in self.visible_settings() {
            for pattern in args.skip(2) {
                self.transaction.pace(100).await;
                if Glob::ignoring_case(pattern)
                    .matches(self.transaction, name.as_bytes())
                    .await
                {
                    matched.push((name, value));
                    break;
                }
            }
        }
        self.out.map(matched.len());
        for (name, value) in matched {
            self.out.bulk(name);
            self.out.bulk(value);
        }
    }

    fn visible_settings(&self) -> Vec<(&'static str, String)> {
        let (quotas, settings) = (self.tenant.quotas(), &self.shared.settings);
        let fsync = settings.fsync.unwrap_or_default();
        let mut visible = vec![
            (
                "appendonly",
                if settings.dir.is_some() { "yes" } else { "no" }.to_owned(),
            ),
            ("appendfsync", fsync.name().replace("never", "no")),
            ("auto-aof-rewrite-percentage", "100".to_owned()),
            (
                "auto-aof-rewrite-min-size",
                settings.snapshot_after.to_string(),
            ),
            ("save", String::new()),
            ("databases", KEYSPACES.to_string()),
            ("maxclients", quotas.connections.to_string()),
            ("maxmemory", quotas.memory_bytes.to_string()),
            (
                "maxmemory-policy",
                eviction_name(quotas.eviction).to_owned(),
            ),
            ("proto-max-bulk-len", ARGUMENT_BYTES.to_string()),
            ("timeout", "0".to_owned()),
        ];
        if self.role == Role::Operator {
            let path = |path: &Option<PathBuf>| {
                path.as_ref()
                    .map_or_else(String::new, |it| it.display().to_string())
            };
            let yes_or_no = |yes| if yes { "yes" } else { "no" }.to_owned();
            visible.extend([
                ("bind", settings.bind.to_string()),
                ("port", self.shared.address.port().to_string()),
                ("socket", path(&settings.socket)),
                ("workers", self.shared.executor.workers().to_string()),
                ("memory", self.shared.tenants.pool.limit_bytes().to_string()),
                ("dir", path(&settings.dir)),
                ("fsync", fsync.name().to_owned()),
                ("snapshot-after", settings.snapshot_after.to_string()),
                ("pin", yes_or_no(settings.pin)),
                ("steal", yes_or_no(settings.steal)),
                ("spin-us", settings.spin_us.to_string()),
                (
                    "tls-port",
                    self.shared
                        .tls_address
                        .map_or(0, |it| it.port())
                        .to_string(),
                ),
                ("tls-cert", path(&settings.tls_cert)),
                ("tls-key", path(&settings.tls_key)),
            ]);
        }
        visible
    }
}
