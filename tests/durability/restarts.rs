//! What comes back.

use std::{fs, os::unix::fs::PermissionsExt, time::Duration};

use super::fixtures::*;

const EDITS: [&str; 14] = [
    "LPUSH large-list first",
    "LSET large-list 7 seventh",
    "LREM large-list 1 member-500",
    "LTRIM large-list 2 -9",
    "LMOVE large-list small-list LEFT RIGHT",
    "HINCRBY large-hash counter 5",
    "HDEL large-hash 17",
    "SPOP large-set 4",
    "ZINCRBY large-zset -inf member-9",
    "ZREMRANGEBYRANK large-zset 100 110",
    "APPEND string-9000 more",
    "PERSIST large-set",
    "RENAME large-hash renamed",
    "MOVE small-set 3",
];

fn is_synced(client: &mut Client, line: &str) -> bool {
    client.query::<(u64, u64)>(words(line)).unwrap() == (1, 0)
}

#[test]
fn keys_of_every_type_come_back_from_the_log_and_from_a_snapshot() {
    for policy in ["always", "everysec", "never"] {
        let home = Home::new(&format!("--fsync {policy}"));
        let mut server = home.start();
        populate(&mut server.client());
        for lines in [
            &[][..],
            &["SAVE"],
            &EDITS,
            &["SAVE", "SELECT 15", "FLUSHDB"],
            &["FLUSHALL", "SET a b"],
        ] {
            let mut client = server.client();
            lines.iter().for_each(|line| drop(run(&mut client, line)));
            let before = dump(&mut client);
            server = home.restart(server);
            assert!(dump(&mut server.client()) == before, "{policy} {lines:?}");
        }
    }
}

#[test]
fn deadlines_run_on_while_the_server_is_down_and_lifted_ones_do_not() {
    let home = Home::new("");
    let mut server = home.start();
    let mut client = server.client();
    populate(&mut client);
    let mut lifting = Pipeline::new();
    for line in [
        "PEXPIRE large-list 300",
        "RPUSH large-list last",
        "PERSIST large-list",
        "PEXPIRE large-zset 300",
    ] {
        lifting.add(words(line));
    }
    client.transaction(&lifting).unwrap();
    server.stop().unwrap();
    std::thread::sleep(Duration::from_millis(350));
    let server = home.start();
    let mut client = server.client();
    assert_eq!(number(&mut client, "LLEN large-list"), 3001);
    assert_eq!(number(&mut client, "EXISTS large-zset"), 0);
}

#[test]
fn tenants_logins_quotas_and_libraries_come_back() {
    for last in ["PING", "SAVE"] {
        let home = Home::new("--fsync always");
        let server = home.start();
        let (mut operator, mut shop) = (
            server.client(),
            tenant(&server, SHOP, "MEMORY 8mb ATTACH yes"),
        );
        for name in ["gone", "reborn", "emptied"] {
            tenant(&server, name, "").set("old", name).unwrap();
        }
        for name in ["kept", "deleted"] {
            shop.function_load(library(name)).unwrap();
        }
        run(&mut shop, "FUNCTION DELETE deleted");
        shop.set("key", "value").unwrap();
        for line in [
            "TENANT SET shop MEMORY 16mb WEIGHT 3 CPU-LIMIT 77 CONNECTIONS 9 EVICTION volatile-lru",
            "TENANT SET default EVICTION allkeys-lru",
            "TENANT LOGIN-SET shop web ROLE read-only PASSWORD web-secret",
            "TENANT LOGIN-SET shop old ROLE full PASSWORD old-secret",
            "TENANT LOGIN-DROP shop old",
            "TENANT DROP gone",
            "TENANT DROP reborn",
            "TENANT CREATE reborn PASSWORD another",
            "TENANT RESET emptied",
            last,
        ] {
            run(&mut operator, line);
        }
        let settings = run(&mut operator, "TENANT LIST");
        drop(server);

        let server = home.start();
        let mut shop = server.login(SHOP, SECRET);
        assert_eq!(run(&mut shop, "FCALL kept_store 2 a b 1"), Value::Null);
        assert_starts(
            refused(&mut shop, "FCALL deleted_store 2 a b 1"),
            "ERR Function not found",
        );
        assert_eq!(run(&mut server.client(), "TENANT LIST"), settings);
        assert_eq!(home.attach(SHOP).get("key").unwrap().unwrap(), b"value");
        assert_starts(
            refused(&mut server.login("shop/web", "web-secret"), "DEL key"),
            "NOPERM",
        );
        assert_starts(refused(&mut shop, "AUTH shop/old old-secret"), "WRONGPASS");
        for (name, password) in [("reborn", "another"), ("emptied", SECRET)] {
            assert_eq!(number(&mut server.login(name, password), "DBSIZE"), 0);
        }
        for (name, bytes) in home.files() {
            assert!(
                !String::from_utf8_lossy(&bytes).contains("secret"),
                "{name}"
            );
            let mode = fs::metadata(home.data().join(name))
                .unwrap()
                .permissions()
                .mode();
            assert_eq!(mode & 0o777, 0o600);
        }
        assert_eq!(
            fs::metadata(home.data()).unwrap().permissions().mode() & 0o777,
            0o700
        );
    }
}

#[test]
fn a_full_tenant_comes_back_whole_even_under_a_lower_quota() {
    let home = Home::new("");
    let server = home.start();
    for (name, options) in [
        ("plain", "MEMORY 4mb"),
        ("attached", "MEMORY 4mb ATTACH yes"),
    ] {
        fill(&mut tenant(&server, name, options), 200);
    }
    run(&mut server.client(), "TENANT SET attached MEMORY 1mb");
    let sizes = |server: &Server| {
        ["plain", "attached"].map(|it| number(&mut server.login(it, SECRET), "DBSIZE"))
    };
    let before = sizes(&server);
    let server = home.restart(server);
    assert_eq!(sizes(&server), before);
    assert_starts(
        refused(&mut server.login("attached", SECRET), "SET one more"),
        "OOM",
    );
}

#[test]
fn the_operators_quota_follows_the_flag_and_too_little_memory_loses_nothing() {
    let home = Home::new("");
    let start = |memory| home.launch().args(["--memory", memory]).start();
    let mut server = start("200mb").unwrap();
    for key in 0..40 {
        server
            .connect()
            .unwrap()
            .set([key], vec![key; MIB])
            .unwrap();
    }
    server.stop().unwrap();
    assert_has(start("4mb").unwrap_err().to_string(), "raise --memory");
    let server = Server::start(home.launch().args(["--memory", "300mb"]));
    assert_eq!(info(&mut server.client(), "maxmemory"), 300 * MIB);
    assert_eq!(number(&mut server.client(), "DBSIZE"), 40);
}

#[test]
fn an_attached_writer_can_wait_for_the_disk_and_ephemeral_values_do_not_return() {
    let home = Home::new("--fsync never");
    let server = home.start();
    let mut shop = tenant(&server, SHOP, "ATTACH yes");
    let (store, syncs) = (home.attach(SHOP), || {
        info(&mut server.client(), "aof_fsyncs")
    });
    store.put("ephemeral", "an earlier value").unwrap();
    let _view = store.put_ephemeral("ephemeral", pattern(100_000)).unwrap();
    store.put("attached", "value").unwrap();
    assert_eq!(syncs(), 0);
    store.sync().unwrap();
    assert_eq!(syncs(), 1);
    shop.set("remote", "value").unwrap();
    assert!(!is_synced(&mut shop, "WAITAOF 0 0 0"));
    assert!(is_synced(&mut shop, "WAITAOF 1 0 0"));
    drop(server);
    let server = home.start();
    let mut shop = server.login(SHOP, SECRET);
    assert_eq!(
        (
            number(&mut shop, "EXISTS attached remote"),
            number(&mut shop, "DBSIZE")
        ),
        (2, 2)
    );
}

#[test]
fn writes_reach_the_disk_by_themselves_and_then_the_server_rests() {
    let home = Home::new("");
    let server = home.start();
    tenant(&server, SHOP, "ATTACH yes");
    let (store, mut shop) = (home.attach(SHOP), server.login(SHOP, SECRET));
    for round in 0..3 {
        store.put("key", [round]).unwrap();
        shop.get("key").unwrap();
        eventually("the write is synced", || {
            is_synced(&mut shop, "WAITAOF 0 0 0")
        });
    }
    eventually("no thread runs", || {
        let before = server.cpu_time().unwrap();
        std::thread::sleep(Duration::from_millis(300));
        server.cpu_time().unwrap() == before
    });
}

#[test]
fn shutdown_saves_the_last_write() {
    for line in ["SHUTDOWN", "SHUTDOWN SAVE", "SHUTDOWN NOSAVE NOW"] {
        let home = Home::new("--fsync never");
        let mut server = home.start();
        assert_starts(refused(&mut tenant(&server, SHOP, ""), line), "NOPERM");
        let mut raw = server.raw();
        raw.send_bytes(format!(
            "AUTH {}\r\nSET key value\r\n{line}\r\n",
            Server::PASSWORD
        ));
        assert_eq!(raw.receive_until_closed(), "+OK\r\n+OK\r\n");
        assert!(server.stop().unwrap().success());
        assert_eq!(home.names().len(), 1 + usize::from(line == "SHUTDOWN SAVE"));
        assert_eq!(text(&mut home.start().client(), "GET key"), "value");
    }
}

#[test]
fn without_a_directory_nothing_claims_to_save() {
    let server = Server::hither(&[]);
    let mut client = server.client();
    for line in ["SAVE", "BGSAVE", "BGREWRITEAOF", "SHUTDOWN SAVE"] {
        assert_has(refused(&mut client, line), "--dir");
    }
    assert_has(
        refused(&mut client, "WAITAOF 1 0 0"),
        "appendonly is disabled",
    );
    assert_eq!(
        flattened(&run(&mut client, "CONFIG GET appendonly")),
        r#"["appendonly=no"]"#
    );
    let started = Launch::hither(BINARY).args(["--fsync", "always"]).start();
    assert_has(started.unwrap_err().to_string(), "--fsync needs --dir");
}

#[test]
fn a_tenant_far_beyond_its_quota_and_the_memory_waits_while_the_others_start() {
    let home = Home::new("");
    let start = |memory| {
        Server::start(
            home.launch()
                .args(["--memory", memory])
                .password(Server::PASSWORD),
        )
    };
    let mut server = start("200mb");
    let mut shop = tenant(&server, SHOP, "MEMORY 100mb ATTACH yes");
    (0..50).for_each(|key| shop.set([key], vec![key; MIB]).unwrap());
    run(&mut server.client(), "TENANT SET shop MEMORY 1mb");
    server.stop().unwrap();
    let mut server = start("16mb");
    assert_has(server.log(), "out of service");
    assert_has(
        refused(&mut server.login(SHOP, SECRET), "DBSIZE"),
        "corrupt",
    );
    run(&mut server.client(), "SAVE");
    server.stop().unwrap();
    assert_eq!(
        number(&mut start("200mb").login(SHOP, SECRET), "DBSIZE"),
        50
    );
}

#[test]
fn calls_that_clients_finish_are_on_disk_when_they_return() {
    let home = Home::new("--fsync always");
    let server = home.start();
    tenant(&server, SHOP, "ATTACH yes")
        .function_load(library("pair"))
        .unwrap();
    let server = home.restart(server);
    let options = server.options().user(SHOP).password(SECRET);
    let (mut client, mut last) = (
        options
            .placement(hither_client::Placement::Client)
            .connect()
            .unwrap(),
        0,
    );
    eventually("a call is handed back", || {
        last += 1;
        client.fcall("pair_store", ("a", "b"), last).unwrap();
        client.placement_counts().on_client > 0
    });
    home.attach(SHOP)
        .fcall("pair_store", ["c", "d"], ["attached"])
        .unwrap();
    drop(server);
    let values = run(&mut home.start().login(SHOP, SECRET), "MGET a b c d");
    assert_eq!(
        flattened(&values),
        format!("[{last} {last} attached attached]")
    );
}
