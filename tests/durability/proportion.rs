//! A tenant's files stay in proportion to the memory that it pays for.

use super::fixtures::*;
use crate::functions::languages;

#[test]
fn a_large_value_is_shared_only_without_a_journal() {
    let (home, directory) = (Home::new(""), tempfile::tempdir().unwrap());
    let library = std::fs::read(languages::build_in(directory.path(), "rust")).unwrap();
    for (server, copies) in [(Server::with_password(&[]), 0), (home.start(), 1)] {
        let mut shop = tenant(&server, SHOP, "CPU-LIMIT 60000");
        shop.function_load(&library).unwrap();
        shop.set("string", pattern(4 * MIB)).unwrap();
        shop.command(("RPUSH", "list", pattern(4 * MIB))).unwrap();
        // The function always copies once, into its own memory.
        for (line, own_copies) in [
            ("COPY string a", 0),
            ("COPY list b", 0),
            ("SORT list ALPHA STORE c", 0),
            ("FCALL duplicate 3 string d e", 1),
        ] {
            let before_bytes = usage(&mut shop, SHOP, "data_bytes");
            run(&mut shop, line);
            let values =
                (usage(&mut shop, SHOP, "data_bytes") + 2 * MIB - before_bytes) / (4 * MIB);
            assert_eq!(values, copies + own_copies, "{line}");
        }
    }
}

#[test]
fn a_commit_that_moves_a_large_element_again_and_again_logs_it_once() {
    let home = Home::new("--snapshot-after 1gb");
    let server = home.start();
    let mut client = server.client();
    let push = ("RPUSH", "ring", pattern(MIB), "small");
    client.command(push).unwrap();
    run(&mut client, "WAITAOF 1 0 0");
    let before_bytes = info(&mut client, "aof_current_size");
    let turns = Pipeline::from_iter((0..41).map(|_| words("LMOVE ring ring LEFT RIGHT")));
    client.transaction(&turns).unwrap();
    run(&mut client, "WAITAOF 1 0 0");
    assert!(info(&mut client, "aof_current_size") < before_bytes + 2 * MIB);
    let server = home.restart(server);
    let ring = Value::Array(vec![bulk("small"), bulk(pattern(MIB))]);
    assert!(run(&mut server.client(), "LRANGE ring 0 -1") == ring);
}
