//! Directories that a server must not start from, and a disk that fills.

use std::{fs, io::Write};

use rustix::process::{Pid, Resource, Rlimit, prlimit};

use super::fixtures::*;

const LOG: &str = "log-0000000001";

fn stopped_with_keys(home: &Home) {
    let mut server = home.start();
    let mut client = tenant(&server, SHOP, "");
    for key in 0..20 {
        client.set(key.to_string(), pattern(500)).unwrap();
        run(&mut client, "WAITAOF 1 0 0");
    }
    server.stop().unwrap();
}

fn check(home: &Home) -> (Option<i32>, String) {
    let output = cli().arg("check").arg(home.data()).output().unwrap();
    (
        output.status.code(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

#[test]
fn a_torn_tail_is_cut_off_with_a_warning() {
    let home = Home::new("");
    stopped_with_keys(&home);
    let length = home.files()[LOG].len();
    let mut log = fs::File::options()
        .append(true)
        .open(home.data().join(LOG))
        .unwrap();
    log.write_all(b"half a frame").unwrap();
    let warning = format!("torn tail of 12 bytes at offset {length}");
    assert_eq!(check(&home).0, Some(0));
    assert_has(check(&home).1, &warning);
    let server = home.start();
    assert_has(server.log(), &warning);
    assert_eq!(number(&mut server.login(SHOP, SECRET), "DBSIZE"), 20);
    assert!(!home.restart(server).log().contains("torn"));
}

#[test]
fn damage_or_a_newer_format_stops_the_start_and_nothing_is_overwritten() {
    for (position, complaint) in [
        (5000, "is damaged at offset"),
        (8, "has version 3 of the format"),
    ] {
        let home = Home::new("");
        stopped_with_keys(&home);
        let mut bytes = home.files().remove(LOG).unwrap();
        bytes[position] ^= 2;
        fs::write(home.data().join(LOG), bytes).unwrap();
        let (before, complaint) = (
            home.files(),
            format!("{} {complaint}", home.data().join(LOG).display()),
        );
        assert_has(home.refusal(), &complaint);
        assert_eq!(check(&home).0, Some(1));
        assert_has(check(&home).1, &complaint);
        assert!(home.files() == before);
    }
}

#[test]
fn two_servers_cannot_share_a_directory() {
    let home = Home::new("");
    let server = home.start();
    assert_has(home.refusal(), "another server is using the directory");
    assert_eq!(check(&home).0, Some(0));
    assert_eq!(run(&mut server.client(), "PING"), pong());
}

#[test]
fn tenants_are_not_opened_to_everybody_by_leaving_out_the_password() {
    let home = Home::new("");
    stopped_with_keys(&home);
    assert_has(
        home.launch().start().unwrap_err().to_string(),
        "set HITHER_PASSWORD",
    );
}

/// Makes every write beyond `bytes` of a file fail.
fn limit_files(server: &Server, bytes: Option<u64>) {
    let limit = Rlimit {
        current: bytes,
        maximum: None,
    };
    prlimit(Pid::from_raw(server.pid() as i32), Resource::Fsize, limit).unwrap();
}

#[test]
fn a_full_disk_refuses_writes_while_reads_go_on() {
    for policy in ["always", "everysec"] {
        let home = Home::new(&format!("--fsync {policy}"));
        let server = home.start();
        let (mut operator, mut shop) = (server.client(), tenant(&server, SHOP, "ATTACH yes"));
        let store = home.attach(SHOP);
        shop.set("ballast", pattern(MIB)).unwrap();
        shop.set("key", "saved").unwrap();
        run(&mut shop, "WAITAOF 1 0 0");
        limit_files(&server, Some(MIB as u64 / 2));

        let mut unlucky = raw_login(&server, SHOP);
        let reply = unlucky.call(&["SET", "key", "in doubt"]);
        let reply = if policy == "always" {
            reply
        } else {
            unlucky.call(&["WAITAOF", "1", "0", "0"])
        };
        assert_starts(error_text(reply), "MISCONF the change may or may not last");
        eventually("writes are refused", || {
            store
                .put("other", "1")
                .is_err_and(|it| it.to_string().contains("takes no writes"))
        });
        for line in ["SET refused 1", "DEL key", "FUNCTION FLUSH"] {
            assert_starts(refused(&mut shop, line), "MISCONF the server cannot write");
        }
        assert_starts(refused(&mut operator, "TENANT CREATE another"), "MISCONF");
        assert_eq!(
            text(&mut shop, "GET key"),
            if policy == "always" {
                "saved"
            } else {
                "in doubt"
            }
        );
        assert_eq!(info_text(&mut shop, "aof_last_write_status"), "err");
        assert_has(info_text(&mut operator, "aof_last_write_error"), LOG);
        assert_has(
            refused(&mut operator, "SHUTDOWN"),
            "SHUTDOWN FORCE stops anyway",
        );

        limit_files(&server, None);
        eventually("writes are taken again", || shop.set("later", "1").is_ok());
        let server = home.restart(server);
        let values = run(&mut server.login(SHOP, SECRET), "MGET key refused later");
        assert_eq!(
            values,
            Value::Array(vec![bulk("in doubt"), Value::Null, bulk("1")])
        );
    }
}

#[test]
fn no_subscriber_hears_of_a_write_that_the_disk_has_refused() {
    let home = Home::new("--fsync always");
    let server = home.start();
    let (mut shop, mut subscriber) = (tenant(&server, SHOP, ""), raw_login(&server, SHOP));
    shop.set("ballast", pattern(MIB)).unwrap();
    subscriber.call(&["SUBSCRIBE", "news"]);
    limit_files(&server, Some(MIB as u64 / 2));
    let both = Pipeline::from_iter([("SET", "key", "new"), ("PUBLISH", "news", "written")]);
    shop.transaction(&both).unwrap_err();
    let heard = error_text(subscriber.receive());
    assert_starts(heard, "MISCONF the change may or may not last");
}

#[test]
fn a_snapshot_that_fails_leaves_the_files_before_it_and_writes_go_on() {
    let home = Home::new("");
    let server = home.start();
    let mut client = server.client();
    client.set("ballast", pattern(MIB)).unwrap();
    run(&mut client, "SAVE");
    limit_files(&server, Some(MIB as u64 / 2));
    assert_has(refused(&mut client, "SAVE"), "cannot write");
    assert_eq!(info_text(&mut client, "rdb_last_bgsave_status"), "err");
    client.set("key", "value").unwrap();
    assert_eq!(
        home.names(),
        ["log-0000000002", "log-0000000003", "snapshot-0000000002"]
    );
    assert_eq!(number(&mut home.restart(server).client(), "DBSIZE"), 2);
}
