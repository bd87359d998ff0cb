//! `CONFIG GET` and `CONFIG SET`, and the manual's tables of settings.

use std::collections::{BTreeMap, BTreeSet};

use clap::Args;
use hither_server::{Setting, Settings};

use super::fixtures::*;

const MANUAL: &str = include_str!("../../docs/server.md");

fn settings(client: &mut Client, patterns: &str) -> BTreeMap<String, String> {
    client.query(("CONFIG", "GET", words(patterns))).unwrap()
}

fn values(client: &mut Client, patterns: &str) -> Vec<String> {
    settings(client, patterns).into_values().collect()
}

/// The cells of the table under a heading, without the marks of code.
fn table(heading: &str) -> Vec<Vec<String>> {
    let lines = MANUAL.lines().skip_while(|line| *line != heading);
    let lines = lines.skip_while(|line| !line.starts_with("|-")).skip(1);
    let cells = |line: &str| {
        let cells = line.trim_matches('|').split(" | ");
        cells.map(|cell| cell.trim().replace('`', "")).collect()
    };
    lines
        .take_while(|line| line.starts_with('|'))
        .map(cells)
        .collect()
}

#[test]
fn the_manual_has_each_setting_with_its_default_and_no_other() {
    let mut rows = BTreeMap::from_iter(table("## Settings").into_iter().map(|row| {
        let flag = row[0].split(' ').next().unwrap().trim_start_matches('-');
        (flag.to_owned(), row[1].clone())
    }));
    for flag in Settings::augment_args(clap::Command::new("serve")).get_arguments() {
        let name = flag.get_long().unwrap();
        let written =
            (rows.remove(name)).unwrap_or_else(|| panic!("add --{name} to docs/server.md"));
        if let [default] = flag.get_default_values() {
            assert_eq!(
                default.to_str().unwrap(),
                written,
                "the default of --{name}"
            );
        }
        let variable = format!("HITHER_{}", name.to_uppercase().replace('-', "_"));
        assert_eq!(flag.get_env().unwrap(), &*variable);
    }
    assert_eq!(Vec::from_iter(rows.keys()), ["config"]);

    let declared =
        Setting::all().flat_map(|it| it.names().skip(1).map(move |alias| [alias, it.name()]));
    let written = table("### Redis's names");
    let written = written.iter().map(|row| [&*row[0], &*row[1]]);
    assert_eq!(
        BTreeSet::from_iter(declared.chain([["requirepass", "password"]])),
        BTreeSet::from_iter(written)
    );
}

#[test]
fn the_manual_names_just_what_can_change_and_the_operator_sees_every_setting() {
    let server = Identity::new().serve();
    let mut client = server.client();
    let before = settings(&mut client, "*");
    assert!(
        Setting::all()
            .flat_map(Setting::names)
            .all(|name| before.contains_key(name))
    );
    assert_eq!(before["port"], server.address().port().to_string());
    let is_alias = |name: &str| Setting::find(name).is_some_and(|it| it.name() != name);
    let is_live = |name: &&String| {
        let error = refused(&mut client, &format!("CONFIG SET {name} nonsense"));
        !is_alias(name) && !error.contains("immutable")
    };
    let live = BTreeSet::from_iter(before.keys().filter(is_live).cloned());
    let rows = table("## Changing settings");
    let written = rows
        .iter()
        .flat_map(|row| row[0].split(", ").map(str::to_owned));
    assert_eq!(live, BTreeSet::from_iter(written));
    assert_eq!(settings(&mut client, "*"), before);
}

#[test]
fn a_change_is_whole_or_nothing_under_either_name() {
    let server = Server::hither(&[]);
    let client = &mut server.client();
    run(
        client,
        "CONFIG SET LogLevel Warning spin-us 5 maxmemory 64MB",
    );
    let names = "log-level loglevel maxmemory spin-us";
    let changed = ["warn", "warning", "67108864", "5"];
    assert_eq!(values(client, names), changed);
    assert_eq!(info(client, "maxmemory"), 64 * MIB);
    for (bad, cause) in [
        (
            "log-level loud",
            "it is one of off, error, warn, info, debug",
        ),
        ("log-level info loglevel debug", "duplicate parameter"),
        ("snapshot-after 1", "at least 4kb"),
        ("maxclients 0", "a whole number from 1"),
        ("port 1", "restart with --port"),
        ("tls-cert x", "restart with --tls-cert"),
        ("appendonly yes", "--dir"),
        ("requirepass hunter2", "HITHER_PASSWORD"),
        ("nosuch 1", "Unknown option"),
        ("log-level", "syntax error"),
        (
            &format!("log-level {}", "x".repeat(5000)),
            "up to 4096 bytes",
        ),
    ] {
        let error = refused(
            client,
            &format!("CONFIG SET spin-us 9 maxmemory 32mb {bad}"),
        );
        assert!(
            error.contains(cause) && !error.contains("hunter2"),
            "{error}"
        );
        assert_eq!(values(client, names), changed, "{bad}");
    }
    let same = ("CONFIG", "SET", "save", "", "appendonly", "no");
    assert_eq!(client.command(same).unwrap(), ok());
}

#[test]
fn a_tenant_sets_only_its_own_eviction() {
    let server = Server::with_password(&[]);
    let (shop, operator) = (&mut tenant(&server, "shop", ""), &mut server.client());
    run(shop, "CONFIG SET maxmemory-policy allkeys-lru");
    assert_eq!(values(shop, "maxmemory-policy"), ["allkeys-lru"]);
    assert_eq!(values(operator, "maxmemory-policy"), ["noeviction"]);
    for name in ["maxmemory", "maxclients", "slowlog-max-len"] {
        assert_starts(
            refused(shop, &format!("CONFIG SET {name} 99999999")),
            "NOPERM",
        );
    }
    for name in ["port", "dir", "log-level"] {
        assert!(settings(shop, name).is_empty());
        assert_starts(
            refused(shop, &format!("CONFIG SET {name} 1")),
            "ERR Unknown",
        );
    }
    for role in ["read-only", "call-only"] {
        run(
            operator,
            &format!("TENANT LOGIN-SET shop a ROLE {role} PASSWORD p"),
        );
        let line = "CONFIG SET maxmemory-policy noeviction";
        assert_starts(refused(&mut server.login("shop/a", "p"), line), "NOPERM");
    }
}

#[test]
fn a_lower_threshold_starts_a_snapshot_and_only_quotas_outlast_a_restart() {
    let directory = tempfile::tempdir().unwrap();
    let flags = ["--dir", directory.path().to_str().unwrap()];
    let mut server = Server::hither(&flags);
    let client = &mut server.client();
    run(
        client,
        "CONFIG SET auto-aof-rewrite-min-size 4kb maxmemory-policy volatile-lru",
    );
    client.set("key", pattern(64 * KIB)).unwrap();
    eventually("a snapshot", || info(client, "rdb_saves") > 0);
    server.stop().unwrap();
    let server = Server::hither(&flags);
    let after = values(&mut server.client(), "maxmemory-policy snapshot-after");
    assert_eq!(after, ["volatile-lru", "67108864"]);
}
