//! The server's settings, each declared once for flags, the environment and the configuration file.

use std::{
    fs,
    net::{IpAddr, ToSocketAddrs},
    path::{Path, PathBuf},
    thread,
};

use clap::{ArgAction, builder::BoolishValueParser, value_parser};
use hither_journal::Policy;
use hither_limits::{KIB, MIB};

use crate::parse_size;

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
    #[arg(long, env = "HITHER_SOCKET", value_name = "PATH")]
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
    #[arg(
        long,
        env = "HITHER_FSYNC",
        value_name = "always|everysec|never",
        ignore_case = true,
        hide_possible_values = true
    )]
    pub fsync: Option<Fsync>,
    /// Start a snapshot once the log is this large, and as large as the last snapshot
    #[arg(long, env = "HITHER_SNAPSHOT_AFTER", value_name = "SIZE", default_value = "64mb", value_parser = parse_log_size)]
    pub snapshot_after: usize,
    /// Keep the compiled JavaScript engine in this directory, so that a restart need not compile it
    #[arg(long, env = "HITHER_ENGINE_CACHE", value_name = "DIR")]
    pub engine_cache: Option<PathBuf>,
    /// Pin each worker to one of the cores that the process may use
    #[arg(long, env = "HITHER_PIN", value_name = "yes|no", default_value = "no", num_args = 0..=1,
          default_missing_value = "yes", action = ArgAction::Set, value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub pin: bool,
    /// Let idle workers take connections from busy ones
    #[arg(long, env = "HITHER_STEAL", value_name = "yes|no", default_value = "yes", action = ArgAction::Set,
          value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub steal: bool,
    /// Poll for this many microseconds before sleeping, which trades CPU time for latency
    #[arg(long, env = "HITHER_SPIN_US", value_name = "N", default_value_t = 0)]
    pub spin_us: u32,
    /// Also listen for TLS on this port; 0 picks a free one
    #[arg(long, env = "HITHER_TLS_PORT", value_name = "PORT")]
    pub tls_port: Option<u16>,
    /// The TLS certificate chain, in PEM
    #[arg(long, env = "HITHER_TLS_CERT", value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,
    /// The TLS private key, in PEM
    #[arg(long, env = "HITHER_TLS_KEY", value_name = "FILE")]
    pub tls_key: Option<PathBuf>,
    /// Serve metrics, health routes and the web console over HTTP on this port; 0 picks a free one
    #[arg(long, env = "HITHER_METRICS_PORT", value_name = "PORT")]
    pub metrics_port: Option<u16>,
    /// The address of the metrics port [default: that of --bind]
    #[arg(long, env = "HITHER_METRICS_BIND", value_name = "ADDRESS", value_parser = parse_address)]
    pub metrics_bind: Option<IpAddr>,
    /// Speak HTTPS on the metrics port, with --tls-cert and --tls-key
    #[arg(long, env = "HITHER_METRICS_TLS", value_name = "yes|no", default_value = "no", num_args = 0..=1,
          default_missing_value = "yes", action = ArgAction::Set, value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub metrics_tls: bool,
    /// Offer the web console on the metrics port
    #[arg(long, env = "HITHER_CONSOLE", value_name = "yes|no", default_value = "yes", action = ArgAction::Set,
          value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub console: bool,
    /// SLOWLOG keeps commands that take this many microseconds; 0 keeps all, and -1 none
    #[arg(long, env = "HITHER_SLOWLOG_LOG_SLOWER_THAN", value_name = "MICROSECONDS", default_value_t = 10_000,
          allow_negative_numbers = true, value_parser = value_parser!(i64).range(-1..))]
    pub slowlog_log_slower_than: i64,
    /// The most entries in each tenant's SLOWLOG
    #[arg(long, env = "HITHER_SLOWLOG_MAX_LEN", value_name = "N", default_value_t = 128)]
    pub slowlog_max_len: u32,
    /// LATENCY notes events that take this many milliseconds; 0 notes none
    #[arg(long, env = "HITHER_LATENCY_MONITOR_THRESHOLD", value_name = "MILLISECONDS", default_value_t = 0)]
    pub latency_monitor_threshold: u32,
}

/// When the log is synced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Fsync {
    /// Before any reply that shows a write.
    Always,
    /// Within a second.
    #[default]
    Everysec,
    /// When the kernel chooses. Redis calls this `no`.
    #[value(alias = "no")]
    Never,
}

impl Fsync {
    /// As the flag has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Always => "always",
            Self::Everysec => "everysec",
            Self::Never => "never",
        }
    }
}

impl From<Fsync> for Policy {
    fn from(fsync: Fsync) -> Self {
        match fsync {
            Fsync::Always => Self::Always,
            Fsync::Everysec => Self::EverySecond,
            Fsync::Never => Self::Never,
        }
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
        self.memory.unwrap_or_else(|| available_bytes() / 4 * 3)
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

/// The machine's memory, or the lowest limit of this process's control group and those above it.
fn available_bytes() -> usize {
    let system = rustix::system::sysinfo();
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = groups.lines().flat_map(|line| {
        let (root, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", group),
            _ => ("/sys/fs/cgroup", "memory.max", ""),
        };
        Path::new(group.trim_start_matches('/'))
            .ancestors()
            .filter_map(move |group| {
                fs::read_to_string(Path::new(root).join(group).join(file))
                    .ok()?
                    .trim()
                    .parse()
                    .ok()
            })
    });
    limits.fold(
        system.totalram as usize * system.mem_unit as usize,
        usize::min,
    )
}
