//! Calls that run on the server whatever the client asks for.

use hither_limits::placement::TRAVELLING_VALUE_BYTES;

use super::fixtures::*;

#[test]
fn a_call_that_needs_what_cannot_travel_runs_once_on_the_server() {
    let site = shop();
    let (mut other, mut client) = (site.remote(), finisher(&site));
    let numbers = Vec::from_iter((0..200).map(|number| number.to_string())).join(" ");
    run(&mut other, &format!("RPUSH tree {numbers}"));
    other
        .set("huge", pattern(TRAVELLING_VALUE_BYTES + 1))
        .unwrap();
    let grows = format!("RPUSH small {numbers}");
    let scripts = [
        "LLEN tree",
        "STRLEN huge",
        &grows,
        "DBSIZE",
        "KEYS tr*",
        "SELECT 1 ; FLUSHDB",
        "PUBLISH news hello",
    ];
    for (done, script) in (1..).zip(scripts) {
        let reply = client.fcall("script", (), words(&format!("INCR runs ; {script}")));
        let reply = flattened(&reply.unwrap());
        assert!(!reply.contains("ERR"), "{reply}");
        assert_eq!(text(&mut other, "GET runs"), done.to_string());
        assert_eq!(counts(&client), [done, 0, 0, done], "{script}");
    }
    // A declared key shows it before the call leaves.
    assert!(client.fcall("get1", "huge", ()).unwrap() == bulk(pattern(TRAVELLING_VALUE_BYTES + 1)));
    assert_eq!(figure(&site, "get1", "pushed_back"), 0);
}

#[test]
fn a_server_only_library_never_leaves() {
    let site = Site::new();
    let (mut other, mut client, store) = (site.remote(), finisher(&site), site.attach());
    other.function_load(built("homebound")).unwrap();
    other
        .function_load(answering(42, "placement server"))
        .unwrap();
    for name in ["secret", "answer"] {
        assert_eq!(client.fcall(name, (), ()).unwrap(), Value::Integer(42));
        assert_eq!(
            store.fcall(name, [""; 0], [""; 0]).unwrap(),
            Value::Integer(42)
        );
        assert_eq!(figure(&site, name, "on_server"), 2);
    }
    assert_eq!(counts(&client), [2, 0, 0, 0]);
    let misspelt = other.function_replace(answering(1, "placement client"));
    assert_has(
        refusal(misspelt),
        "Invalid library metadata: 'placement client'",
    );
}

#[test]
fn a_runaway_is_stopped_on_the_client_and_then_judged_by_the_server() {
    let site = shop();
    let mut client = finisher(&site);
    client.fcall("noop", (), ()).unwrap();
    site.manage(&format!("TENANT SET {SHOP} CPU-LIMIT 50"));
    let error = refusal(client.fcall("burn", (), 0));
    assert_eq!(error, "ERR function exceeded its CPU time limit of 50 ms");
    assert_eq!(counts(&client), [1, 1, 0, 1]);
}

#[test]
fn a_server_without_placement_gets_plain_calls() {
    let valkey = Server::valkey(&[]);
    let mut client = valkey
        .options()
        .placement(Placement::Client)
        .connect()
        .unwrap();
    let library = "#!lua name=l\nredis.register_function('two', function() return {2} end)";
    client.function_load(library).unwrap();
    for _ in 0..2 {
        let reply = client.fcall("two", (), ()).unwrap();
        assert_eq!(reply, Value::Array(vec![Value::Integer(2)]));
    }
    assert_has(
        text(&mut client, "INFO errorstats"),
        "errorstat_ERR:count=1\r\n",
    );
}
