//! What all subcommands have in common: exit codes, advice, JSON and completions.

use std::{fs, io::ErrorKind, os::unix::net::UnixDatagram, path::Path, process::Command};

use serde_json::{Value, json};

use super::succeed;
use crate::support::{Server, cli};

/// Runs in `directory`, as the operator of the server at `url`.
fn hither(directory: &Path, url: &str, line: &str) -> Command {
    let mut command = cli();
    command.args(line.split(' ')).current_dir(directory);
    (command.env("HITHER_URL", url)).env("HITHER_PASSWORD", Server::PASSWORD);
    command
}

#[track_caller]
fn assert_exit(command: &mut Command, code: i32, advice: &str) {
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(code) && said.contains(advice),
        "{command:?}: {output:?}"
    );
}

#[test]
fn each_kind_of_failure_has_its_code_and_says_what_to_do() {
    let directory = tempfile::tempdir().unwrap();
    let here = directory.path();
    let server = Server::with_password(&["--dir", here.join("data").to_str().unwrap()]);
    let run = |line: &str| hither(here, &server.url(), line);
    fs::write(here.join("bad.toml"), "prot = 1").unwrap();
    succeed(&mut run("tenant create shop --password p"));

    assert_exit(&mut run("tenant drop nobody"), 1, "no such tenant");
    let mistyped = "config set spin-us 1 Snapshot_Aftr 1mb";
    assert_exit(&mut run(mistyped), 1, "the nearest is `snapshot-after`");
    assert_exit(&mut run("serve --requirepass p"), 2, "in HITHER_PASSWORD");
    assert_exit(&mut run("bench --connections 0"), 2, "at least 1");
    assert_exit(&mut run("tenant lsit"), 2, "'list'");
    assert_exit(&mut run("tenant list --url nonsense://"), 2, "invalid URL");
    assert_exit(&mut run("serve --port 0 --config bad.toml"), 2, "`port`");
    assert_exit(&mut run("serve --port 0 --fsync always"), 2, "needs --dir");
    assert_exit(
        run("serve").env("HITHER_PORT", "x"),
        2,
        "variable HITHER_PORT",
    );
    let taken = format!("serve --port {}", server.address().port());
    assert_exit(&mut run(&taken), 6, "choose another with --port");
    let locked = "serve --port 0 --dir data --log-format json";
    assert_exit(
        &mut run(locked),
        6,
        r#""level":"error","message":"another server"#,
    );

    let nowhere = format!("unix://{}/none.sock", here.display());
    for line in [
        "tenant list",
        "config get",
        "backup file",
        "fn list",
        "fn call f",
        "bench",
    ] {
        assert_exit(run(line).env("HITHER_URL", &nowhere), 4, "hither serve");
        assert_exit(
            run(line).env("HITHER_PASSWORD", "x"),
            5,
            "check HITHER_PASSWORD",
        );
        assert_exit(
            run(line).env_remove("HITHER_PASSWORD"),
            5,
            "set HITHER_PASSWORD",
        );
    }
    let shop = server.url().replace("://", "://shop:p@");
    assert_exit(run("backup file").env("HITHER_URL", shop), 5, "NOPERM");
}

#[test]
fn a_reader_that_has_left_changes_no_exit_code() {
    let (directory, server) = (tempfile::tempdir().unwrap(), Server::with_password(&[]));
    for (line, code) in [
        ("fn new limiter --lang js", 0),
        ("fn list", 0),
        ("tenant list", 0),
        ("tenant drop nobody", 1),
    ] {
        let (_, pipe) = std::io::pipe().unwrap();
        let mut command = hither(directory.path(), &server.url(), line);
        command.stdout(pipe.try_clone().unwrap()).stderr(pipe);
        assert_eq!(command.status().unwrap().code(), Some(code), "{line}");
    }
}

#[test]
fn a_private_server_tells_the_commands_supervisor_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let (here, path) = (directory.path(), directory.path().join("notify"));
    let supervisor = UnixDatagram::bind(&path).unwrap();
    supervisor.set_nonblocking(true).unwrap();
    succeed(
        cli()
            .args(["fn", "new", "limiter", "--lang", "c"])
            .current_dir(here),
    );
    let mut test = cli();
    test.args(["fn", "test", "limiter"]).current_dir(here);
    succeed(test.env("NOTIFY_SOCKET", &path));
    let silence = supervisor.recv(&mut [0; 64]).unwrap_err();
    assert_eq!(silence.kind(), ErrorKind::WouldBlock);
}

#[test]
fn the_manual_lists_the_exit_codes_of_the_help() {
    let help = succeed(cli().arg("--help"));
    let codes = Vec::from_iter(help.split_once("Exit codes:\n").unwrap().1.lines());
    assert_eq!(codes.len(), 7);
    for line in codes {
        let row = format!("| {}", line.trim().replacen("  ", " | ", 1));
        assert!(include_str!("../../docs/cli.md").contains(&row), "{row}");
    }
}

#[test]
fn results_are_json_on_request() {
    let (directory, server) = (tempfile::tempdir().unwrap(), Server::with_password(&[]));
    let run = |line: &str| -> Value {
        let mut command = hither(directory.path(), &server.url(), line);
        succeed(command.arg("--json")).parse().unwrap()
    };
    assert_eq!(run("config set spin-us 3"), json!({"spin-us": "3"}));
    assert_eq!(
        run("config get spin-* timeout"),
        json!({"spin-us": "3", "timeout": "0"})
    );

    server.client().set("bytes", b"\xff\x00").unwrap();
    let backup = run("backup all");
    assert_eq!([&backup["keys"], &backup["tenants"]], [1, 1]);
    let checked = run("check all");
    assert_eq!(checked["tenants"][0]["name"], "default");
    assert_eq!(checked["files"][0]["bytes"], backup["bytes"]);
    assert_eq!(run("restore all --as copy")["tenants"], json!(["copy"]));
    assert_eq!(run("tenant reset copy"), json!({"name": "copy"}));

    assert_eq!(run("fn new limiter --lang c")["library"], "limiter");
    let built = run("fn build limiter");
    let file = directory.path().join(built["path"].as_str().unwrap());
    assert_eq!(built["bytes"], file.metadata().unwrap().len());
    let tested = run("fn test limiter");
    assert_eq!(tested["passed"], tested["cases"].as_array().unwrap().len());
    assert_eq!(run("fn deploy limiter")["functions"], json!(["hit"]));
    assert_eq!(run("fn delete limiter"), json!({"library": "limiter"}));
    server
        .client()
        .function_load(hither_libraries::BASICS)
        .unwrap();
    assert_eq!(run("fn call get1 --key bytes"), json!({"base64": "/wA="}));
    assert_eq!(run("fn call get1 --key none"), json!(null));
}

#[test]
fn bash_completes_subcommands_and_flags() {
    let script = succeed(cli().args(["completions", "bash"]));
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("hither.bash");
    fs::write(&file, script).unwrap();
    let complete = r#"source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _hither hither "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}""#;
    for (typed, completed) in [
        ("hither se", "serve\n"),
        ("hither serve --log-l", "--log-level\n"),
    ] {
        let mut bash = Command::new("bash");
        bash.args(["-c", complete])
            .arg(&file)
            .args(typed.split(' '));
        assert_eq!(succeed(&mut bash), completed);
    }
}
