//! A function gives the same reply, and leaves the same data, wherever it runs.

use std::sync::Mutex;

use hither_placement::{Call, Encoded, Lane, Link, Placer, Policy};

use super::fixtures::*;

/// Each is one call of `script`, on what the calls before it have left.
const SCRIPTS: &[&str] = &[
    "GET a ; SET a 1 ; INCRBY a 41 ; GET a ; APPEND a x ; INCR a",
    "MSET b 2 c 3 ; MGET a b c d a ; STRLEN a ; EXISTS a d b",
    "SET a 5 PXAT 9000000000000 ; SET b 6 NX ; SET d 7 NX GET ; GETDEL c",
    "PEXPIRETIME a ; INCR a ; PEXPIRETIME a ; PERSIST b ; PEXPIREAT d 1 ; GET d",
    "RENAME a e ; RENAME a f ; COPY e g DB 2 ; MOVE b 3 ; TYPE e ; TYPE a",
    "SELECT 2 ; GET g ; SETRANGE g 40000 end ; STRLEN g ; SELECT 3 ; DEL b g",
    "SELECT 2 ; GETRANGE g 39998 -1 ; APPEND g more ; NOSUCH thing ; GET",
    "HSET h f 1 g 2 ; SADD s x y ; ZADD z 2 two 1 one ; RPUSH l a b c",
    "HINCRBY h f 4 ; HGETALL h ; SISMEMBER s x ; ZRANGE z 0 -1 WITHSCORES ; LPOP l ; GET h",
    "LMOVE l m LEFT RIGHT ; SMOVE s t x ; ZINCRBY z 1.5 one ; HDEL h f g ; EXISTS h",
    "PEXPIREAT z 9000000000000 ; RENAME z y ; ZCARD y ; LRANGE m 0 -1 ; SINTERCARD 2 s t",
    "ZADD y 0 zero ; PEXPIRETIME y ; COPY y x ; ZRANK x one ; LPUSH y wrong",
];

/// Every key with its deadline and its value.
fn contents(client: &mut Client) -> Vec<String> {
    let mut all = Vec::new();
    for database in (0..4).rev() {
        client.command(("SELECT", database)).unwrap();
        for key in run(client, "KEYS *").as_slice().unwrap() {
            let key = key.as_bytes().unwrap();
            let value = match client.command(("TYPE", key)).unwrap().as_str().unwrap() {
                "hash" => client.command(("HGETALL", key)),
                "set" => client.command(("SORT", key, "ALPHA")),
                "zset" => client.command(("ZRANGE", key, 0, -1, "WITHSCORES")),
                "list" => client.command(("LRANGE", key, 0, -1)),
                _ => client.command(("GET", key)),
            };
            let deadline = client.command(("PEXPIRETIME", key)).unwrap();
            all.push(format!(
                "{database} {key:?} {deadline:?} {:?}",
                value.unwrap()
            ));
        }
    }
    all.sort();
    all
}

type Outcome = Result<Value, String>;
type Caller<'a> = &'a mut dyn FnMut(&str, &[&str], &[&str]) -> Outcome;

/// The replies to all the calls, and the data after each script.
fn transcript(site: &Site, call: Caller<'_>) -> Vec<(Outcome, Vec<String>)> {
    let mut other = site.remote();
    run(&mut other, "FLUSHALL");
    let mut steps = Vec::new();
    for script in SCRIPTS {
        let reply = call("script", &[], &words(script));
        let has_unknown = flattened(reply.as_ref().unwrap()).contains("unknown command");
        assert_eq!(has_unknown, script.contains("NOSUCH"), "{script}");
        steps.push((reply, contents(&mut other)));
    }
    let members = Vec::from_iter((0..100).map(|number| format!("member-{number:09}")));
    for (number, member) in (0u32..).zip(&members) {
        other.set(member, number.to_le_bytes()).unwrap();
    }
    other.set("list", members.concat()).unwrap();
    other.set("large", pattern(300 * KIB)).unwrap();
    run(&mut other, "MSET rich 100 p q q r r end");
    for (name, keys, args) in [
        ("transfer", "rich poor", "30"),
        ("transfer", "poor rich", "31"),
        ("transfer", "rich list", "1"),
        ("aggregate", "list", ""),
        ("get1", "large", ""),
        ("get1", "x", ""),
        ("mark", "large", ""),
        ("follow", "p", "3 100000"),
        ("follow", "p", "5 0"),
        ("BURN", "rich nothing", "1000"),
        ("fail", "rich", ""),
        ("noop", "too many", ""),
    ] {
        steps.push((call(name, &words(keys), &words(args)), Vec::new()));
    }
    steps.push((Ok(Value::Null), contents(&mut other)));
    steps
}

fn remote_transcript(site: &Site, client: &mut Client) -> Vec<(Outcome, Vec<String>)> {
    transcript(site, &mut |name, keys, args| {
        client.fcall(name, keys, args).map_err(|it| it.to_string())
    })
}

#[track_caller]
fn assert_same(expected: &[(Outcome, Vec<String>)], actual: &[(Outcome, Vec<String>)]) {
    for (step, (expected, actual)) in expected.iter().zip(actual).enumerate() {
        let [expected, actual] = [expected, actual].map(|it| format!("{it:?}"));
        assert!(
            expected == actual,
            "step {step}:\n{expected:.2000}\n{actual:.2000}"
        );
    }
}

#[test]
fn calls_give_the_same_on_the_server_on_a_client_and_attached() {
    let site = shop();
    let mut expected = Vec::new();
    for (protocol, ships_reads) in [(Protocol::Resp2, false), (Protocol::Resp3, true)] {
        let options = site
            .server
            .options()
            .protocol(protocol)
            .ships_reads(ships_reads);
        expected = remote_transcript(&site, &mut placed(options.clone(), Placement::Server));
        let mut client = placed(options, Placement::Client);
        assert_same(&expected, &remote_transcript(&site, &mut client));
        assert_eq!(counts(&client), [0, expected.len() as u64 - 1, 0, 0]);
    }
    let (store, before) = (site.attach(), info(&mut site.remote(), "calls_on_server"));
    let attached = transcript(&site, &mut |name, keys, args| {
        store.fcall(name, keys, args).map_err(|it| it.to_string())
    });
    assert_same(&expected, &attached);
    assert_eq!(info(&mut site.remote(), "calls_on_server"), before);
}

#[test]
fn a_call_starts_in_its_connections_database() {
    let site = shop();
    let mut client = placed(site.server.options().database(5), Placement::Client);
    run(&mut client, "MSET a 1 b 1");
    assert_eq!(client.fcall("twins", "a", "b").unwrap(), Value::Integer(1));
    client.fcall("mark", "a", ()).unwrap();
    assert_eq!(
        (text(&mut client, "GET a"), counts(&client)),
        ("1+".into(), [0, 2, 0, 0])
    );
    let store = site.options(SHOP).keyspace(5).attach().unwrap();
    assert_eq!(store.fcall("mark", ["a"], [""; 0]).unwrap(), bulk("1+"));
}

/// A link that gives each call this time and this seed.
struct Replay(Mutex<Raw>, i64, u64);

impl Link for Replay {
    type Error = ();

    async fn send(&self, lane: Lane, request: Vec<u8>) -> Result<Value, ()> {
        let mut raw = self.0.lock().unwrap();
        raw.send_bytes(request);
        let mut reply = raw.receive();
        if let (Lane::Main, Value::Array(parts)) = (lane, &mut reply) {
            (parts[4], parts[6]) = (Value::Integer(self.2 as i64), Value::Integer(self.1));
        }
        Ok(reply)
    }
}

/// The seed whose first number under SplitMix64 is `first`.
fn seed_of(first: u64) -> u64 {
    let unshift = |word: u64, by: u32| word ^ (word >> by) ^ (word >> (2 * by));
    let inverse = |odd: u64| {
        let improve = |it: u64, _| it.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(it)));
        (0..5).fold(odd, improve)
    };
    let mixed = unshift(first, 31).wrapping_mul(inverse(0x94D0_49BB_1331_11EB));
    let mixed = unshift(mixed, 27).wrapping_mul(inverse(0xBF58_476D_1CE4_E5B9));
    unshift(mixed, 30).wrapping_sub(0x9E37_79B9_7F4A_7C15)
}

#[test]
fn the_same_time_and_seed_give_the_same_reply() {
    let site = shop();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let (placer, none) = (
        Placer::default(),
        Encoded {
            bytes: &[],
            count: 0,
        },
    );
    let replies = [
        site.remote().fcall("chance", (), ()).unwrap(),
        site.attach().fcall("chance", [""; 0], [""; 0]).unwrap(),
        finisher(&site).fcall("chance", (), ()).unwrap(),
    ];
    let mut seeds = Vec::new();
    for reply in replies {
        let [now_ms, first] = [0, 1].map(|it| reply.as_slice().unwrap()[it].as_integer().unwrap());
        assert!((now_ms as u64).abs_diff(hither_store::Clock::System.now_ms()) < 600_000);
        let link = Replay(
            raw_login(&site.server, SHOP).into(),
            now_ms,
            seed_of(first as u64),
        );
        let call = Call {
            name: "chance",
            keys: none,
            args: none,
            must_not_write: true,
            policy: Policy::Client,
            ships_reads: true,
        };
        assert_eq!(runtime.block_on(placer.call(&link, call)), Ok(reply));
        assert!(!seeds.contains(&link.2));
        seeds.push(link.2);
    }
}
