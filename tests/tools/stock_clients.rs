//! Clients that others wrote, with their default settings.

use std::{fs::File, io::Write, process::Command};

use hither_launch::{python_program, valkey_program};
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

#[test]
fn redis_py_loads_a_library_and_calls_it() {
    let (server, library) = (Server::hither(&[]), file_of(hither_libraries::BASICS));
    let mut python = Command::new(python_program().unwrap());
    python.args([
        "-c",
        include_str!("redis_py.py"),
        &server.address().port().to_string(),
    ]);
    succeed(python.arg(library.path()));
    assert_eq!(server.client().get("alice").unwrap().unwrap(), b"70");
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
