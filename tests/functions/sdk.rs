//! The Rust SDK, through the functions in `probe/` and the example in the manual.

use std::time::{SystemTime, UNIX_EPOCH};

use super::fixtures::*;
use crate::support::{Value::*, *};

#[test]
fn parameters_are_decoded_or_named_in_the_error() {
    let (_server, mut client) = serving(probe(), &[]);
    let text = "é".repeat(100);
    let mut expected = vec![
        bulk("k"),
        Integer(-128),
        Double(1.5),
        Boolean(true),
        bulk(&text),
        Null,
    ];
    assert_eq!(
        client.fcall("typed", "k", (-128, "1.5", 1, &text)).unwrap(),
        Array(expected.clone())
    );
    expected[5] = BigNumber(u64::MAX.to_string());
    assert_eq!(
        client
            .fcall("typed", "k", (-128, "1.5", 1, &text, u64::MAX))
            .unwrap(),
        Array(expected)
    );

    let not_integer = "value is not an integer or out of range";
    let cases = [
        ("0", "ERR missing key 1".to_owned()),
        ("2 k l 1 1 1 t", "ERR unexpected key 2".to_owned()),
        ("1 k 1 1", "ERR missing argument 3".to_owned()),
        ("1 k 1 1 1 t 1 1", "ERR unexpected argument 6".to_owned()),
        ("1 k 128 1 1 t", format!("ERR argument 1: {not_integer}")),
        ("1 k - 1 1 t", format!("ERR argument 1: {not_integer}")),
        (
            "1 k 1 nan 1 t",
            "ERR argument 2: value is not a valid float".to_owned(),
        ),
        (
            "1 k 1 1 2 t",
            "ERR argument 3: value is not 0, 1, false or true".to_owned(),
        ),
        (
            "1 k 1 1 1 t 18446744073709551616",
            format!("ERR argument 5: {not_integer}"),
        ),
    ];
    for (words, expected) in cases {
        let words: Vec<_> = words.split(' ').collect();
        assert_eq!(refusal(client.command(("FCALL", "typed", words))), expected);
    }
    let error = refusal(client.fcall("typed", "k", (1, 1, 1, b"\xff")));
    assert_eq!(error, "ERR argument 4: value is not UTF-8");
}

#[test]
fn results_become_replies_in_either_protocol() {
    let (server, mut client) = serving(probe(), &[]);
    let (pair, seven) = (Array(vec![Integer(1), Integer(2)]), vec![Integer(7)]);
    let shapes = |map, set, text| {
        Array(vec![
            map,
            set,
            Simple("FINE".into()),
            text,
            ok(),
            bulk([0, 255]),
            Integer(i64::MIN),
        ])
    };
    let resp3 = shapes(
        Map(vec![(bulk("a"), pair.clone())]),
        Set(seven.clone()),
        Verbatim("x\ny".into()),
    );
    assert_eq!(client.fcall("shapes", (), ()).unwrap(), resp3);
    let resp2 = shapes(Array(vec![bulk("a"), pair]), Array(seven), bulk("x\ny"));
    assert_eq!(server.raw_operator().call(&["FCALL", "shapes", "0"]), resp2);
}

#[test]
fn commands_share_the_transaction_of_their_call() {
    let (_server, mut client) = serving(probe(), &[]);
    let refused = bulk("ERR value is not an integer or out of range");
    assert_eq!(
        client.fcall("interleave", "k", ()).unwrap(),
        Array(vec![Integer(42), refused, Integer(42)])
    );
    assert_eq!(client.command(("GET", "k")).unwrap(), bulk("42"));
    client.command(("SELECT", 3)).unwrap();
    assert_eq!(client.command(("GET", "k")).unwrap(), bulk("elsewhere"));

    let large = pattern(3 << 20);
    assert_eq!(
        client
            .fcall("run", (), ("SET", "large", &large, "EX", 1000))
            .unwrap(),
        ok()
    );
    let reply = client
        .fcall("run_read_only", (), ("MGET", "large", "absent"))
        .unwrap();
    assert!(reply == Array(vec![bulk(large), Null]));
    assert!((900..=1000).contains(&integer(client.command(("TTL", "large")))));
}

#[test]
fn a_function_runs_only_data_commands_and_only_those_that_it_may() {
    let (_server, mut client) = serving(probe(), &[]);
    for (words, name) in [
        ("MULTI", "multi"),
        ("FCALL shapes 0", "fcall"),
        ("FUNCTION FLUSH", "function|flush"),
        ("TENANT LIST", "tenant|list"),
        ("TIME", "time"),
    ] {
        let error = refusal(client.fcall("run", (), words.split(' ').collect::<Vec<_>>()));
        assert_eq!(
            error,
            format!("ERR Command '{name}' is not allowed from a function")
        );
    }
    assert_eq!(
        refusal(client.fcall("run", (), "GET")),
        "ERR wrong number of arguments for 'get' command"
    );
    assert_eq!(
        refusal(client.fcall("run", (), ())),
        "ERR function ran a command with no words"
    );

    let read_only = "ERR Write commands are not allowed from read-only scripts.";
    assert_eq!(
        refusal(client.fcall("run_read_only", (), ("SET", "k", 1))),
        read_only
    );
    assert_eq!(refusal(client.fcall("liar", "k", ())), read_only);
    assert_eq!(integer(client.command("DBSIZE")), 0);
}

#[test]
fn values_are_read_in_part_and_passed_on_by_handle() {
    let (_server, mut client) = serving(probe(), &[]);
    for length in [10, 10_000, 1 << 20] {
        let mut value = pattern(length);
        let deleted = client.fcall("spread", ("a", "b", "c"), &value).unwrap();
        assert_eq!(deleted, Array(vec![Boolean(true), Boolean(false)]));

        let end = &value[length - 4..];
        let expected = Array(vec![Integer(length as i64), bulk(end), bulk(end)]);
        assert_eq!(client.fcall("window", "b", length - 4).unwrap(), expected);

        let mut expected = vec![Null, bulk(&value)];
        value.reverse();
        expected.push(bulk(&value));
        assert!(client.fcall("values", ("a", "b", "c"), ()).unwrap() == Array(expected));
    }
    client.set("b", "small").unwrap();
    client.command(("SET", "c", "brief", "PX", 1)).unwrap();
    eventually("expiry", || {
        client.fcall("values", "c", ()).unwrap() == Array(vec![Null])
    });
    assert_eq!(
        client.fcall("values", vec!["b"; 100], ()).unwrap(),
        Array(vec![bulk("small"); 100])
    );
}

#[test]
fn a_function_has_the_time_and_fresh_random_numbers() {
    let (server, mut client) = serving(probe(), &[]);
    let mut numbers = std::collections::HashSet::new();
    for client in [&mut client, &mut server.client()] {
        for _ in 0..2 {
            let reply = client.fcall("clock_and_dice", (), ()).unwrap();
            let reply: Vec<_> = reply
                .as_slice()
                .unwrap()
                .iter()
                .map(|it| it.as_integer().unwrap())
                .collect();
            let now_ms = SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .unwrap()
                .as_millis() as i64;
            assert!(now_ms.abs_diff(reply[0]) < 60_000);
            numbers.extend(&reply[1..]);
        }
    }
    assert_eq!(std::collections::HashSet::<i64>::len(&numbers), 8);
}

#[test]
fn the_rate_limiter_in_the_manual_works() {
    let manual = include_str!("../../docs/rust.md");
    assert!(manual.contains(include_str!("../../examples/limiter/src/lib.rs")));

    let (_server, mut client) = serving(hither_libraries::LIMITER, &[]);
    assert_eq!(integer(client.fcall("hit", "ann", (2, 600_000))), 1);
    let deadline = client.command(("PEXPIRETIME", "ann")).unwrap();
    assert_eq!(integer(client.fcall("hit", "ann", (2, 900_000))), 0);
    assert_eq!(
        refusal(client.fcall("hit", "ann", (2, 600_000))),
        "LIMIT too many requests"
    );
    assert_eq!(client.command(("PEXPIRETIME", "ann")).unwrap(), deadline);
    assert!((500..=600).contains(&integer(client.command(("TTL", "ann")))));

    client.fcall("hit", "bob", (1, 20)).unwrap();
    eventually("a new window", || {
        client.fcall("hit", "bob", (1, 20)).is_ok()
    });
}

#[test]
fn the_module_in_the_reference_works() {
    let reference = include_str!("../../docs/abi.md");
    let text = reference
        .split("```wat")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let (_server, mut client) = serving(&wat::parse_str(text).unwrap(), &[]);
    client.set("greeting", "hello").unwrap();
    assert_eq!(integer(client.fcall_ro("length", "greeting", ())), 5);
    assert_eq!(integer(client.fcall_ro("length", "absent", ())), -1);
}

#[test]
fn collections_have_typed_helpers() {
    let (_server, mut client) = serving(probe(), &[]);
    let expected = [
        r#"true;false;-5;Some(2);None;[("a", 2), ("b", -5)];true;false;1"#,
        "1;2;3;4;();[1, 2, 3];Some(2);Some(1);Some(3);1",
        "true;true;true;true;[2];1",
        "true;true;2.0;Some(1.5);Some(2);[(1, 1.5), (2, 2.0)];[(3, inf)];[(1, 1.5)];[(2, 2.0)];\
         Some((1, 1.5));Some((3, inf));1;false;1;None",
    ];
    let expected = expected.map(|line| Array(line.split(';').map(bulk).collect()));
    let reply = client.fcall("helpers", ["h", "l", "s", "z"], ());
    assert_eq!(reply.unwrap(), Array(expected.into()));
    let swapped = client.fcall("helpers", ["h", "s", "l", "z"], ());
    assert!(refusal(swapped).starts_with("WRONGTYPE"));
}
