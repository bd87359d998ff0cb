//! The metrics about the whole server, which only the operator gets.

use std::{
    fs,
    time::{Duration, SystemTime},
};

use hither_journal::Status;
use hither_web::{
    Figure,
    Kind::{Counter, Gauge},
};
use rustix::time::{ClockId, clock_gettime};

use crate::shared::Shared;

macro_rules! figures {
    ($($kind:ident $name:literal $help:literal $value:expr;)*) => {
        [$(Figure { name: $name, kind: $kind, help: $help, label: None, value: ($value) as f64 },)*]
    };
}

pub(super) fn of_server(shared: &Shared, started: SystemTime) -> Vec<Figure> {
    let Shared {
        tenants,
        capacity,
        executor,
        ..
    } = shared;
    let mut all = vec![Figure {
        name: "hither_build_info",
        kind: Gauge,
        help: "Always 1, with the version as a label.",
        label: Some(("version", env!("CARGO_PKG_VERSION").to_owned())),
        value: 1.0,
    }];
    all.extend(figures! {
        Gauge "hither_server_tenants" "Tenants, the operator's included." tenants.count();
        Gauge "hither_server_workers" "Worker threads." executor.workers();
        Counter "hither_server_stolen_tasks_total" "Tasks that have moved to another worker." executor.steals();
        Gauge "hither_server_connections" "Connections, and other file descriptors that are held for tenants." capacity.open();
        Gauge "hither_server_connection_limit" "The most of those." capacity.most_connections;
        Counter "hither_server_refused_connections_total" "Connections that were refused at that limit." capacity.refused();
        Counter "hither_server_wrong_passwords_total" "Logins with a wrong user or password, on any port." tenants.wrong_passwords();
        Gauge "hither_server_memory_bytes" "The memory of all tenants, reservations included." tenants.pool.used_bytes();
        Gauge "hither_server_memory_limit_bytes" "The most of that." tenants.pool.limit_bytes();
        Gauge "hither_server_instances" "Instances of libraries, busy or idle." tenants.functions.instances();
    });
    all.extend(
        tenants
            .journal
            .get()
            .into_iter()
            .flat_map(|it| of_journal(&it.status())),
    );
    let fates = shared.datagrams.iter().flat_map(|it| it.counts());
    all.extend(fates.map(|(fate, packets)| Figure {
        name: "hither_datagrams_total",
        kind: Counter,
        help: "Packets, by what became of them.",
        label: Some(("fate", fate.to_owned())),
        value: packets as f64,
    }));
    all.extend(of_process(started));
    all
}

fn of_journal(status: &Status) -> impl Iterator<Item = Figure> + use<> {
    let all = figures! {
        Gauge "hither_journal_fault" "1 while writes are refused because of the disk." u8::from(status.fault.is_some());
        Gauge "hither_journal_log_bytes" "The size of the log since the newest snapshot." status.log_bytes;
        Counter "hither_journal_syncs_total" "How often the log has been synced." status.syncs;
        Counter "hither_journal_delays_total" "How often a tenant's writes had to wait for the disk to catch up." status.delays;
        Counter "hither_journal_snapshots_total" "Snapshots that have been finished." status.snapshots;
        Gauge "hither_journal_snapshot_bytes" "The size of the newest snapshot." status.snapshot_bytes;
        Gauge "hither_journal_snapshot_timestamp_seconds" "When it was finished, or else when the server started." status.snapshot_seconds;
        Gauge "hither_journal_snapshot_failed" "1 if the last attempt at a snapshot failed." u8::from(status.snapshot_failure.is_some());
    };
    all.into_iter()
}

/// These have the names that Prometheus's own client libraries use.
fn of_process(started: SystemTime) -> impl Iterator<Item = Figure> {
    let cpu = Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
    let started = started
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    let sizes = fs::read_to_string("/proc/self/statm").unwrap_or_default();
    let pages = sizes
        .split(' ')
        .nth(1)
        .and_then(|it| it.parse::<usize>().ok());
    let resident = pages.into_iter().flat_map(|pages| figures! {
        Gauge "process_resident_memory_bytes" "The memory that the process has resident." pages * rustix::param::page_size();
    });
    resident.chain(figures! {
        Counter "process_cpu_seconds_total" "The CPU time of all the server's threads." cpu.as_secs_f64();
        Gauge "process_start_time_seconds" "When the server started, since 1970." started.as_secs();
    })
}
