//! A tenant whose own client ruins its memory is rebuilt from the journal.

use std::{fs::File, os::unix::fs::FileExt};

use super::fixtures::*;
use crate::local::wire::Grant;

const QUOTA_BYTES: usize = 32 * MIB;
/// Beyond the header and the tables, so that only a look at the keys shows the damage.
const PAGES: u64 = MIB as u64 * 5 / 8;

fn wipe(arena: &File, from: u64) {
    arena.write_all_at(&vec![0; QUOTA_BYTES / 2], from).unwrap();
}

#[test]
fn the_keys_come_back_and_no_snapshot_takes_the_damage() {
    for (policy, from, next) in [
        ("always", 0, "PING"),
        ("everysec", 0, "SAVE"),
        ("everysec", PAGES, "SAVE"),
    ] {
        let home = Home::new(&format!("--fsync {policy}"));
        let server = home.start();
        let (mut operator, mut shop) = (
            server.client(),
            tenant(&server, SHOP, "MEMORY 32mb ATTACH yes"),
        );
        populate(&mut shop);
        run(&mut operator, "SAVE");
        let store = home.attach(SHOP);
        store
            .command(["RPUSH", "large-list", "after the snapshot"])
            .unwrap();
        store.sync().unwrap();
        let before = dump(&mut shop);

        wipe(&Grant::at(&home.path("socket"), SHOP).unwrap().arena, from);
        run(&mut operator, next);
        eventually("the client reads again", || {
            store.contains("string-100").is_ok_and(|it| it)
        });
        assert!(dump(&mut server.login(SHOP, SECRET)) == before);
        eventually("the log tells of it", || {
            server.log().contains("rebuilt from the journal")
        });
        store.command(["RPOP", "large-list"]).unwrap();
        let before = dump(&mut server.login(SHOP, SECRET));
        assert!(dump(&mut home.restart(server).login(SHOP, SECRET)) == before);
    }
}

#[test]
fn the_first_wait_for_the_disk_after_a_rebuild_fails() {
    let home = Home::new("");
    let server = home.start();
    let mut shop = tenant(&server, SHOP, "MEMORY 32mb ATTACH yes");
    shop.set("key", "perhaps lost").unwrap();
    wipe(&Grant::at(&home.path("socket"), SHOP).unwrap().arena, 0);
    run(&mut server.client(), "SAVE");
    eventually("the tenant is rebuilt", || {
        server.log().contains("rebuilt from the journal") && shop.set("other", "1").is_ok()
    });
    assert_starts(refused(&mut shop, "WAITAOF 1 0 0"), "MISCONF");
    let synced: (u64, u64) = shop.query(words("WAITAOF 1 0 0")).unwrap();
    assert_eq!(synced, (1, 0));
}

#[test]
fn whatever_is_scribbled_the_server_starts_again_with_its_other_tenants() {
    let home = Home::new("");
    let server = home.start();
    let (mut operator, mut random) = (server.client(), fastrand::Rng::with_seed(1));
    populate(&mut operator);
    let mut shop = tenant(&server, SHOP, "MEMORY 32mb ATTACH yes");
    for round in 0..30 {
        eventually("the tenant is in service", || {
            info(&mut shop, "memory_corrupt") == 0
        });
        let members = Vec::from_iter((0..500).map(|it| (it, it + round)));
        let grant = Grant::at(&home.path("socket"), SHOP).ok();
        for command in ["HSET", "ZADD", "RPUSH", "MSET"] {
            let _ = shop.command((
                command,
                (command != "MSET").then_some(command),
                members.clone(),
            ));
            for arena in std::iter::repeat_n(grant.as_ref().map(|it| &it.arena), 20).flatten() {
                let word = random.u64(..) >> random.u32(..64);
                (arena.write_all_at(&word.to_le_bytes(), random.u64(75_000..110_000) * 8)).unwrap();
            }
        }
        run(&mut operator, if round % 3 == 0 { "SAVE" } else { "PING" });
    }
    let before = dump(&mut operator);
    assert!(dump(&mut home.restart(server).client()) == before);
}
