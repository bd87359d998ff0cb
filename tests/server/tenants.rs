//! The `TENANT` commands, and the quotas that are not about memory.

use super::fixtures::*;

/// One tenant's entry in `TENANT LIST`, as text.
fn listed(operator: &mut Client, name: &str) -> Option<String> {
    let list = run(operator, "TENANT LIST");
    let mut entries = list.as_slice().unwrap().iter();
    let entry = entries.find(|entry| entry.field("name") == Some(&bulk(name)))?;
    let fields = "memory_limit_bytes weight cpu_limit_ms connection_limit attach eviction";
    let show = |name| match entry.field(name).unwrap() {
        Value::Integer(number) => number.to_string(),
        other => other.as_str().unwrap().to_owned(),
    };
    Some(Vec::from_iter(fields.split(' ').map(show)).join(" "))
}

#[test]
fn tenants_are_created_changed_listed_and_dropped() {
    let server = Server::with_password(&[]);
    let operator = &mut server.client();
    let passwords = ["ann", "zoë"].map(|name| text(operator, &format!("TENANT CREATE {name}")));
    assert!(passwords[0].len() == 32 && passwords[0] != passwords[1]);
    assert_eq!(run(&mut server.login("zoë", &passwords[1]), "PING"), pong());
    assert_eq!(
        listed(operator, "ann").unwrap(),
        "268435456 1 1000 1000 no noeviction"
    );

    let all = "memory 2GiB Weight 7 CPU-LIMIT 50 CONNECTIONS 3 ATTACH No EVICTION allkeys-lru";
    assert_eq!(run(operator, &format!("tenant set ann {all}")), ok());
    assert_eq!(run(operator, "TENANT SET ann MEMORY 1048576"), ok());
    assert_eq!(
        listed(operator, "ann").unwrap(),
        "1048576 7 50 3 no allkeys-lru"
    );

    assert_eq!(run(operator, "TENANT DROP ann"), ok());
    assert_eq!(listed(operator, "ann"), None);
    assert_eq!(run(operator, "TENANT LIST").as_slice().unwrap().len(), 2);
    assert_starts(
        error_text(server.raw().call(&["AUTH", "ann", &passwords[0]])),
        "WRONGPASS",
    );
}

#[test]
fn a_bad_command_names_its_fault_and_changes_nothing() {
    let server = Server::with_password(&[]);
    let operator = &mut server.client();
    tenant(&server, "ann", "");
    let before = run(operator, "TENANT LIST");
    let faults = [
        ("CREATE ann", "ERR tenant 'ann' already exists"),
        ("CREATE default", "ERR tenant 'default' already exists"),
        ("CREATE a:b", "ERR a name has 1 to 64 bytes"),
        ("CREATE a/b", "ERR a name has 1 to 64 bytes"),
        ("CREATE bob MEMORY lots", "ERR invalid MEMORY: a size is"),
        (
            "CREATE bob MEMORY 1kb",
            "ERR invalid MEMORY: a tenant needs at least 256.00K",
        ),
        ("SET ann WEIGHT 2 CPU-LIMIT 0", "ERR invalid CPU-LIMIT"),
        (
            "SET ann WEIGHT 1001",
            "ERR invalid WEIGHT: it is a whole number from 1 to 1000",
        ),
        ("SET ann CONNECTIONS -1", "ERR invalid CONNECTIONS"),
        (
            "SET ann ATTACH maybe",
            "ERR invalid ATTACH: it is one of yes, no",
        ),
        (
            "SET ann EVICTION random",
            "ERR invalid EVICTION: it is one of noeviction,",
        ),
        ("SET ann WEIGHT 2 WEIGHT 3", "ERR WEIGHT is given twice"),
        ("SET ann WEIGHT", "ERR WEIGHT needs a value"),
        (
            "SET ann COLOUR red",
            "ERR syntax error: option 1 is none of PASSWORD,",
        ),
        ("SET ann", "ERR TENANT SET needs at least one of"),
        ("SET bob WEIGHT 2", "ERR no such tenant 'bob'"),
        (
            "SET default PASSWORD p",
            "ERR the operator's password comes from",
        ),
        ("DROP bob", "ERR no such tenant 'bob'"),
        ("DROP default", "ERR the tenant 'default' is the operator's"),
        ("USAGE bob", "ERR no such tenant 'bob'"),
        ("LOGIN-SET ann web ROLE operator", "ERR invalid ROLE"),
        (
            "LOGIN-SET ann web PASSWORD p",
            "ERR a new login needs a ROLE",
        ),
        ("LOGIN-DROP ann web", "ERR no such login 'ann/web'"),
    ];
    for (line, start) in faults {
        assert_starts(refused(operator, &format!("TENANT {line}")), start);
    }
    assert_eq!(run(operator, "TENANT LIST"), before);
}

#[test]
fn there_are_no_tenants_until_the_operator_has_a_password() {
    let server = Server::hither(&[]);
    for line in [
        "TENANT CREATE ann",
        "TENANT LOGIN-SET default web ROLE full",
    ] {
        assert!(refused(&mut server.client(), line).contains("set HITHER_PASSWORD"));
    }
}

#[test]
fn the_quota_of_connections_changes_live() {
    let server = Server::with_password(&[]);
    let (mut first, mut operator) = (tenant(&server, "ann", "CONNECTIONS 2"), server.client());
    let mut second = raw_login(&server, "ann");
    let mut third = server.raw();
    let mut log_in = || third.call(&["AUTH", "ann", SECRET]);
    let full = "ERR max number of clients reached: tenant 'ann' may have 2 connections";
    assert_eq!(error_text(log_in()), full);
    assert_eq!(second.call(&["AUTH", "ann", SECRET]), ok());
    second.send(&["QUIT"]);
    second.receive_until_closed();
    assert_eq!(log_in(), ok());

    // A lower quota closes no connection.
    run(&mut operator, "TENANT SET ann CONNECTIONS 1");
    assert_eq!(info(&mut first, "connected_clients"), 2);
    assert_eq!(info(&mut first, "rejected_connections"), 1);
    run(&mut operator, "TENANT SET ann CONNECTIONS 3");
    raw_login(&server, "ann");
}

#[test]
fn the_time_for_a_call_changes_live() {
    let server = Server::with_password(&[]);
    let (mut client, mut operator) = (tenant(&server, "ann", ""), server.client());
    client.function_load(spinner(0)).unwrap();
    for limit_ms in [20, 150] {
        run(
            &mut operator,
            &format!("TENANT SET ann CPU-LIMIT {limit_ms}"),
        );
        let before_us = usage(&mut client, "ann", "function_cpu_us");
        assert!(refused(&mut client, "FCALL spin 0").contains(&format!("{limit_ms} ms")));
        assert!(usage(&mut client, "ann", "function_cpu_us") + 1 >= before_us + 1000 * limit_ms);
    }
    assert_eq!(usage(&mut operator, "ann", "kills"), 2);
}

#[test]
fn a_tenant_lists_and_kills_its_own_connections() {
    let server = Server::with_password(&[]);
    let mut spinning = hog(&server, "ann", "", 1).remove(0);
    let (mut client, mut queuing) = (server.login("ann", SECRET), raw_login(&server, "ann"));
    for line in ["CLIENT SETNAME queuing", "SELECT 3", "MULTI", "GET k"] {
        queuing.call(&words(line));
    }
    queuing.send_bytes("GET unfinish");
    eventually("the description", || {
        let list = text(&mut client, "CLIENT LIST");
        let line = list
            .lines()
            .find(|line| line.contains("name=queuing"))
            .unwrap();
        let fields = "flags=x db=3 multi=1 qbuf=12 omem=0 events=r cmd=get user=ann resp=2";
        fields.split(' ').all(|field| words(line).contains(&field)) && !line.contains("multi-mem=0")
    });

    let id = spinning.call(&["CLIENT", "ID"]).as_integer().unwrap();
    start_spinning([&mut spinning]);
    assert_eq!(number(&mut client, &format!("CLIENT KILL ID {id}")), 1);
    assert_eq!(spinning.receive_until_closed(), "");
    assert!(number(&mut client, "CLIENT KILL USER ann") >= 1);
    assert_eq!(queuing.receive_until_closed(), "");
    assert_eq!(number(&mut client, "CLIENT KILL USER ann SKIPME no"), 1);
    assert!(client.get("k").is_err());
}
