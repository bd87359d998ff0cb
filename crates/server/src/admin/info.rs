//! `INFO`. Its figures are the caller's tenant's, as if that tenant had the server to itself. Only
//! the operator gets the section about the whole server.

use std::fmt::{Display, Write};

use hither_commands::Keyword;
use hither_resp::Args;
use hither_store::{Clock, Mode, Transaction};

use super::{Admin, REDIS_VERSION};
use crate::{
    channels::Family,
    human_size,
    tenants::{Role, eviction_name},
};

type Section = fn(&Admin<'_>, &mut Fields);

/// As in Redis, these come only when they are named, or with `all`.
const LONG_SECTIONS: [&str; 2] = ["Commandstats", "Latencystats"];

const SECTIONS: [(&str, Section); 17] = [
    ("Server", server),
    ("Clients", clients),
    ("Memory", memory),
    ("Persistence", super::persistence::info),
    ("Stats", stats),
    ("Replication", replication),
    ("CPU", cpu),
    ("Modules", |_, _| {}),
    ("Commandstats", super::command_stats::commands),
    ("Errorstats", super::command_stats::errors),
    ("Latencystats", super::command_stats::latencies),
    ("Cluster", |_, fields| {
        fields.add(&[("cluster_enabled", &0)])
    }),
    ("Attach", attach),
    ("Placement", placement),
    ("Datagrams", datagrams),
    ("Tenants", tenants),
    ("Keyspace", keyspace),
];

pub(super) struct Fields(String);

impl Fields {
    pub fn add(&mut self, fields: &[(&str, &dyn Display)]) {
        for (name, value) in fields {
            let _ = write!(self.0, "{name}:{value}\r\n");
        }
    }

    fn add_size(&mut self, name: &str, bytes: usize) {
        self.add(&[
            (name, &bytes),
            (&format!("{name}_human"), &human_size(bytes)),
        ]);
    }
}

impl Admin<'_> {
    pub(super) async fn info(&mut self, args: Args<'_>) {
        let is_usual = |name| !LONG_SECTIONS.contains(&name);
        let mut wanted = SECTIONS.map(|(name, _)| args.len() == 1 && is_usual(name));
        for word in args.skip(1) {
            let keyword = Keyword::new(word);
            let all = matches!(keyword.name(), b"all" | b"everything");
            for (wanted, (name, _)) in wanted.iter_mut().zip(SECTIONS) {
                *wanted |= all
                    || (keyword.name() == b"default" && is_usual(name))
                    || word.eq_ignore_ascii_case(name.as_bytes());
            }
            self.transaction.pace(100).await;
        }
        let mut fields = Fields(String::new());
        for (wanted, (name, section)) in wanted.into_iter().zip(SECTIONS) {
            if wanted && (!matches!(name, "Datagrams" | "Tenants") || self.role == Role::Operator) {
                let gap = if fields.0.is_empty() { "" } else { "\r\n" };
                let _ = write!(fields.0, "{gap}# {name}\r\n");
                let before_bytes = fields.0.len();
                section(self, &mut fields);
                self.transaction
                    .pace(5 * (fields.0.len() - before_bytes))
                    .await;
            }
        }
        self.out.verbatim(&fields.0);
    }
}

fn server(admin: &Admin<'_>, fields: &mut Fields) {
    let uptime = admin.shared.executor.uptime().as_secs();
    fields.add(&[
        ("redis_version", &REDIS_VERSION),
        ("server_name", &"hither"),
        ("hither_version", &env!("CARGO_PKG_VERSION")),
        ("redis_mode", &"standalone"),
        ("os", &"Linux"),
        ("arch_bits", &usize::BITS),
        ("multiplexing_api", &"epoll"),
        ("io_threads_active", &0),
        ("process_id", &std::process::id()),
        ("run_id", &admin.shared.run_id),
        ("tcp_port", &admin.shared.address.port()),
        ("server_time_usec", &(Clock::System.now_ms() * 1000)),
        ("uptime_in_seconds", &uptime),
        ("uptime_in_days", &(uptime / 86_400)),
        ("tenant", &admin.tenant.name),
    ]);
}

fn clients(admin: &Admin<'_>, fields: &mut Fields) {
    fields.add(&[
        ("connected_clients", &admin.tenant.connections()),
        ("maxclients", &admin.tenant.quotas().connections),
        ("blocked_clients", &admin.tenant.waiters.len()),
        ("tracking_clients", &0),
        ("pubsub_clients", &admin.tenant.channels.subscribers()),
        ("total_blocking_keys", &admin.tenant.waiters.keys()),
    ]);
}

fn memory(admin: &Admin<'_>, fields: &mut Fields) {
    let (quotas, usage) = (admin.tenant.quotas(), admin.transaction.store().usage());
    let used_bytes = admin.tenant.account.used_bytes();
    fields.add_size("used_memory", used_bytes);
    let resident_bytes = used_bytes.saturating_add(usage.warm_bytes);
    let dataset_bytes = usage.used_bytes.saturating_sub(usage.slack_bytes);
    let (libraries, functions) = admin.tenant.libraries.counts();
    fields.add_size("used_memory_rss", resident_bytes);
    fields.add_size("used_memory_peak", admin.tenant.account.peak_bytes());
    fields.add(&[
        ("used_memory_dataset", &dataset_bytes),
        (
            "used_memory_overhead",
            &used_bytes.saturating_sub(dataset_bytes),
        ),
        ("used_memory_lua", &0),
        ("number_of_cached_scripts", &0),
        ("number_of_functions", &functions),
        ("number_of_libraries", &libraries),
        (
            "mem_fragmentation_ratio",
            &format!("{:.2}", resident_bytes as f64 / used_bytes.max(1) as f64),
        ),
        ("mem_fragmentation_bytes", &usage.warm_bytes),
    ]);
    fields.add_size("maxmemory", quotas.memory_bytes);
    fields.add(&[("maxmemory_policy", &eviction_name(quotas.eviction))]);
}

fn stats(admin: &Admin<'_>, fields: &mut Fields) {
    let (total, (expired, evicted)) = (
        admin.tenant.usage.total(),
        admin.transaction.store().removed_keys(),
    );
    fields.add(&[
        ("total_connections_received", &total.logins),
        ("total_commands_processed", &total.commands),
        ("total_net_input_bytes", &total.bytes_in),
        ("total_net_output_bytes", &total.bytes_out),
        ("rejected_connections", &total.refused_logins),
        ("expired_keys", &expired),
        ("evicted_keys", &evicted),
        ("keyspace_hits", &total.hits),
        ("keyspace_misses", &total.misses),
        ("total_error_replies", &total.errors),
        ("transaction_conflicts", &total.conflicts),
        (
            "slowlog_commands_count",
            &admin.tenant.monitor.slow_log.lock().total(),
        ),
        ("latest_fork_usec", &0),
    ]);
    // A wrong user belongs to no tenant.
    if admin.role == Role::Operator {
        fields.add(&[(
            "acl_access_denied_auth",
            &admin.shared.tenants.wrong_passwords(),
        )]);
    }
    let channels = &admin.tenant.channels;
    fields.add(&[
        ("pubsub_channels", &channels.count(Family::Channel)),
        ("pubsub_patterns", &channels.count(Family::Pattern)),
        ("pubsubshard_channels", &channels.count(Family::Shard)),
        (
            "client_output_buffer_limit_disconnections",
            &channels.overflows(),
        ),
    ]);
}

fn replication(_: &Admin<'_>, fields: &mut Fields) {
    fields.add(&[
        ("role", &"master"),
        ("connected_slaves", &0),
        ("master_repl_offset", &0),
        ("repl_backlog_active", &0),
    ]);
}

/// The workers' time is not divided into user and system time, so all of it counts as the first.
fn cpu(admin: &Admin<'_>, fields: &mut Fields) {
    let seconds = format!(
        "{:.6}",
        admin.tenant.cpu_time(&admin.shared.executor).as_secs_f64()
    );
    fields.add(&[("used_cpu_sys", &"0.000000"), ("used_cpu_user", &seconds)]);
}

fn attach(admin: &Admin<'_>, fields: &mut Fields) {
    let lines = crate::attach::info_lines(admin.tenant);
    fields.add(&[
        (
            "attach_allowed",
            &u8::from(admin.tenant.quotas().attach && admin.shared.lifeline.is_some()),
        ),
        (
            "attach_protection",
            &hither_store::Protection::available().name(),
        ),
        ("attached_clients", &lines.len()),
        (
            "memory_corrupt",
            &u8::from(admin.tenant.store().is_corrupt()),
        ),
    ]);
    lines
        .iter()
        .for_each(|(name, line)| fields.add(&[(name, line)]));
}

fn placement(admin: &Admin<'_>, fields: &mut Fields) {
    let libraries = &admin.tenant.libraries;
    for (name, count) in libraries.total_usage().placement_counts() {
        fields.add(&[(&format!("calls_{name}"), &count)]);
    }
    for transport in crate::net::Transport::ALL {
        let name = format!("read_cost_{}_ns", transport.name());
        fields.add(&[(&name, &libraries.costs.read_ns(transport))]);
    }
    fields.add(&[("start_cost_ns", &libraries.costs.start_ns())]);
}

fn datagrams(admin: &Admin<'_>, fields: &mut Fields) {
    let Some(datagrams) = &admin.shared.datagrams else {
        return;
    };
    fields.add(&[("datagram_tokens", &datagrams.tokens())]);
    for (fate, count) in datagrams.counts() {
        fields.add(&[(&format!("datagrams_{fate}"), &count)]);
    }
}

fn tenants(admin: &Admin<'_>, fields: &mut Fields) {
    let shared = admin.shared;
    fields.add(&[
        ("tenants", &shared.tenants.count()),
        ("workers", &shared.executor.workers()),
        ("stolen_tasks", &shared.executor.steals()),
        ("server_connections", &shared.capacity.open()),
        ("server_maxclients", &shared.capacity.most_connections),
        ("server_rejected_connections", &shared.capacity.refused()),
        ("server_instances", &shared.tenants.functions.instances()),
    ]);
    fields.add_size("server_used_memory", shared.tenants.pool.used_bytes());
    fields.add_size("server_maxmemory", shared.tenants.pool.limit_bytes());
}

fn keyspace(admin: &Admin<'_>, fields: &mut Fields) {
    let counts = admin.transaction.recent_counts().into_iter().enumerate();
    for (number, counts) in counts.filter(|(_, counts)| counts.keys > 0) {
        let (keys, expiring) = (counts.keys, counts.expiring);
        let ttl_ms = (expiring > 0)
            .then(|| estimate_ttl_ms(admin, number))
            .flatten();
        let summary = format!(
            "keys={keys},expires={expiring},avg_ttl={}",
            ttl_ms.unwrap_or(0)
        );
        fields.add(&[(&format!("db{number}"), &summary)]);
    }
}

/// The mean time left to those of a keyspace's first keys that expire. Their order is that of a hash.
fn estimate_ttl_ms(admin: &Admin<'_>, keyspace: usize) -> Option<u128> {
    const SAMPLE_KEYS: usize = 64;
    // In the command's own transaction, a scan would make `EXEC` conflict with every write.
    let mut transaction = Transaction::new(admin.transaction.store().clone());
    transaction.try_begin(Mode::ReadOnly).then_some(())?;
    transaction.select(keyspace);
    let (now_ms, mut sum_ms, mut count) = (transaction.now_ms(), 0, 0);
    transaction.scan(0, SAMPLE_KEYS, |_, entry| {
        if let Some(deadline_ms) = entry.deadline_ms() {
            sum_ms += u128::from(deadline_ms.saturating_sub(now_ms));
            count += 1;
        }
    });
    sum_ms.checked_div(count)
}
