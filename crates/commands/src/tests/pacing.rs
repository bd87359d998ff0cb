//! Every command whose cost has no bound yields. Each case here is milliseconds of work, and a
//! slower machine only yields more often.

use hither_limits::{KIB, MIB};

use super::Session;

#[test]
fn long_commands_yield() {
    let mut session = Session::new(512 * MIB);
    let pairs: String = (0..100_000).map(|number| format!("{number} v ")).collect();
    let (many, key) = (500_000, "a".repeat(4 * KIB));
    session
        .run(&format!("MSET {key} {key}{key} b {}", "b".repeat(8 * KIB)))
        .unwrap();
    for line in [
        // One key against one pattern, which backtracks or has a huge class.
        format!("KEYS *{}b", "a".repeat(2 * KIB)),
        format!("KEYS [{}]", "z".repeat(4 * MIB)),
        format!("COMMAND LIST FILTERBY PATTERN {}?", "*".repeat(100 * KIB)),
        format!("LCS {key} b"),
        format!("MSETNX {pairs}"),
        format!("MSET {pairs}"),
        "KEYS nothing".to_owned(),
        "SCAN 0 COUNT 1000000 TYPE set".to_owned(),
        format!("MGET {pairs}"),
        format!("MGET {}", "b ".repeat(5000)),
        format!("EXISTS {pairs}"),
        format!("DEL {pairs}"),
        format!("ECHO {}", "x".repeat(64 * MIB)),
        "SETRANGE huge 64000000 x".to_owned(),
        "SETRANGE huge 0 x".to_owned(),
        format!("SET a b {}", "NX ".repeat(many)),
        format!("GETEX a {}", "PERSIST ".repeat(many)),
        format!("EXPIRE a 100 {}", "NX ".repeat(many)),
        format!("COPY a c {}", "REPLACE ".repeat(many)),
        format!("SCAN 0 {}", "COUNT 1 ".repeat(many)),
        format!("LCS a a {}", "LEN ".repeat(many)),
        format!("COMMAND INFO {}", "get ".repeat(20_000)),
        format!("COMMAND DOCS {}", "nosuch ".repeat(many)),
        format!("COMMAND GETKEYS DEL {}", "a ".repeat(many)),
    ] {
        session.execute(&line).unwrap();
        assert!(
            session.yields >= 3,
            "{line:.30} yielded {} times",
            session.yields
        );
    }
}
