//! Flags, variables and the configuration file.

use std::fs;

use super::fixtures::*;

fn with_file(text: &str, launch: Launch) -> Result<hither_launch::Server, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    let launch = launch.env("HITHER_CONFIG", file.path());
    launch.start().map_err(|error| error.to_string())
}

#[test]
fn a_flag_overrides_its_variable_which_overrides_the_file() {
    let file = "\u{feff}# As Windows saves it.\r\nworkers = 3\r\nMemory = '64 MB'\r\nspin_us = 1\r\n\
        steal = false\r\npassword = \"from the file\"\r\n";
    let launch = Launch::hither(BINARY).args(["--spin-us", "3"]);
    let launch = launch.env("HITHER_SPIN_US", "2").env("HITHER_WORKERS", "2");
    let server = with_file(file, launch).unwrap();
    let mut client = server
        .options()
        .password("from the file")
        .connect()
        .unwrap();
    let settings = run(&mut client, "CONFIG GET *");
    let values = ["spin-us", "workers", "memory", "steal"]
        .map(|name| settings.field(name).unwrap().as_str().unwrap());
    assert_eq!(values, ["3", "2", "67108864", "no"]);
    assert!(!format!("{settings:?}").contains("password"));

    let server = with_file(file, Launch::hither(BINARY).password("from the variable")).unwrap();
    assert!(server.connect().is_ok());
    assert!(
        server
            .options()
            .password("from the file")
            .connect()
            .is_err()
    );
}

#[test]
fn a_fault_in_the_file_is_named_with_its_line_and_never_shows_the_password() {
    let faults = [
        (
            "\nworkrs = 2",
            "line 2: there is no setting `workrs`; the nearest is `workers`",
        ),
        (
            "memory = 'lots'",
            "line 1: `memory` cannot be \"lots\": a size is",
        ),
        ("workers = 0", "line 1: `workers` cannot be \"0\""),
        ("spin-us = 1\nspin_us = 2", "`spin-us` is set twice"),
        ("[server]\nworkers = 1", "line 1: `server`"),
        ("password = hunter2", "line 1"),
        ("password = 1_000", "line 1: put the password in quotes"),
        ("password = ''", "password must have 1 to 512 bytes"),
        ("tls-port = 0", "TLS needs all of"),
    ];
    for (file, wanted) in faults {
        let message = with_file(file, Launch::hither(BINARY)).unwrap_err();
        assert!(
            message.contains(wanted) && !message.contains("hunter2"),
            "{message}"
        );
    }
}

#[test]
fn the_start_says_what_is_not_kept_and_who_may_connect() {
    let server = Server::hither(&["--workers", "1", "--memory", "1mb"]);
    assert!(
        server
            .ready_line()
            .ends_with("with 1 worker and 1.00M of memory")
    );
    eventually("the rest of the message", || {
        let log = server.log();
        log.contains("Data lives in memory only") && log.contains("only this machine may connect")
    });
    assert_eq!(run(&mut server.client(), "SET k v"), ok());

    let port = server.address().port().to_string();
    let second = Launch::hither(BINARY).args(["--port", &port]).start();
    assert!(
        second
            .unwrap_err()
            .to_string()
            .contains("choose another with --port")
    );
}

#[test]
fn the_manual_names_every_flag_with_its_variable() {
    let help = String::from_utf8(cli().args(["serve", "--help"]).output().unwrap().stdout).unwrap();
    let manual = include_str!("../../docs/server.md");
    let flags = help
        .lines()
        .filter_map(|line| line.trim().strip_prefix("--")?.split([' ', '[']).next());
    let mut count = 0;
    for flag in flags {
        let variable = format!("HITHER_{}", flag.to_uppercase().replace('-', "_"));
        assert!(
            help.contains(&variable),
            "--{flag} has no variable {variable}"
        );
        assert!(
            manual.contains(&format!("| `--{flag}")),
            "add --{flag} to docs/server.md"
        );
        count += 1;
    }
    assert!(count >= 12);
}
