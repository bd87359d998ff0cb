//! The server's settings. One field declares each for the flags, the environment, the configuration
//! file and `CONFIG`. Its `alias` is Redis's name for it, and the type [`Live`] lets `CONFIG SET` change it.

mod catalog;
mod choices;
mod live;
mod machine;
mod value;

use std::{
    net::{IpAddr, ToSocketAddrs},
    path::PathBuf,
    thread,
};

use clap::{
    ArgAction,
    builder::{EnumValueParser, PathBufValueParser, TypedValueParser},
    value_parser,
};
use hither_limits::{KIB, MIB};

pub(crate) use self::value::Value;
pub use self::{
    catalog::Setting,
    choices::{Fsync, LogFormat, LogLevel},
    live::{Live, LivePath},
};
use self::{catalog::declare, live::live, machine::available_bytes};
use crate::parse_size;

declare! {
    /// How the server runs.
    #[derive(Clone, Debug, clap::Args)]
    pub struct Settings {
        /// The address to listen on. Without a password only this machine may connect
        #[arg(long, env = "HITHER_BIND", value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = parse_address)]
        pub bind: IpAddr,
        /// The TCP port; 0 picks a free one
        #[arg(long, env = "HITHER_PORT", default_value_t = 6379)]
        pub port: u16,
        /// Also listen on this Unix socket
        #[arg(long, env = "HITHER_SOCKET", alias = "unixsocket", value_name = "PATH")]
        pub socket: Option<PathBuf>,
        /// Worker threads [default: one for each core]
        #[arg(long, env = "HITHER_WORKERS", value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
        pub workers: Option<u16>,
        /// The memory of all tenants together, such as 512mb or 2GiB [default: three quarters of the machine's]
        #[arg(long, env = "HITHER_MEMORY", value_name = "SIZE", value_parser = parse_memory)]
        pub memory: Option<usize>,
        /// Keep the data in this directory, which is made if need be [default: in memory only]
        #[arg(long, env = "HITHER_DIR", value_name = "DIR")]
        pub dir: Option<PathBuf>,
        /// When writes reach the disk: before their replies, within a second, or when the kernel chooses [default: everysec]
        #[arg(long, env = "HITHER_FSYNC", alias = "appendfsync", value_name = "always|everysec|never", ignore_case = true,
              hide_possible_values = true)]
        pub fsync: Option<Fsync>,
        /// Start a snapshot once the log is this large, and as large as the last snapshot
        #[arg(long, env = "HITHER_SNAPSHOT_AFTER", alias = "auto-aof-rewrite-min-size", value_name = "SIZE", default_value = "64mb",
              value_parser = live(parse_log_size))]
        pub snapshot_after: Live<usize>,
        /// Keep the compiled JavaScript engine in this directory, so that a restart need not compile it
        #[arg(long, env = "HITHER_ENGINE_CACHE", value_name = "DIR")]
        pub engine_cache: Option<PathBuf>,
        /// Pin each worker to one of the cores that the process may use
        #[arg(long, env = "HITHER_PIN", value_name = "yes|no", default_value = "no", num_args = 0..=1,
              default_missing_value = "yes", action = ArgAction::Set, value_parser = parse_switch)]
        pub pin: bool,
        /// Let idle workers take connections from busy ones
        #[arg(long, env = "HITHER_STEAL", value_name = "yes|no", default_value = "yes", action = ArgAction::Set,
              value_parser = parse_switch)]
        pub steal: bool,
        /// Poll for this many microseconds before sleeping, which trades CPU time for latency
        #[arg(long, env = "HITHER_SPIN_US", value_name = "N", default_value = "0", value_parser = live(value_parser!(u32).range(..=1_000_000)))]
        pub spin_us: Live<u32>,
        /// Never sleep: each worker takes a whole core, for the lowest latency on every transport
        #[arg(long, env = "HITHER_BUSY_POLL", value_name = "yes|no", default_value = "no", num_args = 0..=1,
              default_missing_value = "yes", action = ArgAction::Set, value_parser = parse_switch)]
        pub busy_poll: bool,
        /// Also take requests in UDP packets, which are not encrypted, on this port and one more for each further worker; 0 picks free ones
        #[arg(long, env = "HITHER_UDP_PORT", value_name = "PORT")]
        pub udp_port: Option<u16>,
        /// Take those packets past the kernel on this interface, with AF_XDP. --udp-port then defaults to --port
        #[arg(long, env = "HITHER_XDP", value_name = "INTERFACE")]
        pub xdp: Option<String>,
        /// The least important lines to log
        #[arg(long, env = "HITHER_LOG_LEVEL", alias = "loglevel", value_name = "LEVEL", default_value = "info", ignore_case = true,
              value_parser = live(EnumValueParser::<LogLevel>::new()))]
        pub log_level: Live<LogLevel>,
        /// Log lines of text, or one JSON object on each line
        #[arg(long, env = "HITHER_LOG_FORMAT", value_name = "FORMAT", default_value = "text", ignore_case = true)]
        pub log_format: LogFormat,
        /// Also listen for TLS on this port; 0 picks a free one
        #[arg(long, env = "HITHER_TLS_PORT", value_name = "PORT")]
        pub tls_port: Option<u16>,
        /// The TLS certificate chain, in PEM
        #[arg(long, env = "HITHER_TLS_CERT", alias = "tls-cert-file", value_name = "FILE", value_parser = PathBufValueParser::new().map(LivePath::new))]
        pub tls_cert: Option<LivePath>,
        /// The TLS private key, in PEM
        #[arg(long, env = "HITHER_TLS_KEY", alias = "tls-key-file", value_name = "FILE", value_parser = PathBufValueParser::new().map(LivePath::new))]
        pub tls_key: Option<LivePath>,
        /// Serve metrics, health routes and the web console over HTTP on this port; 0 picks a free one
        #[arg(long, env = "HITHER_METRICS_PORT", value_name = "PORT")]
        pub metrics_port: Option<u16>,
        /// The address of the metrics port [default: that of --bind]
        #[arg(long, env = "HITHER_METRICS_BIND", value_name = "ADDRESS", value_parser = parse_address)]
        pub metrics_bind: Option<IpAddr>,
        /// Speak HTTPS on the metrics port, with --tls-cert and --tls-key
        #[arg(long, env = "HITHER_METRICS_TLS", value_name = "yes|no", default_value = "no", num_args = 0..=1,
              default_missing_value = "yes", action = ArgAction::Set, value_parser = parse_switch)]
        pub metrics_tls: bool,
        /// Offer the web console on the metrics port
        #[arg(long, env = "HITHER_CONSOLE", value_name = "yes|no", default_value = "yes", action = ArgAction::Set,
              value_parser = parse_switch)]
        pub console: bool,
        /// SLOWLOG keeps commands that take this many microseconds; 0 keeps all, and -1 none
        #[arg(long, env = "HITHER_SLOWLOG_LOG_SLOWER_THAN", value_name = "MICROSECONDS", default_value = "10000",
              allow_negative_numbers = true, value_parser = live(value_parser!(i64).range(-1..)))]
        pub slowlog_log_slower_than: Live<i64>,
        /// The most entries in each tenant's SLOWLOG
        #[arg(long, env = "HITHER_SLOWLOG_MAX_LEN", value_name = "N", default_value = "128", value_parser = live(value_parser!(u32)))]
        pub slowlog_max_len: Live<u32>,
        /// LATENCY notes events that take this many milliseconds; 0 notes none
        #[arg(long, env = "HITHER_LATENCY_MONITOR_THRESHOLD", value_name = "MILLISECONDS", default_value = "0",
              value_parser = live(value_parser!(u32)))]
        pub latency_monitor_threshold: Live<u32>,
    }
}

impl Settings {
    pub(crate) fn worker_count(&self) -> usize {
        let cores = || {
            thread::available_parallelism()
                .map_or(1, usize::from)
                .min(256)
        };
        self.workers.map_or_else(cores, usize::from)
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        let available_bytes = available_bytes();
        if self.memory.is_some_and(|bytes| bytes > available_bytes) {
            tracing::warn!(
                available_bytes,
                "--memory is more than the machine or the cgroup has, so the kernel may end the server before it refuses a write"
            );
        }
        self.memory.unwrap_or(available_bytes / 4 * 3)
    }
}

fn parse_address(text: &str) -> Result<IpAddr, String> {
    let found = (text.trim().trim_start_matches('[').trim_end_matches(']'), 0)
        .to_socket_addrs()
        .ok()
        .and_then(|all| all.min_by_key(|it| it.is_ipv6()));
    found
        .map(|it| it.ip())
        .ok_or("it is neither an IP address nor a known host name".to_owned())
}

fn parse_switch(text: &str) -> Result<bool, &'static str> {
    match &*text.to_ascii_lowercase() {
        "yes" | "y" | "true" | "t" | "on" | "1" => Ok(true),
        "no" | "n" | "false" | "f" | "off" | "0" => Ok(false),
        _ => Err("it is yes or no"),
    }
}

fn parse_memory(text: &str) -> Result<usize, String> {
    Some(parse_size(text)?)
        .filter(|&bytes| bytes >= MIB)
        .ok_or("the server needs at least 1mb".to_owned())
}

fn parse_log_size(text: &str) -> Result<usize, String> {
    Some(parse_size(text)?)
        .filter(|&bytes| bytes >= 4 * KIB)
        .ok_or("it is at least 4kb".to_owned())
}
