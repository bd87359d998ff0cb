//! Reading one tenant's figures. It takes only locks that are held for moments, and never waits for
//! the arena's.

use std::{sync::Arc, time::Instant};

use hither_store::{Mode, Store, Transaction};
use hither_web::{AttachedClient, FunctionReading, Pulse, Reading, Watched};

use crate::{executor::Executor, functions::FunctionUsage, tenants::Tenant};

pub(super) struct Watch {
    pub tenant: Arc<Tenant>,
    pub executor: Arc<Executor>,
}

fn count_keys(store: Arc<Store>) -> Option<u64> {
    let mut transaction = Transaction::new(store);
    let has_begun = transaction.try_begin_timeless(Mode::ReadOnly);
    // An attached client can write any count.
    let counts = has_begun.then(|| transaction.recent_counts())?;
    let keys = counts.iter().fold(0, |sum, it| it.keys.saturating_add(sum));
    (!transaction.store().is_corrupt()).then_some(keys)
}

fn describe(library: &str, name: &str, usage: &FunctionUsage) -> FunctionReading {
    FunctionReading {
        name: name.to_owned(),
        library: library.to_owned(),
        server_calls: usage.calls,
        client_calls: usage.on_client,
        pushed_back: usage.pushed_back,
        aborted: usage.aborted,
        returned: usage.returned,
        errors: usage.errors,
        kills: usage.kills,
        cpu_ns: usage.cpu_ns,
        reads: usage.data.reads,
        writes: usage.data.writes,
    }
}

impl Watched for Watch {
    fn name(&self) -> &str {
        &self.tenant.name
    }

    fn serial(&self) -> u64 {
        self.tenant.monitor.serial
    }

    fn pulse(&self) -> Pulse {
        let tenant = &self.tenant;
        let latency = tenant.monitor.commands.lock().latency;
        Pulse {
            commands: tenant.usage.total().commands,
            cpu_ns: tenant.cpu_time(&self.executor).as_nanos() as u64,
            memory_bytes: tenant.account.used_bytes() as u64,
            latency,
        }
    }

    fn reading(&self) -> Reading {
        let (tenant, store, attached) = (&self.tenant, self.tenant.store(), self.attached());
        let (total, calls) = (tenant.usage.total(), tenant.libraries.total_usage());
        let (quotas, (expired_keys, evicted_keys)) = (tenant.quotas(), store.removed_keys());
        let slow_commands = tenant.monitor.slow_log.lock().total();
        Reading {
            pulse: self.pulse(),
            errors: total.errors,
            slow_commands,
            hits: total.hits,
            misses: total.misses,
            writes: total.writes,
            conflicts: total.conflicts,
            received_bytes: total.bytes_in,
            sent_bytes: total.bytes_out,
            logins: total.logins,
            refused_logins: total.refused_logins,
            expired_keys,
            evicted_keys,
            server_calls: calls.calls,
            client_calls: calls.on_client,
            call_errors: calls.errors,
            data_bytes: store.usage().used_bytes as u64,
            memory_limit_bytes: quotas.memory_bytes as u64,
            connections: tenant.connections() as u64,
            connection_limit: quotas.connections.into(),
            blocked_connections: tenant.waiters.len() as u64,
            attached_clients: attached.len() as u64,
            pinned_bytes: (attached.iter()).fold(0, |sum, it| it.pinned_bytes.saturating_add(sum)),
            is_corrupt: store.is_corrupt(),
            keys: count_keys(store),
        }
    }

    fn functions(&self, least_calls: u64) -> (Vec<FunctionReading>, usize) {
        let (mut found, mut count) = (Vec::new(), 0);
        self.tenant.libraries.visit_usage(|library, name, usage| {
            count += 1;
            if usage.calls + usage.on_client >= least_calls {
                found.push(describe(library, name, usage));
            }
        });
        (found, count)
    }

    fn labelled_functions(&self) -> (Vec<FunctionReading>, usize) {
        let (mut labels, now) = (self.tenant.monitor.labels.lock(), Instant::now());
        let (mut labelled, mut unlabelled) = (Vec::new(), 0);
        self.tenant.libraries.visit_usage(|library, name, usage| {
            let is_used = *usage != FunctionUsage::default();
            match labels.place(name, is_used, now) {
                Some(place) => labelled.push((place, describe(library, name, usage))),
                None => unlabelled += usize::from(is_used),
            }
        });
        labels.forget_gone(now);
        labelled.sort_unstable_by_key(|it| it.0);
        (labelled.into_iter().map(|it| it.1).collect(), unlabelled)
    }

    fn attached(&self) -> Vec<AttachedClient> {
        let clients = self.tenant.attached();
        if clients.is_empty() {
            return Vec::new();
        }
        let holdings = self.tenant.store().holdings();
        let described = clients.into_iter().map(|(owner, client)| {
            let held = holdings.get(&owner).copied().unwrap_or_default();
            AttachedClient {
                pid: client.pid,
                user: client.user,
                protection: client.protection.name(),
                pins: held.pins as u64,
                pinned_bytes: held.pinned_bytes as u64,
                commits_held_back: held.commits_held_back,
                holds_lock: held.has_lock,
            }
        });
        described.collect()
    }
}
