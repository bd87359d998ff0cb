//! `--memory` over all tenants: quotas that add up to more, reservations, and what a drop returns.

use super::fixtures::*;

#[test]
fn the_servers_memory_holds_when_quotas_add_up_to_more() {
    let server = Server::with_password(&["--memory", "32mb"]);
    let mut clients = ["ann", "bob", "cat"].map(|name| tenant(&server, name, "MEMORY 24mb"));
    let (mut operator, before_bytes) = (server.client(), resident(&server));
    let counts = clients.each_mut().map(|client| fill(client, 20_000));
    assert!(
        counts[0] > 900 && (250..500).contains(&counts[1]) && counts[2] < 20,
        "{counts:?}"
    );
    assert!(info(&mut operator, "server_used_memory") <= 32 * MIB);
    assert!(resident(&server) < before_bytes + 40 * MIB);
    assert_starts(
        refused(&mut operator, "TENANT CREATE dan"),
        "OOM the server has no memory left",
    );
    assert_eq!(
        run(&mut server.login("bob", SECRET), "GET 0"),
        bulk(pattern(20_000))
    );

    run(&mut clients[0], "FLUSHALL");
    eventually("the refund", || {
        usage(&mut operator, "ann", "memory_bytes") < MIB
    });
    assert!(fill(&mut clients[2], 20_000) > 800);
}

#[test]
fn the_servers_memory_holds_with_many_connections() {
    let server = Server::with_password(&["--memory", "4mb", "--workers", "1"]);
    fill(&mut tenant(&server, "ann", "MEMORY 1gb"), 10_000);
    let mut operator = server.client();
    let connect = || server.options().user("ann").password(SECRET).connect().ok();
    let held: Vec<_> = std::iter::from_fn(connect).take(900).collect();
    assert!((100..300).contains(&held.len()), "{}", held.len());
    assert!(info(&mut operator, "server_used_memory") < 5 * MIB + 128 * KIB);
    assert_eq!(run(&mut server.client(), "TENANT DROP ann"), ok());
}

#[test]
fn a_tenant_that_may_attach_reserves_its_whole_quota() {
    let server = Server::with_password(&["--memory", "32mb"]);
    let mut reserved = tenant(&server, "ann", "MEMORY 20mb ATTACH yes");
    let mut operator = server.client();
    let too_much = "OOM a tenant with ATTACH yes reserves its whole quota";
    assert_starts(
        refused(&mut operator, "TENANT CREATE bob MEMORY 20mb ATTACH yes"),
        too_much,
    );
    assert_starts(
        refused(&mut operator, "TENANT SET ann MEMORY 40mb WEIGHT 9"),
        too_much,
    );
    assert_eq!(info(&mut reserved, "maxmemory"), 20 * MIB);

    let mut greedy = tenant(&server, "bob", "MEMORY 1gb");
    assert!(fill(&mut greedy, 20_000) * 20_000 < 12 * MIB);
    assert!(fill(&mut reserved, 20_000) * 20_000 > 16 * MIB);

    run(&mut reserved, "FLUSHALL");
    run(&mut operator, "TENANT SET ann ATTACH no");
    eventually("the refund", || {
        usage(&mut operator, "ann", "memory_bytes") < MIB
    });
    assert!(fill(&mut greedy, 20_000) * 20_000 > 24 * MIB);
    assert_starts(
        refused(&mut operator, "TENANT SET ann ATTACH yes"),
        too_much,
    );
}

#[test]
fn dropping_a_tenant_returns_everything() {
    let server = Server::with_password(&["--workers", "2"]);
    let mut operator = server.client();
    let held = |operator: &mut Client| {
        let files = std::fs::read_dir(format!("/proc/{}/fd", server.pid()))
            .unwrap()
            .count();
        let maps = std::fs::read_to_string(format!("/proc/{}/maps", server.pid())).unwrap();
        let figures =
            ["tenants", "server_connections", "server_instances"].map(|name| info(operator, name));
        (figures, files, maps.matches("memfd:hither").count())
    };
    let (before, before_bytes) = (held(&mut operator), resident(&server));

    let mut connections = hog(&server, "ann", "MEMORY 128mb ATTACH yes", 4);
    let mut client = server.login("ann", SECRET);
    let value = pattern(MIB);
    for_each(&mut client, 0..40, |key| ("SET", key, &value));
    connections[0].send(&["FCALL", "spin", "0"]);
    connections[1].send_bytes("GET 1\r\n".repeat(100));
    connections[2].send_bytes("WATCH absent\r\nMULTI\r\nSET k v\r\n");
    connections[3].send_bytes([&b"*2\r\n$4\r\nECHO\r\n$9000000\r\n"[..], &value].concat());
    eventually("the call", || info(&mut operator, "server_instances") > 0);

    assert_eq!(run(&mut operator, "TENANT DROP ann"), ok());
    assert!(info(&mut operator, "server_used_memory") < 4 * MIB);
    assert_eq!(connections[0].receive_until_closed(), "");
    assert!(client.get("0").is_err());
    eventually("the return of everything", || {
        held(&mut operator) == before
            && info(&mut operator, "server_used_memory") == info(&mut operator, "used_memory")
            && resident(&server) < before_bytes + 16 * MIB
    });

    let mut again = tenant(&server, "ann", "");
    assert_eq!(number(&mut again, "DBSIZE"), 0);
    assert_eq!(run(&mut again, "FUNCTION LIST"), Value::Array(vec![]));
}
