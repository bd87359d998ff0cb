//! `hither bench`.

use std::process::Command;

use super::{fail, succeed};
use crate::support::{Identity, Server, cli};

const WORKLOADS: [&str; 17] = [
    "get",
    "set",
    "ycsb-a",
    "ycsb-b",
    "ycsb-c",
    "ycsb-d",
    "ycsb-e",
    "ycsb-f",
    "ycsb-a --functions",
    "ycsb-d --functions",
    "ycsb-e --functions",
    "ycsb-f --functions",
    "ycsb-e --threads 2",
    "noop",
    "get1",
    "aggregate",
    "khop",
];

fn bench(server: &Server, flags: &str) -> Command {
    let mut command = cli();
    command.args([
        "bench",
        "--url",
        &server.url(),
        "--seconds",
        "0.05",
        "--connections",
        "4",
    ]);
    command.args(flags.split(' '));
    command
}

fn runs_every_workload(server: Server) {
    for workload in WORKLOADS {
        let flags = format!("--json --keys 400 --pipeline 4 --workload {workload}");
        let result: serde_json::Value = succeed(&mut bench(&server, &flags)).parse().unwrap();
        let figure = |name: &str| result[name].as_f64().unwrap();
        assert!(figure("operations") >= 16.0, "{result}");
        let operations = figure("ops_per_second") * figure("seconds");
        assert_eq!(operations.round(), figure("operations"));
        assert!(
            0.0 < figure("p50_us") && figure("p50_us") <= figure("p99_us"),
            "{result}"
        );
    }
}

#[test]
fn every_workload_runs_on_valkey() {
    runs_every_workload(Server::valkey(&[]));
}

#[test]
fn every_workload_runs_on_hither() {
    runs_every_workload(Server::hither(&[]));
}

#[test]
fn tenants_are_made_for_a_run_and_dropped_after_it_even_if_it_fails() {
    let server = Server::with_password(&[]);
    let with_tenants = |flags: &str| {
        let mut command = bench(&server, &format!("--tenants 5 --tenant-skew 0.99 {flags}"));
        command.env("HITHER_PASSWORD", Server::PASSWORD);
        command
    };
    let output = succeed(&mut with_tenants("--functions --keys 500 --rate 2000"));
    assert!(output.starts_with("ycsb-b: "), "{output}");
    let error = fail(&mut with_tenants(
        "--tenant-memory 4mb --keys 5000 --value-bytes 10000",
    ));
    assert!(error.contains("cannot load the data: OOM"), "{error}");
    let tenants = server.client().command(["TENANT", "LIST"]).unwrap();
    assert_eq!(tenants.as_slice().unwrap().len(), 1, "{tenants:?}");
}

#[test]
fn each_tenant_reads_only_what_was_inserted_for_it() {
    let server = Server::with_password(&[]);
    let flags = "--workload ycsb-d --tenants 3 --keys 30 --pipeline 200 --threads 2";
    succeed(bench(&server, flags).env("HITHER_PASSWORD", Server::PASSWORD));
}

#[test]
fn a_users_own_function_is_called_once_for_each_operation() {
    let (server, library) = (Server::hither(&[]), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&library, hither_libraries::BASICS).unwrap();
    server.client().set("bench:rich", "1000000000").unwrap();
    let flags = format!(
        "--json --keys 1 --library {} -- FCALL transfer 2 bench:rich bench:__number__ 1",
        library.path().display()
    );
    let result: serde_json::Value = succeed(&mut bench(&server, &flags)).parse().unwrap();
    // The warm-up has made calls too.
    let paid: u64 = server.client().query(("GET", "bench:0")).unwrap();
    assert!(
        (1..paid).contains(&result["operations"].as_u64().unwrap()),
        "{paid} {result}"
    );
    let error = fail(&mut bench(&server, "--keys 10 -- INCR __key__"));
    assert!(
        error.contains("the first was: ERR value is not an integer"),
        "{error}"
    );
}

#[test]
fn a_server_that_loses_the_data_gives_no_result() {
    let server = Server::valkey(&["--maxmemory", "3mb", "--maxmemory-policy", "allkeys-random"]);
    let error = fail(&mut bench(
        &server,
        "--workload get --keys 2000 --value-bytes 10000 --pipeline 8",
    ));
    assert!(
        error.contains("the run does not count") || error.contains("OOM"),
        "{error}"
    );
}

#[test]
fn bad_flags_and_logins_are_named() {
    let server = Server::valkey(&["--requirepass", "secret"]);
    for (flags, expected) in [
        ("--keys 1", "set HITHER_PASSWORD"),
        ("--pipeline 0", "at least 1"),
        ("--rate -5", "the rate must be"),
        ("--key-skew 1", "below 1"),
        ("--key-bytes 3", "from 16 to"),
        ("--workload aggregate --keys 3", "too few keys"),
        ("--workload ycsb-z", "possible values"),
        ("--workload get -- PING", "cannot be used with"),
        ("--library absent.wasm -- PING", "absent.wasm: No such file"),
        (
            "--workload khop --graph absent.txt",
            "absent.txt: No such file",
        ),
    ] {
        let error = fail(&mut bench(&server, flags));
        assert!(error.contains(expected), "{flags}: {error}");
    }
    let error = fail(bench(&server, "--tenants 2").env("HITHER_PASSWORD", "secret"));
    assert!(
        error.contains("cannot create tenants: ERR unknown command"),
        "{error}"
    );
}

#[test]
fn load_travels_over_tls() {
    let identity = Identity::new();
    let server = identity.serve();
    let address = server.tls_address().unwrap();
    let url = format!("rediss://{address}?ca={}", identity.certificate());
    let flags =
        "--json --seconds 0.05 --connections 2 --keys 400 --workload ycsb-a --pipeline 2000";
    let output = succeed(cli().args(["bench", "--url", &url]).args(flags.split(' ')));
    let result: serde_json::Value = output.parse().unwrap();
    assert!(result["operations"].as_u64().unwrap() >= 2000, "{output}");
}
