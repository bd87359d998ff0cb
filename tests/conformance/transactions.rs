//! `MULTI`, `EXEC`, `DISCARD` and `WATCH`.

use hither_resp::Value;

use super::{
    generator::Generator,
    pair::{PROTOCOLS, Servers},
    wire::words,
};

#[test]
fn random_transactions() {
    let collections =
        |stream, members| Generator::with_collections(stream, members).with_blocking();
    let generators = [
        Generator::new(20),
        Generator::new(21),
        collections(24, 400),
        collections(25, 400),
    ];
    for (mut generator, protocol) in generators.into_iter().zip(PROTOCOLS.repeat(2)) {
        let servers = Servers::start();
        let mut pair = servers.connect(protocol);
        for round in 0..1000 {
            let mut requests = vec![generator.fill("SET key value"), words("MULTI")];
            requests.extend((0..generator.rng.usize(..25)).map(|_| generator.request()));
            requests.push(words(if round % 10 == 0 { "DISCARD" } else { "EXEC" }));
            if round % 20 == 0 {
                requests.extend(generator.inventory());
            }
            for pipeline in requests.chunks(generator.rng.usize(4..40)) {
                pair.pipeline(pipeline);
            }
        }
    }
}

#[test]
fn random_writes_break_the_same_watches() {
    let generators = [
        Generator::new(22),
        Generator::new(23),
        Generator::with_collections(26, 200),
    ];
    for (mut generator, protocol) in generators.into_iter().zip(PROTOCOLS.repeat(2)) {
        let servers = Servers::start();
        let (mut watcher, mut other) = (servers.connect(protocol), servers.connect(protocol));
        let mut broken = 0;
        for _ in 0..1000 {
            watcher.pipeline(&[
                generator.fill("SELECT db"),
                generator.fill("WATCH key key key"),
            ]);
            let writer = if generator.rng.u32(..5) == 0 {
                &mut watcher
            } else {
                &mut other
            };
            writer.pipeline(&[0; 3].map(|_| generator.request()));
            let replies =
                watcher.pipeline(&[words("MULTI"), generator.whole_request(), words("EXEC")]);
            broken += usize::from(replies[2] == Value::Null);
        }
        assert!((30..700).contains(&broken), "{broken} is not a fair mix");
    }
}

#[test]
fn misuse_gets_the_same_errors() {
    let servers = Servers::start();
    for protocol in PROTOCOLS {
        let mut pair = servers.connect(protocol);
        pair.script(
            "FLUSHALL; EXEC; DISCARD; UNWATCH; WATCH; MULTI x; MULTI; EXEC
             MULTI; SET a 1; MULTI; EXEC; GET a
             MULTI; SET a 1; WATCH a; EXEC; GET a
             MULTI; SET a 1; NOSUCH; EXEC; GET a
             MULTI; SET a 1; GET; DISCARD; MULTI; GET a; EXEC
             MULTI; SET a 1; CLIENT NOSUCH; EXEC
             MULTI; SET a 1; DISCARD x; EXEC
             MULTI; SET a 1; EXEC x; EXEC; GET a
             MULTI; SET a x; INCR a; MSET b 1 c; SET b 2; EXEC; MGET a b c
             MULTI; SELECT 3; SET a 3; SELECT 16; EXEC; GET a; SELECT 0; GET a
             MULTI; UNWATCH; PING; ECHO x; CLIENT SETNAME queued; CLIENT GETNAME; EXEC
             MULTI; SET r 1; RESET; EXEC; GET r",
        );
    }
}

#[test]
fn watches_end_and_break_at_the_same_moments() {
    let servers = Servers::start();
    let (mut watcher, mut other) = (servers.connect(PROTOCOLS[0]), servers.connect(PROTOCOLS[0]));
    for (before, meanwhile, after, breaks) in [
        ("SET k 1; WATCH k", "SET k 1", "", true),
        ("SET k 1; WATCH k", "SET k 2; SET k 1", "", true),
        ("SET k 1; WATCH k", "SET k 2", "WATCH k", true),
        ("SET k 1; WATCH k", "EXPIRE k 1000", "", true),
        ("SET k 1; WATCH k", "FLUSHALL", "", true),
        ("SET k 1; WATCH k; SELECT 1", "DEL k", "", true),
        ("WATCH k", "SET k 1; DEL k", "", true),
        ("WATCH k", "DEL k; FLUSHALL; SET other 1", "", false),
        (
            "SET k 1; WATCH k",
            "GET k; SETNX k 2; PERSIST k; SELECT 1; SET k 1; FLUSHDB",
            "",
            false,
        ),
        ("WATCH k", "SET k 1", "UNWATCH", false),
        ("WATCH k", "SET k 1", "MULTI; DISCARD", false),
        ("WATCH k", "SET k 1", "MULTI; EXEC", false),
        ("WATCH k", "SET k 1", "MULTI; NOSUCH; EXEC", false),
        ("WATCH k", "SET k 1", "RESET", false),
        ("WATCH k", "SET k 1", "EXEC; DISCARD", true),
    ] {
        watcher.script(&format!("SELECT 0; FLUSHALL; {before}"));
        other.script(&format!("SELECT 0; {meanwhile}"));
        let reply = watcher.script(&format!("{after}; MULTI; PING; EXEC"));
        assert_eq!(
            reply == Value::Null,
            breaks,
            "{before} / {meanwhile} / {after}"
        );
    }
}
