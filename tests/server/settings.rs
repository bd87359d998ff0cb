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
    assert!(!server.log().contains("WARN"), "{}", server.log());

    let server = with_file(file, Launch::hither(BINARY).password("from the variable")).unwrap();
    assert!(server.connect().is_ok());
    assert!(server.log().contains("HITHER_PASSWORD overrides"));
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
        (
            "password = ''",
            "line 1: the password must have 1 to 512 bytes",
        ),
        ("port 6379", "A line of TOML looks like"),
        ("fsync = 'often'", "it is one of always, everysec, never"),
        (
            "pin = 'maybe'",
            "`pin` cannot be \"maybe\": it is yes or no",
        ),
        ("maxmemory = '1gb'", "the nearest is `memory`"),
        (
            "loglevel = 'warn'\nlog-level = 'off'",
            "line 2: `log-level` is set twice",
        ),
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
fn the_file_takes_redis_names_and_the_packaged_one_works() {
    let file = "loglevel = 'Verbose'\nauto_aof_rewrite_min_size = '1MB'\nrequirepass = 'p'";
    let server = with_file(file, Launch::hither(BINARY)).unwrap();
    let mut client = server.options().password("p").connect().unwrap();
    let settings = run(&mut client, "CONFIG GET log-level snapshot-after");
    assert_eq!(settings.field("log-level"), Some(&bulk("debug")));
    assert_eq!(settings.field("snapshot-after"), Some(&bulk("1048576")));

    // Each setting in it is a comment until the operator wants it.
    let packaged = include_str!("../../packaging/hither.toml").lines();
    let keys =
        Vec::from_iter(packaged.filter_map(|it| it.trim_start_matches("# ").split_once(" = ")));
    assert!(keys.len() > 5);
    for (name, value) in keys.into_iter().filter(|it| it.0 != "password") {
        let setting = hither_server::Setting::find(name).expect(name);
        setting.parse(value.trim_matches('"')).expect(name);
    }
}

#[test]
fn more_memory_than_there_is_gets_a_warning_before_the_server_is_ready() {
    let log = Server::hither(&["--memory", "4Ti"]).log();
    assert!(log.contains("WARN  --memory is more than"), "{log}");
}
