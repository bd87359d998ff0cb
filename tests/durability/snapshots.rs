//! When snapshots are made, and what the server says of them.

use super::fixtures::*;

#[test]
fn the_log_stays_bounded_under_endless_overwrites() {
    let home = Home::new("--snapshot-after 1mb");
    let server = home.start();
    let mut client = server.client();
    for round in 0..300 {
        client
            .set([round as u8 % 4], pattern(100 * KIB + round))
            .unwrap();
    }
    run(&mut client, "WAITAOF 1 0 0");
    eventually("the log is short", || {
        info(&mut client, "aof_current_size") < 2 * MIB
    });
    eventually("the old files are gone", || home.names().len() == 2);
    let before = dump(&mut client);
    assert!(dump(&mut home.restart(server).client()) == before);
}

#[test]
fn save_and_its_kin_answer_as_clients_expect() {
    let home = Home::new("--fsync no");
    let server = home.start();
    let (mut operator, mut shop) = (server.client(), tenant(&server, SHOP, ""));
    let started = number(&mut shop, "LASTSAVE");
    assert_eq!(
        flattened(&run(&mut shop, "CONFIG GET append* dir")),
        r#"["appendonly=yes", "appendfsync=no"]"#
    );
    assert_eq!(info(&mut shop, "aof_enabled"), 1);
    assert!(!text(&mut shop, "INFO").contains("aof_current_size"));
    assert_starts(refused(&mut shop, "BGSAVE"), "NOPERM");
    assert_eq!(run(&mut operator, "SAVE"), ok());
    assert_eq!(home.names(), ["log-0000000002", "snapshot-0000000002"]);
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert_eq!(text(&mut operator, "BGSAVE"), "Background saving started");
    eventually("it has ended", || {
        info(&mut operator, "rdb_bgsave_in_progress") == 0
    });
    assert_eq!(
        (
            info(&mut operator, "rdb_saves"),
            &*info_text(&mut shop, "rdb_last_bgsave_status")
        ),
        (2, "ok")
    );
    assert!(number(&mut shop, "LASTSAVE") > started);
}
