//! `hither import`, from a real `valkey-server`.

use std::{
    collections::BTreeMap,
    process::Stdio,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use serde_json::{Value as Json, json};

use super::fail;
use crate::server::fixtures::*;

/// A Valkey, and a Hither with the tenant `shop`.
struct Ends {
    source: Server,
    target: Server,
    from: Client,
    to: Client,
}

impl Ends {
    fn new(tenant_options: &str) -> Self {
        let (source, target) = (
            Server::valkey(&["--databases", "32"]),
            Server::with_password(&[]),
        );
        let (from, to) = (source.client(), tenant(&target, "shop", tenant_options));
        Self {
            source,
            target,
            from,
            to,
        }
    }

    fn command(&self, login: &str) -> std::process::Command {
        let mut command = cli();
        command.args([
            "import",
            &format!("redis://{login}{}", self.source.address()),
        ]);
        command.args([
            "--url",
            &format!("redis://shop:{SECRET}@{}", self.target.address()),
        ]);
        command
    }

    /// The exit code and the report.
    #[track_caller]
    fn import(&self, login: &str, flags: &[&str]) -> (i32, Json) {
        let output = self
            .command(login)
            .arg("--json")
            .args(flags)
            .output()
            .unwrap();
        let report =
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        (output.status.code().unwrap(), report)
    }

    #[track_caller]
    fn assert_alike(&mut self) {
        let (theirs, ours) = (contents(&mut self.from), contents(&mut self.to));
        assert_eq!(Vec::from_iter(ours.keys()), Vec::from_iter(theirs.keys()));
        for (name, value) in theirs {
            assert!(ours[&name] == value, "{name:?} differs");
        }
    }
}

/// A key's type, deadline and elements.
type Stored = (String, i64, Vec<Vec<u8>>);

/// Every key of the first 16 databases.
fn contents(client: &mut Client) -> BTreeMap<(usize, Vec<u8>), Stored> {
    let mut all = BTreeMap::new();
    for database in (0..16).rev() {
        client.command(("SELECT", database)).unwrap();
        for key in client.query::<Vec<Vec<u8>>>(("KEYS", "*")).unwrap() {
            let kind: String = client.query(("TYPE", &key)).unwrap();
            let value = match kind.as_str() {
                "string" => client.command(("GET", &key)),
                "hash" => client.command(("HGETALL", &key)),
                "set" => client.command(("SMEMBERS", &key)),
                "list" => client.command(("LRANGE", &key, 0, -1)),
                _ => client.command(("ZRANGE", &key, 0, -1, "WITHSCORES")),
            };
            let bytes = |value: &Value| {
                value
                    .as_bytes()
                    .map_or_else(|| format!("{value:?}").into_bytes(), <[u8]>::to_vec)
            };
            let mut elements = match value.unwrap() {
                Value::Map(pairs) => pairs
                    .iter()
                    .map(|it| [bytes(&it.0), bytes(&it.1)].join(&b'='))
                    .collect(),
                Value::Array(items) | Value::Set(items) => items.iter().map(bytes).collect(),
                other => vec![bytes(&other)],
            };
            if matches!(kind.as_str(), "hash" | "set") {
                elements.sort();
            }
            let deadline_ms = client.query(("PEXPIRETIME", &key)).unwrap();
            all.insert((database, key), (kind, deadline_ms, elements));
        }
    }
    all
}

fn run_all(client: &mut Client, lines: &str) {
    lines
        .split([';', '\n'])
        .for_each(|line| _ = run(client, line));
}

/// A hash, a set, a sorted set and a list that each take several pieces.
fn add_large_collections(client: &mut Client) {
    for_each(client, 0..20_000, |number| {
        ("HSET", "large-hash", number, number * 7)
    });
    for_each(client, 0..30_000, |number| {
        ("SADD", "large-set", format!("member:{number}"))
    });
    for_each(client, 0..20_000, |number| {
        ("ZADD", "large-zset", number as f64 / 7.0, number)
    });
    for_each(client, 0..30_000, |number| ("RPUSH", "large-list", number));
}

/// How many keys were left behind for each reason.
fn omissions(report: &Json) -> Json {
    let omissions = report["omissions"].as_array().unwrap().iter();
    omissions
        .map(|it| (it["reason"].as_str().unwrap(), it["keys"].clone()))
        .collect()
}

#[test]
fn every_type_arrives_with_its_database_and_deadline_for_a_user_who_cannot_write() {
    let mut ends = Ends::new("");
    let from = &mut ends.from;
    run_all(
        from,
        "ACL SETUSER importer on >pw ~* +@read +@connection +@transaction +info +function|list
        SELECT 15; SET text other; RPUSH far a; SELECT 0; SET text plain PXAT 9000000000123; HSET hash a 1 b 2
        SADD numbers 1 2 3; SADD words a b; ZADD scores -inf low 0.1 tenth 1e300 huge inf high; RPUSH list b a b
        PEXPIREAT hash 9000000000456; SETBIT bits 100 1",
    );
    let binary = [0, 255, b'\r', b'\n', b' ', b'*'];
    from.command((
        "MSET",
        binary,
        binary,
        "",
        "",
        "large-text",
        pattern(3 * MIB + 1),
    ))
    .unwrap();
    from.command((
        "HSET",
        "odd-hash",
        "",
        "",
        binary,
        binary,
        "long",
        pattern(MIB),
    ))
    .unwrap();
    from.command(("RPUSH", "long-elements", vec![pattern(300 * KIB); 5], ""))
        .unwrap();
    for_each(from, 0..2500, |number| ("SET", number, number));
    add_large_collections(from);
    run_all(
        from,
        "PEXPIREAT large-zset 9000000000789; PEXPIREAT large-text 9000000000001",
    );

    let (code, report) = ends.import("importer:pw@", &[]);
    assert_eq!(
        (code, &report["copied_keys"], omissions(&report)),
        (0, &json!(2518), json!({})),
        "{report:#}"
    );
    ends.assert_alike();
    let denied = run(&mut ends.from, "ACL LOG");
    assert_eq!(flattened(&denied), "[]", "it sent only what that user may");
}

#[test]
fn a_source_that_lacks_newer_commands_is_copied_too() {
    let missing = ["PEXPIRETIME", "MEMORY", "WATCH", "FUNCTION"];
    let renames = missing.iter().flat_map(|name| {
        [
            "--rename-command".to_owned(),
            (*name).to_owned(),
            format!("old-{name}"),
        ]
    });
    let mut ends = Ends::new("");
    ends.source = Server::start(Launch::valkey().args(renames));
    let mut from = ends.source.client();
    run_all(&mut from, "SET text x EX 1000; RPUSH list a b");
    for_each(&mut from, 0..30_000, |number| ("RPUSH", "large", number));
    assert_eq!(ends.import("", &[]).0, 0);
    assert!((900..=1001).contains(&number(&mut ends.to, "TTL text")));
    assert!(run(&mut ends.to, "LRANGE large 0 -1") == run(&mut from, "LRANGE large 0 -1"));
}

#[test]
fn what_cannot_be_carried_is_reported() {
    let mut ends = Ends::new("");
    let (from, long) = (&mut ends.from, "x".repeat(70_000));
    run_all(
        from,
        "SELECT 16; SET high 1; SELECT 0; SET fine 1; XADD events * a 1; HSET session a 1 b 2; HSET plain a 1
        HEXPIRE session 1000 FIELDS 1 b",
    );
    from.command(("SET", &long, 1)).unwrap();
    from.command(("SADD", "long member", "short", &long))
        .unwrap();
    add_large_collections(from);
    from.command(("ZADD", "large-zset", "inf", &long)).unwrap();
    run(from, "HEXPIRE large-hash 1000 FIELDS 1 19999");
    from.function_load("#!lua name=limiter\nredis.register_function('f', function() return 1 end)")
        .unwrap();

    let list = tempfile::NamedTempFile::new().unwrap();
    let (code, report) = ends.import("", &["--omissions", list.path().to_str().unwrap()]);
    let expected =
        json!({"type": 1, "database": 1, "long-key": 1, "long-member": 2, "field-expiry": 2});
    assert_eq!(
        (code, omissions(&report), &report["libraries"]),
        (3, expected, &json!(["limiter"]))
    );
    let list = std::fs::read_to_string(list).unwrap();
    for line in [
        "type 0 events",
        "database 16 high",
        "long-member 0 long member",
        "field-expiry 0 session",
    ] {
        assert!(list.lines().any(|it| it == line), "{line}");
    }
    let keys = Vec::from_iter(
        contents(&mut ends.to)
            .into_keys()
            .map(|it| String::from_utf8(it.1).unwrap()),
    );
    assert_eq!(
        keys,
        [
            "fine",
            "large-hash",
            "large-list",
            "large-set",
            "plain",
            "session"
        ]
    );

    let text =
        String::from_utf8(ends.command("").arg("--replace").output().unwrap().stdout).unwrap();
    for part in [
        "Copied 6 keys",
        "1 key: Hither has no type stream\n    \"events\" in database 0",
        "limiter",
    ] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn existing_keys_are_kept_unless_replaced_and_a_part_can_be_chosen() {
    let mut ends = Ends::new("");
    run_all(
        &mut ends.from,
        "SELECT 1; SET text far; SELECT 0; SET text new; HSET hash new 1; SET other 1",
    );
    ends.from.set("large", pattern(MIB)).unwrap();
    run_all(
        &mut ends.to,
        "RPUSH text old; HSET hash old 1; EXPIRE hash 1000; SET large old",
    );
    let before = contents(&mut ends.to);
    let (code, report) = ends.import("", &["--database", "0", "--match", "[^o]*"]);
    assert_eq!((code, omissions(&report)), (3, json!({"exists": 3})));
    assert_eq!(contents(&mut ends.to), before);
    assert_eq!(ends.import("", &["--replace"]).0, 0);
    ends.assert_alike();
}

#[test]
fn a_full_tenant_gets_whole_keys_or_none() {
    for policy in ["noeviction", "allkeys-lru"] {
        let mut ends = Ends::new(&format!("MEMORY 4mb EVICTION {policy}"));
        let value = pattern(1000);
        for_each(&mut ends.from, 0..8000, |_| ("RPUSH", "large", &value));
        for_each(&mut ends.from, 0..6000, |number| {
            ("RPUSH", number / 100, &value)
        });
        let (code, report) = ends.import("", &[]);
        assert_eq!(code, 3, "{report:#}");
        assert!(omissions(&report)["full"].as_u64() >= Some(1), "{report:#}");
        let (theirs, ours) = (contents(&mut ends.from), contents(&mut ends.to));
        assert!(
            ours.iter()
                .all(|(name, value)| theirs.get(name) == Some(value))
        );
        assert_eq!(report["evicted_keys"] == 0, policy == "noeviction");

        run(&mut ends.target.client(), "TENANT SET shop MEMORY 64mb");
        ends.import("", &[]);
        ends.assert_alike();
    }
}

#[test]
fn a_large_key_that_keeps_changing_arrives_as_it_once_was() {
    const LENGTH: usize = 40_000;
    let (mut ends, is_done) = (Ends::new(""), AtomicBool::new(false));
    for_each(&mut ends.from, 0..LENGTH, |number| {
        ("RPUSH", "ring", number)
    });
    thread::scope(|scope| {
        scope.spawn(|| {
            let turner = &mut ends.source.client();
            while !is_done.load(Relaxed) {
                run(turner, "LMOVE ring ring LEFT RIGHT");
            }
        });
        let code = ends
            .command("")
            .stdout(Stdio::null())
            .status()
            .unwrap()
            .code();
        is_done.store(true, Relaxed);
        assert_eq!(code, Some(0));
    });
    let ring: Vec<String> = ends.to.query(("LRANGE", "ring", 0, -1)).unwrap();
    let first: usize = ring[0].parse().unwrap();
    assert!(
        ring.into_iter()
            .eq((0..LENGTH).map(|it| ((first + it) % LENGTH).to_string()))
    );
}

#[test]
fn an_import_that_is_killed_leaves_only_a_draft_that_expires() {
    let mut ends = Ends::new("");
    for_each(&mut ends.from, 0..300, |_| {
        ("RPUSH", "large", vec![pattern(100); 1000])
    });
    let draft = loop {
        let mut import = ends.command("").stdout(Stdio::null()).spawn().unwrap();
        eventually("it has begun", || number(&mut ends.to, "DBSIZE") > 0);
        import.kill().unwrap();
        import.wait().unwrap();
        match flattened(&run(&mut ends.to, "KEYS *")).trim_matches(['[', ']']) {
            "large" => assert_eq!(
                [
                    number(&mut ends.to, "LLEN large"),
                    number(&mut ends.to, "DEL large")
                ],
                [300_000, 1]
            ),
            draft => break draft.to_owned(),
        }
    };
    assert_starts(&draft, "hither-import:");
    assert!((1..=600).contains(&number(&mut ends.to, &format!("TTL {draft}"))));
}

#[test]
fn mistakes_are_refused_before_anything_is_written() {
    let mut ends = Ends::new("");
    run(&mut ends.to, "SET own 1");
    let valkey = format!("redis://{}", ends.source.address());
    let shop = format!("redis://shop:{SECRET}@{}", ends.target.address());
    let refusal =
        |source: &str, target: &str| fail(cli().args(["import", source, "--url", target]));
    assert!(refusal(&shop, &valkey).contains("is not Hither"));
    assert!(refusal(&shop, &shop).contains("the same tenant"));
    assert!(refusal(&format!("{valkey}/2"), &shop).contains("--database"));
    assert!(refusal("http://127.0.0.1", &shop).contains("invalid URL"));
    assert_eq!(number(&mut ends.from, "DBSIZE"), 0);

    run_all(&mut ends.from, "SET key 1; CONFIG SET requirepass hidden");
    assert!(refusal(&valkey, &shop).contains("HITHER_SOURCE_PASSWORD"));
    super::succeed(ends.command("").env("HITHER_SOURCE_PASSWORD", "hidden"));
    run(
        &mut ends.target.client(),
        &format!("TENANT LOGIN-SET shop reader ROLE read-only PASSWORD {SECRET}"),
    );
    let reader = shop.replace("shop:", "shop%2Freader:");
    let output = cli()
        .args(["import", &valkey, "--url", &reader])
        .env("HITHER_SOURCE_PASSWORD", "hidden")
        .output()
        .unwrap();
    assert!(
        output.status.code() == Some(5)
            && String::from_utf8_lossy(&output.stderr).contains("NOPERM"),
        "{output:?}"
    );
}
