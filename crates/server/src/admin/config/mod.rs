//! `CONFIG`. A tenant sees its own quotas under Redis's names, and the few settings that its
//! clients depend on; the operator also sees how the server runs. Nobody sees a password.

mod set;

use hither_commands::Glob;
use hither_limits::{ARGUMENT_BYTES, KEYSPACES};
use hither_resp::Args;

use super::Admin;
use crate::{
    Setting,
    tenants::{Role, eviction_name},
};

/// The settings that any login may read.
const PUBLIC: [&str; 5] = [
    "latency-monitor-threshold",
    "appendfsync",
    "auto-aof-rewrite-min-size",
    "slowlog-log-slower-than",
    "slowlog-max-len",
];

/// What stands behind a name.
#[derive(Clone, Copy)]
enum Source {
    Setting(Setting),
    /// This option of `TENANT SET`, for the caller's tenant.
    Quota(&'static str),
    /// Something that Redis can be told and Hither cannot, with the reason.
    Fixed(&'static str),
}

struct Entry {
    name: &'static str,
    value: String,
    source: Source,
}

impl Admin<'_> {
    pub(super) async fn config_get(&mut self, args: Args<'_>) {
        let mut matched = Vec::new();
        for entry in self.visible_entries() {
            for pattern in args.skip(2) {
                self.transaction.pace(100).await;
                if Glob::ignoring_case(pattern)
                    .matches(self.transaction, entry.name.as_bytes())
                    .await
                {
                    matched.push(entry);
                    break;
                }
            }
        }
        self.out.map(matched.len());
        for entry in matched {
            self.out.bulk(entry.name);
            self.out.bulk(entry.value);
        }
    }

    fn visible_entries(&self) -> Vec<Entry> {
        let mut entries = self.redis_entries();
        for setting in Setting::all() {
            let value = self.shared.settings.value(setting);
            let is_visible = |name: &&str| self.role == Role::Operator || PUBLIC.contains(name);
            entries.extend(setting.names().filter(is_visible).map(|name| Entry {
                name,
                value: match name == setting.name() {
                    true => value.text(),
                    false => value.redis_text(),
                },
                source: Source::Setting(setting),
            }));
        }
        entries
    }

    /// Redis's names for what is no setting here.
    fn redis_entries(&self) -> Vec<Entry> {
        const BUILT_IN: Source = Source::Fixed("it is built in");
        let quotas = self.tenant.quotas();
        let is_durable = self.shared.settings.dir.is_some();
        let entry = |name, value: &dyn ToString, source| Entry {
            name,
            value: value.to_string(),
            source,
        };
        let (policy, by_dir) = (
            eviction_name(quotas.eviction),
            Source::Fixed("it follows --dir, which takes a restart"),
        );
        vec![
            entry("maxmemory", &quotas.memory_bytes, Source::Quota("MEMORY")),
            entry("maxmemory-policy", &policy, Source::Quota("EVICTION")),
            entry(
                "maxclients",
                &quotas.connections,
                Source::Quota("CONNECTIONS"),
            ),
            entry("appendonly", &if is_durable { "yes" } else { "no" }, by_dir),
            entry(
                "save",
                &"",
                Source::Fixed("snapshots follow the size of the log; see snapshot-after"),
            ),
            entry("auto-aof-rewrite-percentage", &100, BUILT_IN),
            entry("databases", &KEYSPACES, BUILT_IN),
            entry("proto-max-bulk-len", &ARGUMENT_BYTES, BUILT_IN),
            entry("timeout", &0, BUILT_IN),
        ]
    }
}
