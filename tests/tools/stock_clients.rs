//! Clients that others wrote, with their default settings.

use std::{fs::File, io::Write, path::PathBuf, process::Command};

use hither_launch::{installed_directory, program, python_program, valkey_program};
use tempfile::NamedTempFile;

use super::succeed;
use crate::support::Server;

fn file_of(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}

fn valkey_tool(name: &str, server: &Server) -> Command {
    let mut command = Command::new(valkey_program(name).unwrap());
    command.args([
        "-h",
        "127.0.0.1",
        "-p",
        &server.address().port().to_string(),
    ]);
    command
}

/// Where `scripts/setup clients` has put a client.
fn installed(name: &str) -> PathBuf {
    let directory = installed_directory(name).filter(|it| it.is_dir());
    directory.unwrap_or_else(|| panic!("{name} is not installed; run: scripts/setup clients"))
}

/// Runs one of the programs in `clients/`. Each checks its own replies, and leaves the same data.
#[track_caller]
fn run_workload(workload: &mut Command) {
    let (server, library) = (Server::hither(&[]), file_of(hither_libraries::BASICS));
    succeed(
        workload
            .arg(server.address().port().to_string())
            .arg(library.path()),
    );
    let mut client = server.client();
    assert_eq!(client.get("alice").unwrap().unwrap(), b"70");
    assert_eq!(
        client
            .query::<Vec<String>>(("LRANGE", "letters", 0, -1))
            .unwrap(),
        ["b", "c"]
    );
}

#[test]
fn redis_py_runs_a_workload() {
    run_workload(
        Command::new(python_program().unwrap())
            .args(["-c", include_str!("clients/python/workload.py")]),
    );
}

#[test]
fn node_redis_runs_a_workload() {
    let mut node = Command::new(program("node", "node").unwrap());
    node.args([
        "--input-type=module",
        "--eval",
        include_str!("clients/node/workload.js"),
    ]);
    run_workload(node.current_dir(installed("node-redis")));
}

#[test]
fn go_redis_runs_a_workload() {
    run_workload(&mut Command::new(
        installed("go-redis").join("bin/go-redis"),
    ));
}

#[test]
fn jedis_runs_a_workload() {
    let source = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../tests/tools/clients/java/Workload.java"
    );
    let mut java = Command::new(program("java", "java").unwrap());
    run_workload(
        java.arg("--class-path")
            .arg(installed("jedis").join("*"))
            .arg(source),
    );
}

#[test]
fn valkey_cli_pipes_data_loads_a_library_and_calls_it() {
    let server = Server::hither(&[]);
    let cli = |words: &str, input: &[u8]| {
        let mut command = valkey_tool("valkey-cli", &server);
        succeed(
            command
                .args(words.split(' '))
                .stdin(File::open(file_of(input)).unwrap()),
        )
    };
    assert!(cli("--pipe", b"SET alice 100\r\nSET bob 1\r\n").contains("errors: 0, replies: 2"));
    assert_eq!(
        cli("-x FUNCTION LOAD", hither_libraries::BASICS),
        "basics\n"
    );
    assert_eq!(cli("FCALL transfer 2 alice bob 30", b""), "1\n");
    assert_eq!(cli("-3 FCALL_RO get1 1 bob", b""), "31\n");
}

#[test]
fn valkey_benchmark_runs_commands_and_functions_without_a_warning() {
    let server = Server::hither(&[]);
    let mut client = server.client();
    client.function_load(hither_libraries::BASICS).unwrap();
    client.set("alice", "1000").unwrap();
    for words in ["-t ping,set,get,incr,mset", "FCALL transfer 2 alice bob 1"] {
        let mut benchmark = valkey_tool("valkey-benchmark", &server);
        let output = benchmark
            .args(["-q", "-n", "200"])
            .args(words.split(' '))
            .output()
            .unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{output:?}"
        );
    }
    assert_eq!(client.get("counter:__rand_int__").unwrap().unwrap(), b"200");
    assert_eq!(client.get("bob").unwrap().unwrap(), b"200");
}
