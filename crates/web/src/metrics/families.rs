//! Every metric of a tenant and of a function. A name that has been released never changes.

use super::{Row, text::Number};
use crate::{
    FunctionReading,
    Kind::{self, Counter, Gauge},
};

pub(super) struct Family<T> {
    pub name: &'static str,
    pub kind: Kind,
    pub help: &'static str,
    pub read: fn(&T) -> Number,
}

macro_rules! families {
    ($($kind:ident $name:literal $help:literal |$it:ident| $read:expr;)*) => {
        &[$(Family { name: $name, kind: $kind, help: $help, read: |$it| $read.into() },)*]
    };
}

pub(super) const LATENCY: (&str, &str) = (
    "hither_command_latency_seconds",
    "The time from a command's arrival until its reply is ready to be sent.",
);
/// Every second bucket of the histogram from the first of these to the last, in microseconds.
pub(super) const LATENCY_BOUNDS_US: [u64; 9] =
    [16, 64, 256, 1024, 4096, 16_384, 65_536, 262_144, 1_048_576];

pub(super) const OF_TENANTS: &[Family<Row>] = families! {
    Counter "hither_commands_total" "Commands that the server has run." |it| it.reading.pulse.commands;
    Counter "hither_errors_total" "Commands that were answered with an error." |it| it.reading.errors;
    Counter "hither_slow_commands_total" "Commands that were slow enough for the slow log." |it| it.reading.slow_commands;
    Counter "hither_keyspace_hits_total" "Keys that were read and found." |it| it.reading.hits;
    Counter "hither_keyspace_misses_total" "Keys that were read and absent." |it| it.reading.misses;
    Counter "hither_writes_total" "Keys that were written." |it| it.reading.writes;
    Counter "hither_conflicts_total" "Attempts that the server ran again after a conflict." |it| it.reading.conflicts;
    Counter "hither_expired_keys_total" "Keys that the expiry sweep has removed." |it| it.reading.expired_keys;
    Counter "hither_evicted_keys_total" "Keys that were evicted at the quota." |it| it.reading.evicted_keys;
    Counter "hither_received_bytes_total" "Bytes of requests." |it| it.reading.received_bytes;
    Counter "hither_sent_bytes_total" "Bytes of replies." |it| it.reading.sent_bytes;
    Counter "hither_logins_total" "Connections that have logged in." |it| it.reading.logins;
    Counter "hither_refused_logins_total" "Logins with the right password that a limit refused." |it| it.reading.refused_logins;
    Counter "hither_cpu_seconds_total" "All the time that the server has spent for the tenant." |it| Number::Nanoseconds(it.reading.pulse.cpu_ns);
    Counter "hither_server_side_calls_total" "Calls of any function that ran on the server." |it| it.reading.server_calls;
    Counter "hither_client_side_calls_total" "Calls of any function that a remote client finished." |it| it.reading.client_calls;
    Counter "hither_call_errors_total" "Calls of any function that ended in an error." |it| it.reading.call_errors;
    Gauge "hither_memory_bytes" "All the memory that counts against the quota." |it| it.reading.pulse.memory_bytes;
    Gauge "hither_data_bytes" "The part of that which holds keys and values." |it| it.reading.data_bytes;
    Gauge "hither_memory_limit_bytes" "The quota of memory." |it| it.reading.memory_limit_bytes;
    Gauge "hither_keys" "Keys in all databases." |it| it.reading.keys.map_or(Number::Unknown, Number::Whole);
    Gauge "hither_connections" "Open connections." |it| it.reading.connections;
    Gauge "hither_connection_limit" "The quota of connections." |it| it.reading.connection_limit;
    Gauge "hither_blocked_connections" "Connections that wait in a blocking command." |it| it.reading.blocked_connections;
    Gauge "hither_attached_clients" "Processes that have mapped the tenant's memory." |it| it.reading.attached_clients;
    Gauge "hither_pinned_bytes" "Large values and buffers that attached clients keep alive." |it| it.reading.pinned_bytes;
    Gauge "hither_memory_corrupt" "1 while the tenant is out of service because its memory is corrupt." |it| u64::from(it.reading.is_corrupt);
    Gauge "hither_unlabelled_functions" "Functions that have been called and have no metrics of their own." |it| it.unlabelled_functions as u64;
};

pub(super) const OF_FUNCTIONS: &[Family<FunctionReading>] = families! {
    Counter "hither_function_server_side_calls_total" "Calls that ran on the server." |it| it.server_calls;
    Counter "hither_function_client_side_calls_total" "Calls that a remote client finished." |it| it.client_calls;
    Counter "hither_function_pushed_back_total" "Attempts that were handed back to a client." |it| it.pushed_back;
    Counter "hither_function_aborted_total" "Attempts on a client that failed validation." |it| it.aborted;
    Counter "hither_function_returned_total" "Calls that a client could not finish and sent back." |it| it.returned;
    Counter "hither_function_errors_total" "Calls that ended in an error." |it| it.errors;
    Counter "hither_function_kills_total" "Calls that the server stopped at a limit." |it| it.kills;
    Counter "hither_function_cpu_seconds_total" "The server's time in the function." |it| Number::Nanoseconds(it.cpu_ns);
    Counter "hither_function_reads_total" "Keys that the function has read on the server." |it| it.reads;
    Counter "hither_function_writes_total" "Keys that the function has written on the server." |it| it.writes;
};
