//! The extension as another client would speak it, and commits that no honest client would send.

use hither_limits::placement::{FETCHED_KEYS, TRAVELLING_KEYS};

use super::fixtures::*;

/// A call that was handed back.
pub struct Handed {
    function: String,
    parts: Vec<Value>,
}

impl Handed {
    #[track_caller]
    pub fn take(raw: &mut Raw, line: &str) -> Self {
        let reply = raw.call(&words(&format!("FCALL_PLACED {line}")));
        let parts = reply.as_slice().unwrap_or_default().to_vec();
        assert_eq!(parts.len(), 9, "{reply:?}");
        let function = words(line)[1].to_owned();
        Self { function, parts }
    }

    fn life(&self) -> String {
        self.parts[1].as_integer().unwrap().to_string()
    }

    pub fn entries(&self) -> Vec<&[Value]> {
        let entries = self.parts[8].as_slice().unwrap().iter();
        entries.map(|entry| entry.as_slice().unwrap()).collect()
    }

    pub fn version(&self, key: &str) -> i64 {
        let entry = self.entries().into_iter().find(|it| it[1] == bulk(key));
        entry.unwrap()[2].as_integer().unwrap()
    }

    /// A commit whose words after the function are these.
    fn request(&self, rest: &str) -> Vec<Vec<u8>> {
        let mut request = Vec::from_iter(
            words(&format!(
                "PLACEMENT COMMIT {} hash {} {rest}",
                self.life(),
                self.function
            ))
            .into_iter()
            .map(Vec::from),
        );
        request[3] = self.parts[0].as_bytes().unwrap().to_vec();
        request
    }

    pub fn commit(&self, raw: &mut Raw, reads: &[&str], writes: &str) -> Value {
        let read = |key: &&str| format!("0 {key} {} ", self.version(key));
        let (count, reads) = (reads.len(), String::from_iter(reads.iter().map(read)));
        raw.call(&self.request(&format!("OK 1000 {count} {reads} {writes}")))
    }
}

#[test]
fn a_call_is_finished_by_hand_in_three_requests() {
    use Value::{Array, Integer, Null};
    let site = shop();
    let (mut other, mut raw) = (site.remote(), raw_login(&site.server, SHOP));
    run(&mut other, "SET a 10 PXAT 9000000000000");
    let call = Handed::take(&mut raw, "c transfer 2 a b 3");
    let version = Integer(call.version("a"));
    let a = [
        Integer(0),
        bulk("a"),
        version,
        Integer(1),
        Integer(9_000_000_000_000),
        bulk("10"),
    ];
    let b = [
        Integer(0),
        bulk("b"),
        Integer(0),
        Integer(0),
        Integer(0),
        Null,
    ];
    assert_eq!(call.entries(), [&a, &b]);
    assert_eq!(call.parts[2..4], [Integer(2), Integer(0)]);
    assert_eq!(call.parts[5], Integer(60_000));
    assert!(
        Handed::take(&mut raw, "cb transfer 2 a b 3")
            .entries()
            .is_empty()
    );

    let library = raw.call(&[
        b"PLACEMENT",
        &b"LIBRARY"[..],
        call.parts[0].as_bytes().unwrap(),
    ]);
    assert!(library == Array(vec![bulk(hither_libraries::BASICS), Null]));
    let fetched = raw.call(&["PLACEMENT", "FETCH", &call.life(), "0", "a", "b"]);
    assert_eq!(fetched.as_slice().unwrap()[2], call.parts[8]);

    // The server has kept nothing, so any connection will do.
    let mut raw = raw_login(&site.server, SHOP);
    for verdict in [1, 0] {
        let reply = call.commit(&mut raw, &["a", "b"], "0 a 1 0 7 0 b 1 0 3");
        assert_eq!(reply, Integer(verdict));
    }
    assert_eq!(flattened(&run(&mut other, "MGET a b")), "[7 3]");
    assert_eq!(
        raw.call(&words("FCALL_PLACED a get1 1 a")),
        Array(vec![bulk("7")])
    );
    assert_eq!(info(&mut other, "calls_pushed_back"), 2);
}

#[test]
fn versions_mean_nothing_to_another_run_of_the_server() {
    let [(old, _), (new, mut raw)] = [(); 2].map(|()| {
        let site = shop();
        run(&mut site.remote(), "SET k a");
        let raw = raw_login(&site.server, SHOP);
        (site, raw)
    });
    let mut call = Handed::take(&mut raw_login(&old.server, SHOP), "c mark 1 k");
    let own = Handed::take(&mut raw, "c mark 1 k");
    // With the versions made equal, only the life tells the two apart.
    call.parts[8] = own.parts[8].clone();
    assert_eq!(
        raw.call(&["PLACEMENT", "FETCH", &call.life(), "0", "k"]),
        Value::Null
    );
    assert_eq!(
        call.commit(&mut raw, &["k"], "0 k 1 0 old"),
        Value::Integer(0)
    );
    assert_eq!(
        own.commit(&mut raw, &["k"], "0 k 1 0 new"),
        Value::Integer(1)
    );
    assert_eq!(text(&mut new.remote(), "GET k"), "new");
}

#[test]
fn a_commit_that_is_malformed_anywhere_writes_nothing() {
    let site = shop();
    let (mut other, mut raw) = (site.remote(), raw_login(&site.server, SHOP));
    let call = Handed::take(&mut raw, "c mark 1 k");
    let long_key = "k".repeat(64 * KIB);
    let (too_long, too_many) = (
        format!("0 {long_key} 1 0 v"),
        "0 k 1 0 v ".repeat(TRAVELLING_KEYS),
    );
    for (write, cause) in [
        ("16 b 1 0 v", "ERR DB index is out of range"),
        ("-1 b 1 0 v", "ERR DB index is out of range"),
        ("0 b 6 0 v", "ERR unknown encoding 6"),
        ("0 b -1 0 v", "ERR unknown encoding -1"),
        ("0 b 1 -5 v", "ERR value is not an integer"),
        ("0 b 1 9223372036854775808 v", "ERR value is not an integer"),
        ("0 b 1 0", "ERR a commit has three words"),
        ("0 b 2 0 not-a-packed-hash", "ERR "),
        ("0 b 4 0 not-a-sorted-set", "ERR "),
        (&too_long, "ERR key is longer"),
        (&too_many, "ERR a commit can have at most"),
    ] {
        let reply = call.commit(&mut raw, &[], &format!("3 a 1 0 v {write}"));
        assert_starts(error_text(reply), cause);
    }
    for (rest, cause) in [
        ("FAILED 0 0 0 a 1 0 v", "ERR a call that has failed"),
        ("MAYBE 0 0", "ERR syntax error"),
        ("OK 0 9223372036854775807", "ERR a commit has three words"),
        ("OK -1 0", "ERR value is not an integer"),
        ("OK 0 1 0 k x", "ERR value is not an integer"),
    ] {
        assert_starts(error_text(raw.call(&call.request(rest))), cause);
    }
    let reader = Handed::take(&mut raw, "c get1 1 k");
    assert_starts(
        error_text(reader.commit(&mut raw, &[], "0 a 1 0 v")),
        "ERR Write commands",
    );
    let many = format!(
        "PLACEMENT FETCH {} 0 {}",
        call.life(),
        "k ".repeat(FETCHED_KEYS + 1)
    );
    for (line, cause) in [
        (&*many, "ERR a fetch can name at most"),
        ("PLACEMENT FETCH life 0 k", "ERR value is not an integer"),
        ("PLACEMENT LIBRARY unknown", "ERR Library not found"),
        ("FCALL_PLACED x mark 1 k", "ERR unknown terms 'x'"),
        (
            "FCALL_PLACED cr mark 1 k",
            "ERR Can not execute a script with write flag",
        ),
    ] {
        assert_starts(error_text(raw.call(&words(line))), cause);
    }
    assert!(!text(&mut other, "INFO keyspace").contains("keys="));
    // No failure has left another database selected.
    assert_eq!(raw.call(&["SET", "here", "1"]), ok());
    assert_eq!(text(&mut other, "GET here"), "1");
}

#[test]
fn a_forged_commit_can_do_only_what_its_login_could() {
    let site = shop();
    let (mut owner, mut raw) = (site.remote(), raw_login(&site.server, SHOP));
    run(&mut owner, "SET k mine");
    let call = Handed::take(&mut raw, "c mark 1 k");

    for role in ["read-only", "call-only"] {
        site.manage(&format!(
            "TENANT LOGIN-SET {SHOP} {role} ROLE {role} PASSWORD {SECRET}"
        ));
        let mut raw = raw_login(&site.server, &format!("{SHOP}/{role}"));
        assert_starts(
            error_text(call.commit(&mut raw, &["k"], "0 k 1 0 theirs")),
            "NOPERM",
        );
        let reply = raw.call(&words("FCALL_PLACED c get1 1 k"));
        assert_eq!(
            reply,
            Value::Array(vec![bulk("mine")]),
            "it stays on the server"
        );
    }
    let mut caller = raw_login(&site.server, &format!("{SHOP}/call-only"));
    let fetch = ["PLACEMENT", "FETCH", &call.life(), "0", "k"];
    assert_starts(error_text(caller.call(&fetch)), "NOPERM");
    let library = [
        b"PLACEMENT",
        &b"LIBRARY"[..],
        call.parts[0].as_bytes().unwrap(),
    ];
    assert_starts(error_text(caller.call(&library)), "NOPERM");

    // Another tenant, even with the same library, reaches only its own keys, within its own quota.
    let mut rival = tenant(&site.server, "rival", "MEMORY 16mb");
    let mut rivals = raw_login(&site.server, "rival");
    assert_starts(error_text(rivals.call(&library)), "ERR Library not found");
    rival.function_load(traveller()).unwrap();
    assert_eq!(rivals.call(&fetch), Value::Null);
    assert_eq!(
        call.commit(&mut rivals, &[], "0 k 1 0 theirs"),
        Value::Integer(0)
    );
    let own = Handed::take(&mut rivals, "c mark 1 k");
    fill(&mut rival, 64 * KIB);
    let writes = format!("0 k 1 0 small 0 large 1 0 {}", "v".repeat(100 * KIB));
    assert_starts(error_text(own.commit(&mut rivals, &[], &writes)), "OOM");
    assert_eq!(rival.get("k").unwrap(), None);
    assert_eq!(text(&mut owner, "GET k"), "mine");
}
