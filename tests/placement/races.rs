//! What happens to the data, the library or the server while a client is finishing a call.

use hither_limits::placement::CLIENT_ATTEMPTS;
use hither_store::Clock;

use super::fixtures::*;

const COMMIT: (&str, usize) = ("COMMIT", 1);
const FETCH: (&str, usize) = ("FETCH", 1);

/// Calls `mark` on a key that `before` has set up, and runs `meanwhile` just ahead of its commit.
/// Returns the call's reply, the key's value afterwards, and how many attempts were aborted.
fn race(site: &Site, before: &str, meanwhile: impl Fn(&mut Client)) -> (Value, String, u64) {
    let (gate, mut other) = (Gate::to(site), site.remote());
    let mut client = gate.finisher();
    run(&mut other, "FLUSHALL");
    run(&mut other, before);
    let call = || client.fcall("mark", "k", ()).unwrap();
    let reply = gate.during(COMMIT, call, || meanwhile(&mut other));
    let [on_server, on_client, aborted, _] = counts(&client);
    assert_eq!((on_server, on_client), (0, 1));
    (reply, text(&mut other, "GET k"), aborted)
}

fn lines(script: &str) -> impl Fn(&mut Client) {
    move |client| script.split(';').for_each(|line| _ = run(client, line))
}

#[test]
fn a_call_starts_again_exactly_when_a_key_that_it_read_has_changed() {
    let site = shop();
    for (before, meanwhile, seen, aborted) in [
        ("SET k a", "SET other b", Some("a"), 0),
        ("SET k a", "SELECT 1; SET k b; SELECT 0", Some("a"), 0),
        ("SET k a", "SET k b", Some("b"), 1),
        ("SET k a", "DEL k", None, 1),
        ("SET k a", "DEL k; SET k a", Some("a"), 1),
        ("SET k a", "FLUSHDB", None, 1),
        ("SET k a", "FLUSHDB; SET k a", Some("a"), 1),
        ("SET k a", "EXPIRE k 1000", Some("a"), 1),
        ("PING", "SET k b", Some("b"), 1),
        // It is absent again at the commit, which is when the call takes effect.
        ("PING", "SET k b; DEL k", None, 0),
    ] {
        let after = format!("{}+", seen.unwrap_or_default());
        let expected = (seen.map_or(Value::Null, bulk), after, aborted);
        assert_eq!(
            race(&site, before, lines(meanwhile)),
            expected,
            "{meanwhile}"
        );
    }
    assert_eq!(figure(&site, "mark", "aborted"), 7);
    assert_eq!(figure(&site, "mark", "on_client"), 10);
    assert_eq!(figure(&site, "mark", "pushed_back"), 17);
    assert_eq!(figure(&site, "mark", "on_server"), 0);
}

#[test]
fn a_key_that_expires_in_mid_call_fails_validation_though_nobody_wrote_it() {
    let site = shop();
    let (mut other, mut raw) = (site.remote(), raw_login(&site.server, SHOP));
    // On a busy machine the key may have expired before the call, which shows nothing.
    let call = (5..).find_map(|doublings| {
        other
            .command(("SET", "k", "a", "PX", 1 << doublings))
            .unwrap();
        let call = super::wire::Handed::take(&mut raw, "c mark 1 k");
        (call.version("k") > 0).then_some(call)
    });
    eventually("the key expires", || other.get("k").unwrap().is_none());
    let reply = call.unwrap().commit(&mut raw, &["k"], "0 k 1 0 a+");
    assert_eq!((reply, other.get("k").unwrap()), (Value::Integer(0), None));
}

#[test]
fn a_trap_that_a_stale_read_caused_is_never_seen() {
    let site = shop();
    let (gate, mut other) = (Gate::to(&site), site.remote());
    let mut client = gate.finisher();
    run(&mut other, "MSET a 1 b 1");
    let call = || client.fcall("twins", "a", "b").unwrap();
    let reply = gate.during(FETCH, call, || _ = run(&mut other, "MSET a 2 b 2"));
    assert_eq!((reply, counts(&client)), (Value::Integer(2), [0, 1, 1, 0]));

    // A trap that the data really causes is validated too, and reported.
    run(&mut other, "SET b 3");
    let error = refusal(client.fcall("twins", "a", "b"));
    assert_has(&error, "the twins differ");
    assert_eq!(error, refusal(other.fcall("twins", "a", "b")));
    assert_eq!(counts(&client), [0, 2, 1, 0]);
}

#[test]
fn a_result_without_writes_is_validated() {
    let site = shop();
    let (gate, mut other) = (Gate::to(&site), site.remote());
    let mut client = gate.finisher();
    run(&mut other, "SET k old");
    let call = || client.fcall_ro("get1", "k", ()).unwrap();
    let reply = gate.during(COMMIT, call, || _ = run(&mut other, "SET k new"));
    assert_eq!(reply, bulk("new"));
}

#[test]
fn a_call_never_sees_a_write_from_after_its_own_time() {
    let site = shop();
    let (gate, mut other) = (Gate::to(&site), site.remote());
    let mut client = gate.finisher();
    let stamp_later = || {
        let started_ms = Clock::System.now_ms();
        eventually("time passes", || Clock::System.now_ms() > started_ms);
        other.set("k", Clock::System.now_ms().to_string()).unwrap();
    };
    let age = gate.during(FETCH, || client.fcall("age", (), "k").unwrap(), stamp_later);
    assert!(age.as_integer().unwrap() >= 0, "{age:?}");
    assert_eq!(counts(&client), [0, 1, 1, 0]);
}

#[test]
fn a_call_never_sees_a_delete_from_after_its_own_time() {
    let site = shop();
    let (gate, mut other) = (Gate::to(&site), site.remote());
    let mut client = gate.finisher();
    run(&mut other, "SET k 1");
    let call = || client.fcall("age", (), "k").unwrap();
    let age = gate.during(FETCH, call, || _ = run(&mut other, "DEL k"));
    assert_eq!((age, counts(&client)), (Value::Integer(0), [1, 0, 0, 1]));

    // With no commit in between, an absent key is no reason to give the call up.
    client.fcall("age", (), "k").unwrap();
    assert_eq!(counts(&client), [1, 1, 0, 1]);
}

#[test]
fn a_commit_whose_reply_makes_no_sense_is_not_repeated() {
    let site = shop();
    let proxy = Proxy::rewriting(site.server.address(), |words| {
        if words.get(1).is_some_and(|it| it == b"COMMIT") {
            *words = vec![b"PING".to_vec()];
        }
    });
    let mut client = placed(proxy.options(), Placement::Client);
    assert_has(
        refusal(client.fcall("mark", "k", ())),
        "may have taken effect",
    );
    assert_eq!(site.remote().get("k").unwrap(), None);
}

#[test]
fn a_call_that_keeps_conflicting_runs_on_the_server() {
    let site = shop();
    let (gate, mut other) = (Gate::to(&site), site.remote());
    let mut client = gate.finisher();
    let call = || client.fcall("mark", "k", ()).unwrap();
    let meanwhile = || _ = run(&mut other, "APPEND k x");
    let reply = gate.during(("COMMIT", CLIENT_ATTEMPTS), call, meanwhile);
    assert_eq!(
        (reply, text(&mut other, "GET k")),
        (bulk("xxx"), "xxx+".into())
    );
    assert_eq!(counts(&client), [1, 0, 3, 1]);
    assert_eq!(figure(&site, "mark", "returned"), 1);
}

#[test]
fn a_redeploy_in_mid_call_runs_the_new_library() {
    let site = Site::new();
    let (gate, mut other) = (Gate::to(&site), site.remote());
    let mut client = gate.finisher();
    other.function_load(answering(1, "")).unwrap();
    for (request, number) in [("LIBRARY", 2), ("COMMIT", 3)] {
        let call = || client.fcall("answer", (), ()).unwrap();
        let redeploy = || _ = other.function_replace(answering(number, "")).unwrap();
        assert_eq!(
            gate.during((request, 1), call, redeploy),
            Value::Integer(number)
        );
    }
    let call = || refusal(client.fcall("answer", (), ()));
    let error = gate.during(COMMIT, call, || _ = run(&mut other, "FUNCTION FLUSH"));
    assert_eq!(error, "ERR Function not found");
}

#[test]
fn a_move_to_another_arena_in_mid_call_starts_it_again() {
    let site = shop();
    let (gate, mut other) = (Gate::to(&site), site.remote());
    let mut client = gate.finisher();
    for (request, line) in [(FETCH, "ATTACH no"), (COMMIT, "ATTACH yes")] {
        run(&mut other, "MSET a 1 b 1");
        let call = || client.fcall("twins", "a", "b").unwrap();
        let relocate = || site.manage(&format!("TENANT SET {SHOP} {line}"));
        assert_eq!(gate.during(request, call, relocate), Value::Integer(1));
    }
    assert_eq!(counts(&client), [0, 2, 2, 0]);
}

#[test]
fn a_restart_in_mid_call_mixes_nothing_and_repeats_nothing() {
    let (old, new) = (shop(), shop());
    run(&mut old.remote(), "MSET a 1 b 1");
    run(&mut new.remote(), "MSET a 2 b 2");
    let gate = Gate::to(&old);
    let mut client = gate.finisher();
    let restart_as = |site: &Site| {
        gate.proxy.lead_to(Some(site.server.address()));
        gate.proxy.cut();
    };
    let call = || client.fcall("twins", "a", "b");
    match gate.during(FETCH, call, || restart_as(&new)) {
        Ok(reply) => assert_eq!(reply, Value::Integer(2)),
        // The call went to the server on a connection whose end the client had not yet seen.
        Err(error) => assert!(error.outcome_is_unknown(), "{error}"),
    }

    eventually("the client is back", || client.command("PING").is_ok());
    let call = || client.fcall("mark", "k", ()).unwrap_err();
    let error = gate.during(COMMIT, call, || restart_as(&old));
    assert!(error.outcome_is_unknown(), "{error}");
    assert_eq!(old.remote().get("k").unwrap(), None);
}
