//! The bounds on the slow log, the metrics port and the console.

use crate::{KIB, MIB};

/// One tenant's slow log. Older entries give way.
pub const SLOW_LOG_BYTES: usize = 256 * KIB;
/// How many full slow logs fit a tenant's quota, where that makes the log smaller.
pub const SLOW_LOGS_IN_QUOTA: usize = 32;
/// Words of a command that the slow log keeps.
pub const SLOW_WORDS: usize = 32;
/// What it keeps of one word.
pub const SLOW_WORD_BYTES: usize = 128;
/// Samples of one `LATENCY` event. Older ones give way.
pub const LATENCY_SAMPLES: usize = 160;
/// Error codes that `INFO errorstats` tells apart for one tenant. Further ones count as `OTHER`.
pub const ERROR_CODES: usize = 32;
/// One tenant's functions that have metrics of their own.
pub const LABELLED_FUNCTIONS: usize = 64;
/// The same for all tenants in one scrape. The tenants with the most give way.
pub const SCRAPED_FUNCTIONS: usize = 20_000;
/// How long a deleted function keeps its place among those.
pub const LABEL_KEPT_SECONDS: u64 = 3600;

/// Connections to the metrics port. One more closes the oldest that is not being answered.
pub const HTTP_CONNECTIONS: usize = 128;
/// Requests of one tenant that are being answered. One more gets status 429.
pub const HTTP_TENANT_REQUESTS: usize = 8;
/// The same for the operator.
pub const HTTP_OPERATOR_REQUESTS: usize = 16;
/// The same for all tenants together.
pub const HTTP_ALL_TENANTS_REQUESTS: usize = 96;
/// The percentage of one core that a tenant's requests may take. Beyond it they wait.
pub const HTTP_TENANT_CPU_PERCENT: u32 = 5;
/// A request's line and headers.
pub const HTTP_HEAD_BYTES: usize = 16 * KIB;
/// The commands in one request of the console.
pub const HTTP_BODY_BYTES: usize = 9 * MIB;
/// How long a connection may go without a request that has a login.
pub const HTTP_IDLE_SECONDS: u64 = 10;
/// How long such a request and its answer may take.
pub const HTTP_REQUEST_SECONDS: u64 = 60;
/// The same for the console's commands once they have arrived, since one may wait for a compiler.
pub const HTTP_COMMAND_SECONDS: u64 = 600;
/// How long a worker may leave a task waiting before `/healthz` fails.
pub const WORKER_STALL_SECONDS: u64 = 10;
/// Tenants for which the console keeps recent figures. The one that was viewed longest ago gives way.
pub const CHARTED_TENANTS: usize = 128;
/// Rows in one of the console's tables.
pub const CONSOLE_ROWS: usize = 200;
