//! Calls that an attached client runs on shared memory.

use std::thread;

use super::fixtures::*;

const NONE: [&str; 0] = [];

#[test]
fn a_redeploy_is_seen_by_the_very_next_call() {
    let site = Site::new();
    let (mut other, store) = (site.remote(), site.attach());
    let call = || store.fcall("answer", NONE, NONE);
    assert_eq!(failure(call()), "ERR Function not found");
    for (number, manifest) in [(1, ""), (2, ""), (3, "placement server"), (4, "")] {
        other.function_replace(answering(number, manifest)).unwrap();
        assert_eq!(call().unwrap(), Value::Integer(number));
    }
    assert_eq!(figure(&site, "answer", "on_server"), 1);
    run(&mut other, "FUNCTION DELETE oracle");
    assert_eq!(failure(call()), "ERR Function not found");
}

#[test]
fn attached_and_remote_calls_on_one_key_lose_no_write() {
    let site = shop();
    let store = site.attach();
    thread::scope(|scope| {
        for placement in [Placement::Server, Placement::Client] {
            let mut client = placed(site.server.options(), placement);
            scope.spawn(move || (0..200).for_each(|_| _ = client.fcall("mark", "k", ()).unwrap()));
            scope.spawn(|| (0..200).for_each(|_| _ = store.fcall("mark", ["k"], NONE).unwrap()));
        }
    });
    assert_eq!(read(&store, "k").len(), 800);
}

#[test]
fn an_attached_call_has_the_tenants_limits_and_reaches_trees_and_channels() {
    let site = shop();
    let store = site.attach();
    for_each(&mut site.remote(), 0..500, |number| {
        ("RPUSH", "tree", number)
    });
    let script = |line| flattened(&store.fcall("script", NONE, words(line)).unwrap());
    assert_eq!(script("LPOP tree ; DBSIZE"), "[[0 Null] [Integer(1) Null]]");
    assert_eq!(figure(&site, "script", "on_server"), 0);
    assert_eq!(
        script("LPOP tree ; PUBLISH news hello"),
        "[[1 Null] [Integer(0) Null]]"
    );
    assert_eq!(figure(&site, "script", "on_server"), 1);

    site.manage(&format!("TENANT SET {SHOP} CPU-LIMIT 50"));
    let error = failure(site.attach().fcall("burn", NONE, ["0"]));
    assert_eq!(error, "ERR function exceeded its CPU time limit of 50 ms");
}
