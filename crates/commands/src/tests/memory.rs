//! A command's memory is bounded or charged, and large values are not copied.

use hither_limits::{KEY_BYTES, KIB, MIB};
use hither_resp::Value;

use super::Session;

#[test]
fn a_reply_beyond_the_quota_fails_and_leaves_no_charge() {
    let mut session = Session::new(8 * MIB);
    let (value, key) = ("v".repeat(4 * KIB), "k".repeat(60 * KIB));
    session.run(&format!("SET a {value}")).unwrap();
    for number in 0..80 {
        session.run(&format!("SET {key}{number} v")).unwrap();
    }
    session.run("SETRANGE first 11000 x").unwrap();
    let used_bytes = session.used_bytes();
    for line in [
        format!("MGET {}", "a ".repeat(1_000_000)),
        format!("ECHO {}", "x".repeat(8 * MIB)),
        format!("COMMAND INFO {}", "client ".repeat(100_000)),
        format!("COMMAND DOCS {}", "tenant ".repeat(100_000)),
        format!("COMMAND GETKEYS DEL {}", format!("{key} ").repeat(200)),
        "KEYS *".to_owned(),
        "SCAN 0 COUNT 1000".to_owned(),
        "LCS first first".to_owned(),
    ] {
        let error = session.execute(&line).unwrap_err();
        assert_eq!(
            error.store(),
            Some(hither_store::Error::OutOfMemory),
            "{line:.20}"
        );
        assert!(error.text().starts_with(b"OOM command not allowed"));
        assert!(
            session.out.held_bytes() <= 8 * MIB - used_bytes + 64 * KIB,
            "{line:.20}"
        );
        assert!(session.used_bytes() <= used_bytes + 64 * KIB, "{line:.20}");
    }
    assert_eq!(
        session.run("LCS first first LEN"),
        Ok(Value::Integer(11_001))
    );
}

#[test]
fn large_values_are_sent_from_where_they_lie() {
    let mut session = Session::new(16 * MIB);
    session.run("SETRANGE a 999997 end").unwrap();
    for line in [
        "GET a",
        "GETRANGE a 1 -2",
        "GETEX a",
        "MGET a a a a",
        "SET a b NX GET",
    ] {
        session.execute(line).unwrap();
        assert!(session.out.held_bytes() < KIB, "{line}");
    }
    let expected = [vec![0; 499_997], b"en".to_vec()].concat();
    assert!(session.run("GETRANGE a 500000 -2") == Ok(Value::Bulk(expected)));
}

#[test]
fn a_key_that_is_too_long_cannot_be_written_and_is_never_found() {
    let mut session = Session::new(16 * MIB);
    let longest = "k".repeat(KEY_BYTES);
    session.run(&format!("MSET a 1 {longest} 2")).unwrap();
    for line in [
        "SET $ v",
        "INCR $",
        "APPEND $ v",
        "RENAME a $",
        "COPY a $",
        "MSET b 1 $ 2",
    ] {
        let error = session
            .run(&line.replace('$', &format!("{longest}k")))
            .unwrap_err();
        assert_eq!(
            error.store(),
            Some(hither_store::Error::KeyTooLong),
            "{line}"
        );
    }
    assert_eq!(
        session.run(&format!("DEL b {longest}k")),
        Ok(Value::Integer(0))
    );
    assert_eq!(
        session.run(&format!("EXISTS a {longest}")),
        Ok(Value::Integer(2))
    );
}

#[test]
fn randomkey_reaches_every_key() {
    let mut session = Session::new(16 * MIB);
    fastrand::seed(1);
    let pairs: String = (0..100).map(|number| format!("{number} v ")).collect();
    session.run(&format!("MSET {pairs}")).unwrap();
    let mut seen = [false; 100];
    for _ in 0..20_000 {
        let key = session.run("RANDOMKEY").unwrap();
        seen[key.as_str().unwrap().parse::<usize>().unwrap()] = true;
    }
    assert_eq!(seen, [true; 100]);
}
