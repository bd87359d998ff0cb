//! `/metrics`.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use hither_client::Placement;
use hither_limits::monitoring::LABELLED_FUNCTIONS;

use super::fixtures::*;

#[test]
fn the_figures_are_those_of_what_was_done() {
    let directory = tempfile::tempdir().unwrap();
    let socket = directory.path().join("socket");
    let (server, http) = serving(&["--socket", socket.to_str().unwrap()]);
    let mut ann = tenant(&server, "ann", "MEMORY 64mb ATTACH yes CPU-LIMIT 200");
    ann.function_load(hither_libraries::BASICS).unwrap();
    ann.set("large", pattern(MIB)).unwrap();
    for line in [
        "SET a 1",
        "FCALL get1 1 a",
        "FCALL get1 1 a",
        "SELECT 3",
        "SET b 1",
        "SELECT 0",
        "GET none",
    ] {
        run(&mut ann, line);
    }
    refused(&mut ann, "FCALL burn 0 0");
    let attached = hither_local::Options::new(&socket)
        .login("ann", SECRET)
        .attach()
        .unwrap();
    let _view = attached.view("large").unwrap();

    let samples = scrape(&http);
    let of_ann = |name: &str| samples[&format!("hither_{name}{{tenant=\"ann\"}}")];
    let exact = [
        ("keys", 3),
        ("errors_total", 1),
        ("keyspace_misses_total", 1),
        ("writes_total", 3),
        ("server_side_calls_total", 3),
        ("attached_clients", 1),
        ("memory_limit_bytes", 64 * MIB),
    ];
    assert_eq!(exact.map(|it| (it.0, of_ann(it.0) as usize)), exact);
    assert_eq!(
        of_ann("commands_total") as usize,
        usage(&mut server.client(), "ann", "commands")
    );
    assert!(of_ann("pinned_bytes") >= MIB as f64 && of_ann("memory_bytes") > of_ann("data_bytes"));
    assert!(of_ann("cpu_seconds_total") >= 0.2 && of_ann("command_latency_seconds_sum") >= 0.2);
    let quick = samples[r#"hither_command_latency_seconds_bucket{tenant="ann",le="0.065536"}"#];
    assert!(quick > 0.0 && quick < of_ann("command_latency_seconds_count"));

    let finisher = server
        .options()
        .user("ann")
        .password(SECRET)
        .placement(Placement::Client);
    finisher.connect().unwrap().fcall("get1", "a", ()).unwrap();
    let samples = scrape(&http);
    let of = |function: &str, name: &str| {
        samples[&format!("hither_function_{name}_total{{tenant=\"ann\",function=\"{function}\"}}")]
    };
    assert_eq!(
        [
            of("get1", "server_side_calls"),
            of("get1", "client_side_calls"),
            of("burn", "kills")
        ],
        [2.0, 1.0, 1.0]
    );
    assert!(of("burn", "cpu_seconds") >= 0.2);
    assert_eq!(samples["hither_server_tenants"], 2.0);
}

#[test]
fn an_idle_or_sleeping_connection_has_no_latency() {
    let (server, http) = serving(&[]);
    let mut ann = tenant(&server, "ann", "");
    std::thread::sleep(std::time::Duration::from_secs(1));
    let mut pipeline = Pipeline::new();
    pipeline
        .add(("GET", "a"))
        .add(("BLPOP", "none", 1))
        .add(("GET", "a"));
    ann.pipeline(&pipeline).unwrap();
    let samples = scrape(&http);
    let of_ann = |name: &str| samples[&format!("hither_{name}{{tenant=\"ann\"}}")];
    assert_eq!(
        of_ann("command_latency_seconds_count"),
        of_ann("commands_total")
    );
    assert!(of_ann("command_latency_seconds_sum") < 0.9);
}

#[test]
fn prometheus_parses_it_without_complaint_and_the_manual_has_every_name() {
    let directory = tempfile::tempdir().unwrap();
    let (server, http) = serving(&["--dir", directory.path().to_str().unwrap()]);
    // More than one page of tenants, and more than one chunk of text.
    for_each(&mut server.client(), 0..300, |it| {
        ("TENANT", "CREATE", format!("t{it}"), "MEMORY", "1mb")
    });
    let mut client = tenant(&server, r#"é"},\n{"#, "");
    client.function_load(library("f", 2)).unwrap();
    refused(&mut client, "FCALL f1 0");
    let text = body(&http, "/metrics");
    assert_eq!(text.matches("\nhither_keys{").count(), 302);

    let mut lint = Command::new(installed("prometheus", "bin/lint"))
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    lint.stdin
        .take()
        .unwrap()
        .write_all(text.as_bytes())
        .unwrap();
    assert!(lint.wait().unwrap().success());
    let manual = include_str!("../../docs/monitoring.md");
    for line in text.lines().filter_map(|it| it.strip_prefix("# TYPE ")) {
        assert_has(manual, &format!("`{}`", words(line)[0]));
    }
}

#[test]
fn a_login_sees_only_its_own_tenant() {
    let (server, operator) = serving(&[]);
    let _clients = ["ann", "bob"].map(|name| tenant(&server, name, ""));
    run(
        &mut server.client(),
        "TENANT LOGIN-SET ann web ROLE call-only PASSWORD other",
    );
    for ann in [
        operator.login("ann", SECRET),
        operator.login("ann/web", "other"),
    ] {
        assert!(scrape(&ann).keys().all(|it| it.contains("{tenant=\"ann\"")));
        let statuses =
            ["ann", "bob", "nobody"].map(|it| status(&ann, &format!("/metrics?tenant={it}")));
        assert_eq!(statuses, [200, 403, 403]);
    }
    let bob = body(&operator, "/metrics?tenant=bob");
    assert!(bob.contains("\"bob\"") && !bob.contains("\"ann\""));
    assert_eq!(status(&operator, "/metrics?tenant=nobody"), 404);
    run(&mut server.client(), "TENANT DROP ann");
    assert_eq!(status(&operator.login("ann", SECRET), "/metrics"), 401);
    assert!(!body(&operator, "/metrics").contains("\"ann\""));
}

#[test]
fn renaming_functions_adds_no_series() {
    let (server, http) = serving(&[]);
    let mut ann = tenant(&server, "ann", "");
    let mut deploy = |prefix: &str| {
        ann.command(("FUNCTION", "LOAD", "REPLACE", library(prefix, 100)))
            .unwrap();
        (0..90).for_each(|it| _ = refused(&mut ann, &format!("FCALL {prefix}{it} 0")));
        let samples = scrape(&http);
        let labelled = samples
            .keys()
            .filter(|it| it.starts_with("hither_function_errors_total"));
        let of_ann = |name: &str| samples[&format!("hither_{name}{{tenant=\"ann\"}}")] as usize;
        (
            labelled.count(),
            of_ann("unlabelled_functions"),
            of_ann("server_side_calls_total"),
        )
    };
    assert_eq!(
        deploy("old"),
        (LABELLED_FUNCTIONS, 90 - LABELLED_FUNCTIONS, 90)
    );
    assert_eq!(deploy("new"), (0, 90, 180));
}
