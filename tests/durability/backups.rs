//! `hither backup`, `hither restore` and `hither check`.

use std::{fs, os::unix::fs::PermissionsExt};

use super::fixtures::*;

/// Runs a subcommand in `home` against `server`. An error is what it said when it failed.
pub fn tool(home: &Home, server: &Server, line: &str) -> Result<String, String> {
    let mut command = cli();
    command
        .current_dir(home.path(""))
        .args(words(line))
        .env("HITHER_PASSWORD", Server::PASSWORD);
    if !line.starts_with("check") {
        command.args(["--url", &server.url()]);
    }
    let output = command.output().unwrap();
    match output.status.code() {
        Some(0) => Ok(String::from_utf8(output.stdout).unwrap()),
        Some(1) => Err(String::from_utf8(output.stderr).unwrap()),
        _ => panic!("{output:?}"),
    }
}

#[test]
fn all_tenants_move_to_another_server_and_last_there() {
    let (home, source) = (Home::new(""), Server::with_password(&[]));
    let mut shop = tenant(&source, SHOP, "MEMORY 32mb WEIGHT 2 ATTACH yes");
    populate(&mut shop);
    shop.function_load(library("pair")).unwrap();
    tenant(&source, "empty", "");
    run(&mut source.client(), "SET own key");
    run(
        &mut source.client(),
        "TENANT LOGIN-SET shop web ROLE call-only PASSWORD web",
    );
    assert_starts(
        tool(&home, &source, "backup all").unwrap(),
        "Wrote 16 keys of 3 tenants to all",
    );
    assert_eq!(
        fs::metadata(home.path("all")).unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_has(
        tool(&home, &source, "check all").unwrap(),
        "all is sound, and has 3 tenants",
    );

    let target = home.start();
    assert_eq!(
        tool(&home, &target, "restore all").unwrap(),
        "Restored 3 tenants from all.\n"
    );
    drop(target);
    let target = home.start();
    assert!(dump(&mut target.login(SHOP, SECRET)) == dump(&mut shop));
    assert_eq!(text(&mut target.client(), "GET own"), "key");
    assert_eq!(
        run(&mut target.client(), "TENANT LIST"),
        run(&mut source.client(), "TENANT LIST")
    );
    run(
        &mut target.login("shop/web", "web"),
        "FCALL pair_store 2 a b 1",
    );
}

#[test]
fn one_tenant_is_replaced_under_its_clients_and_only_if_that_is_asked_for() {
    let home = Home::new("--fsync always");
    let server = home.start();
    let (mut shop, mut bank) = (
        tenant(&server, SHOP, "ATTACH yes"),
        tenant(&server, "bank", ""),
    );
    populate(&mut shop);
    let (before, store) = (dump(&mut shop), home.attach(SHOP));
    tool(&home, &server, "backup one --tenant shop").unwrap();
    run(&mut shop, "FLUSHALL");
    shop.function_load(library("later")).unwrap();
    for client in [&mut shop, &mut bank] {
        client.set("later", "value").unwrap();
    }
    assert_has(
        tool(&home, &server, "backup one").unwrap_err(),
        "--replace overwrites it",
    );
    assert_has(
        tool(&home, &server, "restore one").unwrap_err(),
        "--replace overwrites it",
    );
    assert_has(
        tool(&home, &server, "restore one --tenant bank").unwrap_err(),
        "one has no tenant bank",
    );
    assert_has(
        tool(&home, &server, "backup two --tenant nobody").unwrap_err(),
        "no such tenant",
    );
    assert!(!home.path("two").exists());
    tool(&home, &server, "restore one --as copy").unwrap();
    assert_eq!(number(&mut shop, "DBSIZE"), 1);

    tool(&home, &server, "restore one --replace").unwrap();
    assert!(dump(&mut shop) == before && store.contains("string-100").unwrap());
    assert_starts(
        refused(&mut shop, "FCALL later_store 2 a b 1"),
        "ERR Function not found",
    );
    drop(server);
    let server = home.start();
    assert!(
        [SHOP, "copy"]
            .iter()
            .all(|name| dump(&mut server.login(name, SECRET)) == before)
    );
    assert_eq!(
        text(&mut server.login("bank", SECRET), "GET later"),
        "value"
    );
}

#[test]
fn a_backup_that_is_damaged_or_too_large_changes_nothing() {
    let (home, server) = (Home::new(""), Server::with_password(&[]));
    populate(&mut server.client());
    tool(&home, &server, "backup good").unwrap();
    let good = fs::read(home.path("good")).unwrap();
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 1;
    let small = Server::with_password(&["--memory", "3mb"]);
    small.client().set("key", "value").unwrap();
    for bytes in [&flipped[..], &good[..good.len() - 28], &[], b"REDIS0011"] {
        fs::write(home.path("bad"), bytes).unwrap();
        for line in ["restore bad --replace", "check bad"] {
            assert_has(
                tool(&home, &small, line).unwrap_err(),
                "bad is damaged at offset",
            );
        }
        let mut client = server.client();
        for (index, piece) in bytes.chunks(100_000).enumerate() {
            client
                .command(("TENANT", "RESTORE-WRITE", index * 100_000, piece))
                .unwrap();
        }
        assert_starts(refused(&mut client, "TENANT RESTORE other"), "ERR");
    }
    assert_has(
        tool(&home, &small, "restore good").unwrap_err(),
        "it is in use",
    );
    assert_has(
        tool(&home, &small, "restore good --replace").unwrap_err(),
        "not enough memory",
    );
    assert_eq!(flattened(&run(&mut small.client(), "KEYS *")), "[key]");
    assert_eq!(info(&mut server.client(), "tenants"), 1);
}

#[test]
fn a_stopped_servers_directory_serves_as_a_backup() {
    let home = Home::new("");
    let mut source = home.start();
    populate(&mut tenant(&source, SHOP, ""));
    let before = dump(&mut source.login(SHOP, SECRET));
    source.stop().unwrap();
    let target = Server::with_password(&[]);
    tool(&home, &target, "restore data --tenant shop").unwrap();
    assert!(dump(&mut target.login(SHOP, SECRET)) == before);
    assert_has(
        tool(&home, &target, "check .").unwrap_err(),
        "has no log or snapshot",
    );
}
