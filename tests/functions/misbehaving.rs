//! A function that goes wrong gets a clear error, leaves no writes, and holds up nobody.

use hither_libraries::BASICS;
use hither_limits::functions::COMPILERS;

use super::fixtures::*;
use crate::support::*;

/// Each way to go wrong is tried twice, and the next call must work.
#[track_caller]
fn assert_fails(client: &mut Client, how: &str, start: &str) {
    for _ in 0..2 {
        let error = refusal(client.fcall("misbehave", "k", how));
        assert!(error.starts_with(start), "{how}: {error}");
        assert_eq!(integer(client.command("DBSIZE")), 0, "{how}");
    }
    assert_eq!(client.fcall("window", "k", 0).unwrap(), Value::Null);
}

#[test]
fn errors_panics_and_traps_reach_the_caller() {
    let server = Server::with_password(&[]);
    let client = &mut tenant(&server, "ann", "CPU-LIMIT 30000");
    client.function_load(probe()).unwrap();
    assert_fails(client, "error", "MINE it went wrong");
    assert_fails(client, "late-error", "ERR it went wrong late");
    assert_fails(
        client,
        "panic",
        "ERR function panicked: it went  +wrong 5 (src/lib.rs:",
    );
    assert_fails(
        client,
        "recurse",
        "ERR function trapped: out-of-bounds memory access, from a bad pointer or a stack overflow",
    );
    assert_fails(
        client,
        "hoard",
        "ERR function exceeded its memory limit of 64 MiB",
    );
}

#[test]
fn an_endless_function_is_stopped_at_its_tenants_limit() {
    let server = Server::with_password(&[]);
    let client = &mut tenant(&server, "ann", "");
    client.function_load(probe()).unwrap();
    assert_eq!(
        refusal(client.fcall("misbehave", "k", "spin")),
        "ERR function exceeded its CPU time limit of 1000 ms"
    );
    server
        .client()
        .command(("TENANT", "SET", "ann", "CPU-LIMIT", 200))
        .unwrap();
    for how in ["spin", "fill"] {
        assert_fails(
            client,
            how,
            "ERR function exceeded its CPU time limit of 200 ms",
        );
    }
}

#[test]
fn a_hog_stops_at_its_tenants_quota() {
    let server = Server::with_password(&[]);
    let client = &mut tenant(&server, "ann", "MEMORY 16mb CPU-LIMIT 30000");
    client.function_load(probe()).unwrap();
    for how in ["hoard", "write"] {
        assert_fails(client, how, "OOM");
    }
    client.set("k", vec![1; 5 << 20]).unwrap();
}

#[test]
fn one_worker_serves_others_while_functions_run_without_end() {
    let server = Server::with_password(&["--workers", "1"]);
    let mut offender = tenant(&server, "ann", "CPU-LIMIT 600000");
    offender.function_load(probe()).unwrap();
    let running = ["spin", "fill"].map(|how| {
        let mut raw = raw_login(&server, "ann");
        raw.send(&["FCALL", "misbehave", "1", "k", how]);
        raw
    });
    let mut neighbour = tenant(&server, "bob", "");
    neighbour.function_load(BASICS).unwrap();
    for round in 1..=200 {
        assert_eq!(integer(neighbour.command(("INCR", "n"))), round);
        assert_eq!(
            neighbour.fcall("get1", "n", ()).unwrap(),
            bulk(round.to_string())
        );
        // The offender's own other connections carry on too, and see none of its writes.
        assert_eq!(integer(offender.command(("INCR", "k"))), round);
    }
    running.iter().for_each(assert_unanswered);
    // Dropping the tenant ends its calls.
    server.client().command(("TENANT", "DROP", "ann")).unwrap();
    for mut raw in running {
        raw.receive_until_closed();
    }
}

#[test]
fn a_flood_of_loads_holds_up_no_other_tenant() {
    let server = Server::with_password(&["--workers", "1"]);
    let [mut offender, mut neighbour] = ["ann", "bob"].map(|name| tenant(&server, name, ""));
    let flood = [(); 2 * COMPILERS].map(|()| {
        let mut raw = raw_login(&server, "ann");
        raw.send(&[b"FUNCTION", &b"LOAD"[..], slow_to_compile()]);
        raw
    });
    eventually("the arrival of more loads than there are compilers", || {
        let usage = offender.command(("TENANT", "USAGE")).unwrap();
        let held_bytes = usage.field("memory_bytes").unwrap().as_integer().unwrap();
        // Each is held as a request and as the compiler's copy.
        held_bytes as usize >= 2 * (COMPILERS + 1) * slow_to_compile().len()
    });
    neighbour.function_load(constant("one", "f", 1)).unwrap();
    assert_eq!(integer(neighbour.fcall("f", (), ())), 1);
    flood.iter().for_each(assert_unanswered);
}

#[test]
fn a_failure_in_a_pipeline_disturbs_no_other_reply() {
    let (_server, mut client) = serving(probe(), &[]);
    let mut pipeline = Pipeline::new();
    for how in ["late-error", "panic", "recurse"] {
        pipeline
            .add(("INCR", "n"))
            .add(("FCALL", "misbehave", 1, "n", how));
        pipeline.add(("FCALL", "run", 0, "INCR", "n"));
    }
    let replies = client.pipeline(&pipeline).unwrap().into_iter();
    let numbers: Vec<_> = replies
        .map(|reply| reply.map_or(0, |it| it.as_integer().unwrap()))
        .collect();
    assert_eq!(numbers, [1, 0, 2, 3, 0, 4, 5, 0, 6]);
}
