//! The real `redis_exporter`, logged in as a tenant.

use std::{
    net::TcpListener,
    process::{Child, Command, Stdio},
};

use super::fixtures::*;

struct Exporter(Child);

impl Drop for Exporter {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn redis_exporter_reads_true_figures_without_an_error() {
    let server = Server::with_password(&[
        "--slowlog-log-slower-than",
        "400000",
        "--latency-monitor-threshold",
        "400",
    ]);
    let mut ann = tenant(&server, "ann", "MEMORY 64mb CPU-LIMIT 450");
    ann.set("large", pattern(8 * MIB)).unwrap();
    for line in [
        "DEL large",
        "SET a 1 EX 1000",
        "SET b 1 EX 3000",
        "SET c 1",
        "GET a",
        "GET a",
        "GET none",
    ] {
        run(&mut ann, line);
    }
    refused(&mut ann, "LPUSH a 1");
    spin(&mut ann, "0");

    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new(installed("prometheus", "bin/redis_exporter"));
    command.args([
        "-redis.addr",
        &server.url(),
        "-redis.user",
        "ann",
        "-redis.password",
        SECRET,
    ]);
    command.args([
        "-web.listen-address",
        &address.to_string(),
        "-export-client-list",
        "-check-keys",
        "c",
    ]);
    let _exporter = Exporter(
        command
            .stdout(Stdio::null())
            .stderr(log.reopen().unwrap())
            .spawn()
            .unwrap(),
    );
    eventually("its start", || Http::new(address).get("/health").is_ok());
    let samples = scrape(&Http::new(address));
    let of = |name: &str| {
        *samples
            .get(&format!("redis_{name}"))
            .unwrap_or_else(|| panic!("no {name}: {samples:#?}"))
    };

    let exact = [
        ("up", 1),
        ("connected_clients", 2),
        ("memory_max_bytes", 64 * MIB),
        ("config_maxmemory", 64 * MIB),
        ("number_of_functions", 1),
        ("keyspace_misses_total", 1),
        ("slowlog_length", 1),
        (r#"db_keys{db="db0"}"#, 3),
        (r#"db_keys_expiring{db="db0"}"#, 2),
        (r#"commands_total{cmd="set"}"#, 4),
        (r#"commands_failed_calls_total{cmd="lpush"}"#, 1),
        (r#"errors_total{err="WRONGTYPE"}"#, 1),
        (r#"commands_latencies_usec_count{cmd="get"}"#, 3),
        (r#"key_value{db="db0",key="c"}"#, 1),
    ];
    assert_eq!(exact.map(|it| (it.0, of(it.0) as usize)), exact);
    assert!((1800.0..=2000.0).contains(&of(r#"db_avg_ttl_seconds{db="db0"}"#)));
    assert!(of("memory_used_peak_bytes") >= of("memory_used_bytes").max((8 * MIB) as f64));
    for seconds in [
        "cpu_user_seconds_total",
        "last_slow_execution_duration_seconds",
        r#"commands_duration_seconds_total{cmd="fcall"}"#,
        r#"latency_spike_duration_seconds{event_name="command"}"#,
    ] {
        assert!(of(seconds) >= 0.45, "{seconds}");
    }
    let log = std::fs::read_to_string(log.path()).unwrap();
    assert!(!log.contains("level=error"), "{log}");
}
