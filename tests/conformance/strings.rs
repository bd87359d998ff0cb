//! The commands with an algorithm of their own, on inputs that general sequences seldom reach.

use std::collections::BTreeSet;

use fastrand::Rng;
use hither_resp::{Protocol, Value};

use super::{
    generator::seeded,
    pair::{PROTOCOLS, Servers},
    wire::{Request, Wire, words},
};

fn text(rng: &mut Rng, alphabet: &[u8], longest: usize) -> Vec<u8> {
    (0..rng.usize(..=longest))
        .map(|_| *rng.choice(alphabet).unwrap())
        .collect()
}

fn ending_in(line: &str, last: impl Into<Vec<u8>>) -> Request {
    [words(line), vec![last.into()]].concat()
}

fn float(rng: &mut Rng) -> Vec<u8> {
    let sign = rng.choice(["", "", "-", "+"]).unwrap();
    let mut digits =
        |alphabet: &[u8], longest| String::from_utf8(text(rng, alphabet, longest)).unwrap();
    let (whole, fraction) = (digits(b"0123456789", 22), digits(b"0123456789", 25));
    let (hex, long) = (digits(b"018fF", 20), digits(b"059", 5200));
    let near_miss = digits(b"0011..eExXpP+- infINa", 6);
    let text = match rng.u32(..12) {
        0..3 => format!("{whole:.3}.{fraction}"),
        3 => format!("{whole}.{fraction}e{}", rng.i32(-45..25)),
        4 => format!(
            "{whole:.2}.{fraction}e{}",
            rng.choice([-4951, 4932]).unwrap() + rng.i32(-3..=3)
        ),
        5 => format!("0x{hex}.{hex:.3}p{}", rng.i32(-150..40)),
        6 => format!(
            "0X{hex:.2}.{hex}P{}",
            rng.choice([-16446, 16382]).unwrap() + rng.i32(-8..=8)
        ),
        // Exactly halfway between two of the numbers that seventeen decimals can spell.
        7 => format!("0x{:x}p-18", rng.u32(..)),
        8 => format!("0.{long}e{}", rng.i32(-30..30)),
        9 => format!("{long}e-{}", rng.i32(0..11_000)),
        _ => near_miss,
    };
    format!("{sign}{text}").into_bytes()
}

#[test]
#[cfg_attr(
    not(target_arch = "x86_64"),
    ignore = "Valkey's `long double` is another type here"
)]
fn floats_have_the_same_digits() {
    let servers = Servers::start();
    let mut pair = servers.connect(Protocol::Resp2);
    let mut rng = seeded(10);
    for _ in 0..1500 {
        let mut requests = vec![words("DEL f")];
        requests.extend((0..3).map(|_| ending_in("INCRBYFLOAT f", float(&mut rng))));
        pair.pipeline(&requests);
    }
    pair.script(
        "DEL f; INCRBYFLOAT f -0; INCRBYFLOAT f -1e-30; INCRBYFLOAT f 0e99999999999
         INCRBYFLOAT f 1e99999999999; INCRBYFLOAT f 1e-99999999999; INCRBYFLOAT f 0x1p-99999999999
         INCRBYFLOAT f 0x1p99999999999; INCRBYFLOAT f 1.1e4932; INCRBYFLOAT f 1.1e4932
         SET f inf; INCRBYFLOAT f -INFINITY; SET f 10.5; INCRBYFLOAT f 0.1",
    );
    assert_eq!(pair.script("GET f").as_str(), Some("10.6"));
}

#[test]
fn common_subsequences_are_the_same_ones() {
    let servers = Servers::start();
    let mut rng = seeded(11);
    for protocol in PROTOCOLS {
        let mut pair = servers.connect(protocol);
        for _ in 0..150 {
            let alphabet = &b"ab\0\xffcdefgh"[..rng.usize(1..10)];
            let [first, second] = [[3, 70, 200, 4500], [3, 70, 200, 400]].map(|lengths| {
                let longest = rng.choice(lengths).unwrap();
                text(&mut rng, alphabet, longest)
            });
            pair.pipeline(&[ending_in("SET a", first), ending_in("SET b", second)]);
            pair.script(
                "LCS a b; LCS b a IDX; LCS a b LEN; LCS a b IDX MINMATCHLEN 3 WITHMATCHLEN",
            );
        }
        let refused = pair.script("SETRANGE a 11584 x; SETRANGE b 11584 x; LCS a b LEN");
        assert!(matches!(refused, Value::Error(_)));
    }
}

#[test]
fn globs_match_the_same_keys() {
    let servers = Servers::start();
    let mut pair = servers.connect(Protocol::Resp2);
    let mut rng = seeded(12);
    let mut set = || {
        vec![
            "SET".into(),
            text(&mut rng, b"aaabbc-^]\\[*\xe9", 4),
            "v".into(),
        ]
    };
    pair.pipeline(&(0..300).map(|_| set()).collect::<Vec<_>>());
    let mut keys = || ending_in("KEYS", text(&mut rng, b"aabc***??[[]]^--\\\xe9", 7));
    pair.pipeline(&(0..4000).map(|_| keys()).collect::<Vec<_>>());
}

#[test]
fn requests_of_many_words_and_replies_of_many_keys() {
    let servers = Servers::start();
    let mut pair = servers.connect(Protocol::Resp3);
    let keys = |step: usize| {
        (0..20_000)
            .step_by(step)
            .map(|number| format!("key:{number} "))
    };
    let pairs: String = keys(2).map(|key| key.repeat(2)).collect();
    let (all, some): (String, String) = (keys(1).collect(), keys(3).collect());
    pair.script(&format!(
        "MSETNX {pairs}; MSETNX {pairs}; MGET {all}; EXISTS {all}; DEL {some}; DBSIZE; KEYS *
         SCAN 0 COUNT 1000000 MATCH key:1*; MSET {pairs}; UNLINK {all}; DBSIZE; RANDOMKEY"
    ));
}

fn scan_all(wire: &mut Wire, options: &str) -> BTreeSet<String> {
    let (mut cursor, mut keys) = ("0".to_owned(), BTreeSet::new());
    loop {
        let reply = wire.call(&format!("SCAN {cursor} {options}"));
        let [next, Value::Array(page)] = reply.as_slice().unwrap() else {
            panic!("{reply:?}");
        };
        keys.extend(page.iter().map(|key| key.as_str().unwrap().to_owned()));
        cursor = next.as_str().unwrap().to_owned();
        if cursor == "0" {
            return keys;
        }
    }
}

#[test]
fn a_scan_in_pages_finds_the_same_keys() {
    let servers = Servers::start();
    let mut pair = servers.connect(Protocol::Resp2);
    pair.script(
        r#"SCAN 01; SCAN +1; SCAN -0; SCAN -1; SCAN x; SCAN ""; SCAN 18446744073709551615"#,
    );
    pair.script("SCAN 18446744073709551616; SCAN 0 NOVALUES; SCAN 0 NOSCORES; SCAN 0 MATCH; SCAN");
    pair.pipeline(
        &(0..2000)
            .map(|number| words(&format!("SET key:{number} v")))
            .collect::<Vec<_>>(),
    );
    for (options, count) in [
        ("", 2000),
        ("COUNT 1", 2000),
        ("MATCH *7 COUNT 300", 200),
        ("TYPE set", 0),
    ] {
        let ours = scan_all(&mut Wire::connect(&servers.hither), options);
        assert_eq!(ours, scan_all(&mut Wire::connect(&servers.valkey), options));
        assert_eq!(ours.len(), count);
    }
}

#[test]
fn keys_vanish_at_their_deadline() {
    let servers = Servers::start();
    let mut pair = servers.connect(Protocol::Resp2);
    pair.script("SET a 5 PX 1; PSETEX b 1 x; SET c x; PEXPIRE c 1; SET d x; GETEX d PX 1; SET e x");
    std::thread::sleep(std::time::Duration::from_millis(20));
    pair.script(
        "KEYS *; SCAN 0; MGET a b c d; INCR a; TTL a; SET b y KEEPTTL GET; TTL b; RENAME c z",
    );
    assert_eq!(
        pair.script("PERSIST d; DEL d; EXISTS a b c d e"),
        Value::Integer(3)
    );
}
